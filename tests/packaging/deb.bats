#!/usr/bin/env bats
# What the debs hold and need.

bats_require_minimum_version 1.5.0

setup_file() {
  load builds.sh
  export work=$BATS_FILE_TMPDIR
  make_debs "$work"
}

setup() { load builds.sh; }

# With the folders that differ between releases and architectures made alike.
files_in() {
  dpkg-deb --fsys-tarfile "$1" | tar -t | sed 's,^./lib/,./usr/lib/,; s,/lib/[^/]*-linux-[^/]*/,/lib/,'
}

@test "lintian finds no error in the debs" {
  lintian --fail-on error "$work"/{plugin,command}.deb
}

@test "each deb holds its program, its manual page and its examples" {
  files_in "$work/plugin.deb" | holds "$BATS_TEST_DIRNAME/plugin.files"
  files_in "$work/command.deb" | holds "$BATS_TEST_DIRNAME/command.files"
}

@test "the command's deb needs no collectd" {
  run -0 dpkg-deb --field "$work/command.deb" Depends Pre-Depends Recommends
  [[ $output == *libmnl* && $output != *collectd* ]]
}

@test "the plugin's deb brings in the command's, so that no upgrade loses it" {
  run -0 dpkg-deb --field "$work/plugin.deb" Depends
  [[ $output == *"rdma-cmstat (= $(dpkg-deb --field "$work/command.deb" Version))"* ]]
}
