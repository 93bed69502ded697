# shellcheck shell=bash
# What the guest needs and the host must not install: kernels, and packages that
# would start daemons. Each entry is made in a scratch folder and then renamed
# into place, so an interrupted run leaves nothing that looks complete.

PATH=$PATH:/usr/sbin:/sbin
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rdma-lab

# With the libraries that a minimal Debian lacks. Installing busybox-static
# would replace the host's busybox and rebuild its initramfs.
guest_packages=(
  busybox-static
  nvme-cli libnvme1 libdbus-1-3 libjson-c5
  open-iscsi libisns0 libopeniscsiusr
  nfs-kernel-server nfs-common libdevmapper1.02.1 libevent-core-2.1-7
  libkeyutils1 libnfsidmap1 libsqlite3-0 libwrap0 netbase
)
programs=$cache/programs-$(cksum <<<"${guest_packages[*]}" | cut -d' ' -f1)

# unpack PACKAGE...: into ./root, laid out with a merged /usr as the host is.
unpack() {
  local deb folder
  apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@"
  for folder in bin lib sbin; do
    mkdir -p "root/usr/$folder"
    ln -s "usr/$folder" "root/$folder"
  done
  for deb in *.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x -C root --keep-directory-symlink
  done
  rm ./*.deb
}

make_programs() {
  echo "lab: unpacking the NVMe, iSCSI and NFS tools into $cache" >&2
  unpack "${guest_packages[@]}"
  mv -T root "$programs"
}

# make_kernel SERIES: the kernel, and an initramfs that can mount the host.
make_kernel() {
  local meta=linux-image-$1-amd64 package version module name
  [ "$1" != 6.1 ] || meta=linux-image-amd64
  package=$(apt-cache depends "$meta" 2>/dev/null |
    awk '/Depends: linux-image/ && !found++ { print $2 }') || true
  if [ -z "$package" ]; then
    echo "lab: apt knows no $meta; the lab needs Debian 12's package lists" >&2
    return 1
  fi
  echo "lab: unpacking $package into $cache" >&2
  unpack "$package"
  version=$(ls root/lib/modules)
  depmod -b root "$version"

  mkdir -p initramfs/{bin,modules}
  cp "$programs/bin/busybox" initramfs/bin/
  modprobe -d "$PWD/root" -S "$version" -a --show-depends \
    virtio_pci 9pnet_virtio 9p overlay |
    sed -n 's/^insmod \(.*\.ko[.a-z]*\).*/\1/p' | awk '!seen[$0]++' |
    while read -r module; do
      name=$(basename "${module%.xz}")
      xz -dcf "$module" >"initramfs/modules/$name"
      echo "$name"
    done >initramfs/modules/order
  (cd initramfs && find . | cpio -o -H newc --quiet) >initramfs.cpio

  rm -rf "${cache:?}/$1"
  mv -T "$PWD" "$cache/$1"
}

# ensure FILE COMMAND...: runs COMMAND in an empty folder, unless FILE exists.
ensure() {
  [ ! -e "$1" ] || return 0
  rm -rf "$cache/partial"
  mkdir "$cache/partial"
  (cd "$cache/partial" && "${@:2}")
  rm -rf "$cache/partial"
}

# fill_cache SERIES. It relies on `set -e`: do not call it in a condition.
fill_cache() {
  mkdir -p "$cache"
  (
    flock 9
    ensure "$programs" make_programs
    ensure "$cache/$1/initramfs.cpio" make_kernel "$1"
  ) 9>"$cache/lock"
}
