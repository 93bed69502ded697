# shellcheck shell=bash
# A real systemd in the lab guest, with no units but those in /run/units. Source
# this in the guest. systemd must be process 1, so it gets a PID namespace.

start_systemd() {
  local target
  mkdir -p /run/units
  for target in sysinit basic; do echo '[Unit]' >/run/units/$target.target; done
  container=lab SYSTEMD_UNIT_PATH=/run/units SYSTEMD_GENERATOR_PATH=/nonexistent \
    unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=basic.target \
    --log-target=kmsg >/mnt/systemd.log 2>&1 &
  echo $! >/run/systemd.parent
}

# beside_systemd COMMAND...: runs it where systemd's services can see it.
beside_systemd() {
  local parent systemd
  parent=$(</run/systemd.parent)
  systemd=$(<"/proc/$parent/task/$parent/children")
  nsenter --target $((systemd)) --pid --mount "$@"
}
