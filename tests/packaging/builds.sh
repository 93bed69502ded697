# shellcheck shell=bash
# What the packaging tests share.

: "${SOURCE:?}" "${BUILD:?}"

unset MAKEFLAGS MAKELEVEL

# These builds are about files and flags, and optimizing is most of their time.
export CFLAGS=-O0

# unpack_release FOLDER: this checkout's release tarball.
unpack_release() {
  rm -f "$BUILD"/collectd-rdma-cm-*.tar.gz
  make -s -C "$BUILD" dist
  mkdir "$1"
  tar -xf "$BUILD"/collectd-rdma-cm-*.tar.gz -C "$1" --strip-components=1
}

# make_debs FOLDER: plugin.deb and command.deb, with Debian's own flags.
make_debs() {
  rm -f "$BUILD"/*.deb
  env -u CFLAGS make -C "$BUILD" deb
  cp "$BUILD"/collectd-rdma-cm_*.deb "$1/plugin.deb"
  cp "$BUILD"/rdma-cmstat_*.deb "$1/command.deb"
}

# without_collectd_dev COMMAND...: as on a system that has no such package.
without_collectd_dev() {
  local user=()
  [ "$(id -u)" = 0 ] || user=(--map-root-user)
  unshare "${user[@]}" --mount --propagation private \
    sh -ec 'mount -t tmpfs tmpfs /usr/include/collectd; exec "$@"' sh "$@"
}

# fetch_collectd_source FOLDER: upstream's tarball, from Debian's source package.
# apt gets package lists of its own, since the host's need not name sources.
fetch_collectd_source() (
  mkdir -p "$1" "$1.apt/lists/partial"
  cd "$1.apt" || return
  # shellcheck disable=SC2016 # apt expands it.
  apt-get indextargets --format 'deb-src $(REPO_URI) $(CODENAME) main' 'Label: Debian' \
    "Codename: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" | sed -n 1p >sources.list
  options=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)"
    -o Acquire::Retries=3)
  apt-get "${options[@]}" update
  apt-get "${options[@]}" source --tar-only collectd
  tar -xf collectd_*.orig.tar.* -C "$1" --strip-components=1
)

# holds LIST <PATHS: every line of the file LIST is among the paths, which may be
# relative to the root, or compressed.
holds() {
  local wanted
  wanted=$(sort "$1")
  sed 's/^\.//; s/\.gz$//' | sort | comm -12 - <(echo "$wanted") | diff - <(echo "$wanted")
}
