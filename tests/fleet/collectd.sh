# shellcheck shell=bash
# Writes collectd's configuration in $work/NAME, from the shipped examples.

: "${SOURCE:?}" "${work:?}"

# configure_collectd NAME INTERVAL: a daemon that logs to standard output.
configure_collectd() {
  mkdir -p "$work/$1"
  cat >"$work/$1/collectd.conf" <<END
Hostname "$1"
Interval $2
BaseDir "/tmp"
TypesDB "/usr/share/collectd/types.db"
LoadPlugin logfile
<Plugin logfile>
  File STDOUT
</Plugin>
END
}

# append NAME <LINES
append() { cat >>"$work/$1/collectd.conf"; }

# configure_agent NAME INTERVAL [OPTION...]: the same with the plugin, for the
# guest. Each OPTION is a line of the plugin's block.
configure_agent() {
  configure_collectd "$1" "$2"
  echo 'rules: []' >"$work/$1/rules.yaml"
  append "$1" <<END
PluginDir "/run/host$(realpath "${BUILD:?}")"
LoadPlugin rdma_cm
PluginDir "/usr/lib/collectd"
<Plugin rdma_cm>
  RulesFile "/mnt/$1/rules.yaml"
  StateDir ""
$(printf '  %s\n' "${@:3}")
</Plugin>
END
}

# edited FILE [OLD NEW]...: prints it with an operator's edits. It fails if an
# OLD is missing, so that no test can send to an example's own address.
edited() {
  local file=$1 text
  text=$(<"$file")
  shift
  while (($#)); do
    [[ $text == *"$1"* ]] || { echo "$file lacks $1" >&2 && return 1; }
    text=${text//"$1"/"$2"}
    shift 2
  done
  printf '%s\n' "$text"
}

# use_example NAME FILE [OLD NEW]...
use_example() {
  edited "$SOURCE/collectd.conf.d/$2" "${@:3}" >>"$work/$1/collectd.conf"
}
