#!/usr/bin/env bats
# The deb and the rpm. They are installed only in the lab guest, whose changes
# vanish. The tests in the guest follow one package's life, in order.

conf=/etc/collectd/collectd.conf.d/rdma_cm.conf

setup() { load ../fleet/stage.sh; }

# The next release, with a changed rdma_cm.conf.
make_newer_deb() {
  dpkg-deb --raw-extract "$work/package.deb" "$work/newer"
  sed -i 's/^Version: .*/&+1/' "$work/newer/DEBIAN/control"
  echo '# newer' >>"$work/newer$conf"
  dpkg-deb --root-owner-group -Znone --build "$work/newer" "$work/newer.deb"
}

# A package database of the deb's dependencies alone: under emulation, dpkg
# takes most of a minute to read the host's.
make_small_database() {
  mkdir -p "$work"/dpkg/{info,updates}
  echo 1 >"$work/dpkg/info/format"
  dpkg-deb --field "$work/package.deb" Depends | sed 's/([^)]*)//g; s/ //g; s/,/\n/g' | sort -u |
    xargs printf "%s:$(dpkg --print-architecture)\n" | xargs dpkg-query --status >"$work/dpkg/status"
}

setup_file() {
  export work=$BATS_FILE_TMPDIR
  setup
  boot_guest
  rm -f "$BUILD"/*.deb "$BUILD"/*.rpm
  make -C "$BUILD" deb rpm
  cp "$BUILD"/*.deb "$work/package.deb"
  cp "$BUILD"/*.rpm "$work/package.rpm"
  make_newer_deb
  make_small_database

  # Debian's collectd.conf is in the package "collectd", which would start it.
  (cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" collectd)
  dpkg-deb --extract "$work"/collectd_*.deb "$work/debian"
}

teardown_file() { stop_all; }

dpkg_in_guest() { in_guest dpkg --admindir=/run/dpkg --force-confdef --force-confold "$@"; }

# recorded SERIES VALUE
recorded() {
  in_guest rrdtool lastupdate "/var/lib/collectd/rrd/localhost/$1.rrd" | grep ": $2\$"
}

# Starts collectd as Debian's unit does, with an empty syslog.
restart_collectd() {
  in_guest <<'END'
[ ! -e /run/collectd.pid ] || kill "$(</run/collectd.pid)"
: >/mnt/syslog
collectd -t
collectd -f >/mnt/collectd.log 2>&1 &
echo $! >/run/collectd.pid
END
  eventually grep 'Initialization complete' "$work/syslog"
}

@test "lintian finds no error in the deb" {
  lintian --fail-on error "$work/package.deb"
}

@test "the deb holds the plugin, the command, the manual pages and the examples" {
  dpkg-deb --fsys-tarfile "$work/package.deb" | tar -t | sed 's/^\.//; s/\.gz$//' >"$work/list"
  diff /dev/null <(grep -vxFf "$work/list" "$BATS_TEST_DIRNAME/installed-files")
}

@test "the rpm holds the same, at Fedora's paths" {
  rpm --dbpath "$work/rpmdb" -qlp "$work/package.rpm" | sed 's/\.gz$//' >"$work/list"
  diff /dev/null <(sed 's,/collectd/collectd.conf.d,/collectd.d,; s,/lib/,/lib64/,' \
    "$BATS_TEST_DIRNAME/installed-files" | grep -vxFf "$work/list")
}

@test "once the deb is installed, Debian's own collectd.conf records values" {
  in_guest <<'END'
load_rdma
add_device rxe0 192.0.2.1/24
holdids -c waiting -s routed 192.0.2.1 3
rm -rf /etc/collectd /var/lib/collectd/*
cp -R /mnt/debian/etc/collectd /etc
cp -R /mnt/dpkg /run
echo "127.0.0.1 localhost $HOSTNAME" >/etc/hosts
busybox syslogd -O /mnt/syslog
END
  dpkg_in_guest --install /mnt/package.deb
  restart_collectd
  eventually recorded rdma_cm-process-waiting/objects-total 3
  in_guest rdma-cmstat --json | jq -e '[.ids[].process] == ["waiting", "waiting", "waiting"]'
}

@test "the steps of docs/fleet.md bring an alert to syslog" {
  in_guest <<'END'
cd /etc/collectd/collectd.conf.d
examples=/usr/share/collectd-rdma-cm
cp $examples/thresholds.conf rdma_cm-thresholds.conf
cp $examples/notify-syslog.conf $examples/recipe-*.conf .
echo 'rules: [' >/etc/collectd/rdma_cm.yaml
sed -i '1i Interval 1' /etc/collectd/collectd.conf
END
  restart_collectd
  eventually grep 'severity = WARNING.*type = errors, type_instance = rules' "$work/syslog"
  eventually grep 'severity = FAILURE.*service-nvmeof-target' "$work/syslog"
  in_guest rm /etc/collectd/rdma_cm.yaml
  eventually grep 'severity = OKAY.*type_instance = rules.*is 0\.0' "$work/syslog"
}

@test "an edited rdma_cm.conf survives an upgrade of the deb" {
  in_guest <<<"echo '# edited' >>$conf"
  dpkg_in_guest --install /mnt/newer.deb
  in_guest grep -x '# edited' $conf
  in_guest grep -x '# newer' $conf.dpkg-dist
}

@test "once the deb is removed collectd still starts, with the examples left in place" {
  dpkg_in_guest --remove collectd-rdma-cm
  in_guest test ! -e /usr/lib/collectd/rdma_cm.so
  restart_collectd
}

@test "installing the deb again brings the edited file back, and a purge deletes it" {
  dpkg_in_guest --install /mnt/newer.deb
  in_guest grep -x '# edited' $conf
  dpkg_in_guest --purge collectd-rdma-cm
  [ -z "$(in_guest find /etc/collectd -name 'rdma_cm.conf*')" ]
}

@test "the rpm never replaces an edited rdma_cm.conf, and sets it aside when erased" {
  in_guest <<'END'
rpm --install --nodeps /mnt/package.rpm
echo '# edited' >>/etc/collectd.d/rdma_cm.conf
rpm --upgrade --replacepkgs --nodeps /mnt/package.rpm
grep -x '# edited' /etc/collectd.d/rdma_cm.conf
rpm --query --queryformat '[%{FILEFLAGS:fflags} %{FILENAMES}\n]' collectd-rdma-cm |
  grep -x 'cn /etc/collectd.d/rdma_cm.conf'
rpm --erase --nodeps collectd-rdma-cm
[ -z "$(ls /etc/collectd.d)" ]
grep -x '# edited' /etc/collectd-rdma_cm.conf.rpmsave
END
}
