# shellcheck shell=bash
# Runs servers and a lab guest in the background, so that a test can act in the
# guest and watch from outside. Everything goes into the folder $work, which
# the guest sees as /mnt.

: "${SOURCE:?}" "${work:?}"

# eventually COMMAND...: repeats it until it succeeds. After two minutes it
# fails, and shows the last try's output.
eventually() {
  local deadline=$((SECONDS + 120)) output
  until output=$("$@" 2>&1); do
    if ((SECONDS > deadline)); then
      printf 'gave up on: %s\n%s\n' "$*" "$output" >&2
      return 1
    fi
    sleep 0.5
  done
}

# spawn NAME COMMAND...: runs it until stop_all, with output in NAME.log.
spawn() {
  # bats waits for whatever holds descriptor 3.
  "${@:2}" </dev/null >>"$work/$1.log" 2>&1 3>&- &
  echo $! >>"$work/pids"
}

stop_all() {
  local pid
  [ -e "$work/pids" ] || return 0
  while read -r pid; do
    # InfluxDB takes half a minute to stop unless it is told twice.
    while kill "$pid" 2>/dev/null; do sleep 0.2; done
  done < <(tac "$work/pids")
}

# boot_guest [OPTION...]: returns at once; in_guest waits for the boot.
boot_guest() {
  spawn guest "$SOURCE/tests/lab/guest" -s -t 900 "$@" "$SOURCE/tests/stage/obey" "$work"
  guest_pid=$!
  export guest_pid
}

# in_guest <SCRIPT, or in_guest WORD...: runs it in the guest, in a subshell
# with `set -e`, and passes on its output and status.
# shellcheck disable=SC2120 # The words are optional.
in_guest() {
  rm -f "$work/reply"
  if (($#)); then printf '%q ' "$@"; else cat; fi >"$work/request.new"
  mv "$work/request.new" "$work/request"
  until [ -s "$work/reply" ]; do
    if ! kill -0 "$guest_pid" 2>/dev/null; then
      echo "the guest has stopped" >&2
      tail "$work"/{guest.log,log,console} >&2
      return 1
    fi
    sleep 0.05
  done
  cat "$work/output"
  return "$(<"$work/reply")"
}
