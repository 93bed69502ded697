# shellcheck shell=bash
# Fetches Debian's kernels into the cache, whichever release the host runs.
# Source this after cache.sh.

# shellcheck disable=SC2154 # cache.sh sets cache, programs and host_release.

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# mirror LABEL: the address of the archive with that label that apt uses.
mirror() {
  # shellcheck disable=SC2016 # apt expands it.
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" |
    sed -n 1p
}

# use_suites SUITE...: gives apt sources and lists of its own, in ./apt, in
# which the highest version wins. Debian's keys must have signed each suite.
use_suites() {
  local suite uri
  mkdir -p apt/{lists/partial,cache/archives/partial,empty}
  for suite; do
    case $suite in
      *-security) uri=$(mirror Debian-Security) ;;
      *) uri=${LAB_MIRROR:-$(mirror Debian)} ;;
    esac
    [ -z "$uri" ] || echo "deb [arch=amd64 signed-by=$KEYRING] $uri $suite main"
  done >apt/sources.list
  printf 'Package: *\nPin: release o=Debian*\nPin-Priority: 500\n' >apt/preferences
  : >apt/status
  apt_options+=(
    -o "Dir::Etc::SourceList=$PWD/apt/sources.list"
    -o "Dir::Etc::SourceParts=$PWD/apt/empty"
    -o "Dir::Etc::Preferences=$PWD/apt/preferences"
    -o "Dir::Etc::PreferencesParts=$PWD/apt/empty"
    -o "Dir::State::Lists=$PWD/apt/lists"
    -o "Dir::State::status=$PWD/apt/status"
    -o "Dir::Cache=$PWD/apt/cache"
    -o Dir::Cache::pkgcache=pkgcache.bin
    -o Acquire::Languages=none -o Acquire::Retries=3
  )
  if [ ! -s apt/sources.list ] ||
    ! apt-get "${apt_options[@]}" -qq --error-on=any update; then
    echo "lab: cannot fetch Debian's $* from the mirror that apt uses;" \
      "LAB_MIRROR names another" >&2
    return 1
  fi
}

# use_suites_of KERNEL: also sets `meta`, the package that leads to its image.
use_suites_of() {
  meta=linux-image-amd64
  case $1/$host_release in
    5.10/*) use_suites bullseye ;;
    6.1/*) use_suites bookworm bookworm-security ;;
    # Soft-iWARP is built for this one, by tools that must run on the host.
    6.12/bookworm)
      meta=linux-image-6.12-amd64
      use_suites bookworm bookworm-security
      ;;
    6.12/*) use_suites trixie trixie-security ;;
    newest/*) use_suites stable stable-backports ;;
  esac
}

# An initramfs that can mount the host. What is built in needs no loading.
make_initramfs() {
  local module name
  mkdir -p initramfs/{bin,modules}
  cp "$programs/bin/busybox" initramfs/bin/
  modprobe -d "$PWD/root" -S "$1" -a --show-depends \
    virtio_pci 9pnet_virtio 9p overlay |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
      name=$(basename "${module%.ko*}.ko")
      case $module in
        *.zst) zstd -dc "$module" ;;
        *) xz -dcf "$module" ;;
      esac >"initramfs/modules/$name"
      echo "$name"
    done >initramfs/modules/order
  (cd initramfs && find . | cpio -o -H newc --quiet) >initramfs.cpio
}

# make_kernel KERNEL
make_kernel() {
  local meta image version parts
  use_suites_of "$1"
  image=$(dependencies '^linux-image-[0-9]' "$meta")
  if [ -z "$image" ]; then
    echo "lab: $meta leads to no kernel in: $(<apt/sources.list)" >&2
    return 1
  fi
  echo "lab: unpacking $image into $cache" >&2
  # Newer kernels come in parts, and keep the image beside the modules.
  version=${image#linux-image-}
  mapfile -t parts < <(dependencies '^linux-[a-z-]*-[0-9]' "$image")
  unpack "$image" "${parts[@]}"
  if [ ! -f "root/boot/vmlinuz-$version" ]; then
    mkdir -p root/boot
    cp --remove-destination root/lib/modules/"$version"/vmlinuz* "root/boot/vmlinuz-$version"
  fi
  depmod -b root "$version"
  make_initramfs "$version"

  rm -rf apt initramfs "${cache:?}/$1"
  mv -T "$PWD" "$cache/$1"
}

# make_siw KERNEL: Soft-iWARP, which Debian does not build, from its source.
make_siw() {
  local meta version headers parts release source=linux-source-$1
  use_suites_of "$1"
  version=$(ls "$cache/$1/root/lib/modules")
  headers=linux-headers-$version
  release=$(apt-cache "${apt_options[@]}" show "$headers" 2>/dev/null |
    awk '$1 == "Version:" && !found++ { print $2 }') || true
  if [ -z "$release" ]; then
    echo "lab: the mirror no longer has $headers; delete $cache/$1 to get a newer kernel" >&2
    return 1
  fi
  echo "lab: building Soft-iWARP for Linux $version" >&2
  mapfile -t parts < <(dependencies '^linux-(headers|kbuild)-' "$headers")
  unpack "$headers" "${parts[@]}" "$source=$release"

  mkdir siw
  xz -dc -T0 "root/usr/src/$source.tar.xz" |
    tar -x -C siw --strip-components=5 "$source/drivers/infiniband/sw/siw"
  sed -i "s|/usr/src/|$PWD/root/usr/src/|" "root/usr/src/$headers/Makefile"
  MAKEFLAGS='' make -s -j"$(nproc)" -C "root/usr/src/$headers" M="$PWD/siw" \
    CONFIG_RDMA_SIW=m CONFIG_DEBUG_INFO_BTF_MODULES= modules >&2
  strip --strip-debug siw/siw.ko
  mv siw/siw.ko "$cache/$1/"
}
