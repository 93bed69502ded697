#!/usr/bin/env bats
# Building from source, away from the checkout.

setup() {
  unset MAKEFLAGS MAKELEVEL
  cd "$BATS_TEST_TMPDIR" || return
}

# builds_and_installs SOURCE-FOLDER
builds_and_installs() {
  mkdir build
  (cd build && "../$1/configure" --prefix=/usr --sysconfdir=/etc)
  make -C build -j"$(nproc)" install DESTDIR="$PWD/root"
  while read -r file; do ls "root$file"; done <"$BATS_TEST_DIRNAME/installed-files"
  root/usr/bin/rdma-cmstat --check root/usr/share/collectd-rdma-cm/builtin-rules.yaml
}

@test "make distcheck passes" {
  make -C "$BUILD" -j"$(nproc)" distcheck
}

@test "the release tarball builds and installs, and keeps an edited rdma_cm.conf" {
  make -C "$BUILD" dist
  mkdir release
  tar -xf "$BUILD"/collectd-rdma-cm-*.tar.gz -C release --strip-components=1
  builds_and_installs release

  echo '# edited' >>root/etc/collectd/collectd.conf.d/rdma_cm.conf
  make -C build install DESTDIR="$PWD/root"
  grep -x '# edited' root/etc/collectd/collectd.conf.d/rdma_cm.conf
}

@test "a clone by URL builds and installs, and stays clean" {
  git clone "file://$SOURCE" clone
  autoreconf -i clone
  builds_and_installs clone
  diff /dev/null <(git -C clone status --porcelain)
}
