#!/usr/bin/env bats
# thresholds.conf and the recipes, in a real collectd that watches real trouble.

setup_file() {
  export work=$BATS_FILE_TMPDIR
  load ../stage/stage.sh
  boot_guest
}

teardown_file() { stop_all; }

setup() {
  load ../stage/stage.sh
  load collectd.sh
  name=test$BATS_TEST_NUMBER
  log=$work/$name/log
  configure_agent "$name" 0.25 'StuckAfter 0.25'
  use_example "$name" thresholds.conf

  # One line in the log for each read, so that the tests can count reads. A
  # long Timeout keeps a busy machine from making collectd forget an incident.
  append "$name" <<END
Timeout 480
WriteThreads 1
<Plugin threshold>
  <Type "duration">
    WarningMin 0
    PersistOK true
    Persist true
    Interesting false
  </Type>
</Plugin>
END
}

teardown() {
  in_guest <<<"kill \$(cat /mnt/$name/*pid) || true"
  grep -v 'type = duration' "$log"
}

reads() { grep -c 'type = duration' "$log" || true; }
has_read() { (($(reads) >= $1)); }
await_reads() { eventually has_read $(($(reads) + $1)); }

start() {
  in_guest start_collectd "$name"
  await_reads 2
}

# hold PROGRAM ARGUMENT...: runs holdids or holdqps until `release`.
hold() { in_guest "$@" >"$work/$name/holder.pid"; }
release() { in_guest kill "$(<"$work/$name/holder.pid")"; }

# Makes a device and an NVMe session with three queues, once in a boot.
need_nvmeof() {
  in_guest <<'END'
[ ! -e /sys/class/infiniband/rxe0 ] || exit 0
load_rdma
add_device rxe0 192.0.2.1/24
start_nvmeof --nr-io-queues=2 --reconnect-delay=1
END
}

# Prints "SEVERITY SUBJECT/TYPE-INSTANCE" for each notification, grouped by
# series, but not the OKAY that collectd sends when it first sees a series.
notifications() {
  sed -nE 's/.*severity = (\w+),.* plugin_instance = ([^,]+), type = (\w+), type_instance = ([^,]+),.*/\1 \2\/\3-\4/p' "$log" |
    awk '$1 != "OKAY" || open[$2] { print; open[$2] = $1 != "OKAY" }' |
    sort --stable --key=2
}

# notified [LINE...]: these are all the notifications so far.
notified() { diff <(printf '%s\n' "$@" | grep .) <(notifications); }

# settles_on LINE...: these come, and further reads add nothing.
settles_on() {
  eventually notified "$@"
  await_reads 4
  notified "$@"
}

last_notified() { [ "$(notifications | tail -n 1)" = "$1" ]; }

use_every_recipe() { cat "$SOURCE"/collectd.conf.d/recipe-*.conf | append "$name"; }

# Until `release`, each request to the kernel fails.
fail_reads() {
  in_guest <<END
strace -qq -f -o /dev/null -e trace=sendto,sendmsg -e inject=sendto,sendmsg:error=EIO \
  -p \$(</mnt/$name/pid) >/dev/null 2>&1 &
echo \$! >/mnt/$name/holder.pid
END
}

@test "thresholds.conf is quiet on a host without RDMA" {
  start
  await_reads 6
  in_guest test ! -e /sys/class/infiniband
  notified
}

@test "thresholds.conf and every recipe are quiet on a healthy host" {
  need_nvmeof
  use_every_recipe
  hold holdids -p udp -s routed 192.0.2.1 3
  start
  await_reads 8
  notified
}

@test "stuck IDs warn within five reads, once, and clear" {
  need_nvmeof
  start
  hold holdids -s routed 192.0.2.1 3
  before=$(reads)
  settles_on 'WARNING host/objects-stuck'
  at_warning=$(sed '/severity = WARNING/q' "$log" | grep -c 'type = duration')
  ((at_warning - before <= 5))
  release
  settles_on {WARNING,OKAY}' host/objects-stuck'
}

@test "a broken rules file warns once, and clears" {
  start
  echo 'rules: [{service: a, modul: b}]' >"$work/$name/rules.yaml"
  settles_on 'WARNING host/errors-rules'
  echo 'rules: [{service: a, module: b}]' >"$work/$name/rules.yaml"
  settles_on {WARNING,OKAY}' host/errors-rules'
}

@test "failed reads warn once, and clear" {
  need_nvmeof
  start
  fail_reads
  settles_on 'WARNING host/errors-read'
  release
  settles_on {WARNING,OKAY}' host/errors-read'
}

@test "series that failed reads withhold raise no alert of their own" {
  need_nvmeof
  use_every_recipe
  append "$name" <<<'Timeout 2'
  start
  fail_reads
  eventually last_notified 'WARNING host/errors-read'
  await_reads 10
  [ "$(notifications | grep -cv errors-read)" = 0 ]
}

listener=service-nvmeof-target/current_connections-listen
connections=service-nvmeof-host/objects-up

start_with_nvmeof_recipes() {
  use_example "$name" recipe-listener-gone.conf
  use_example "$name" recipe-too-few-connections.conf
  start
}

# The queues go and come one by one, so a slow machine may add a WARNING
# between the FAILURE and the OKAY.
outage_notified() {
  diff <(printf '%s\n' "$@") <(notifications | grep -vx "WARNING $connections")
}

no_ids() { [ -z "$(in_guest rdma resource show cm_id)" ]; }

restore_target_and_see_it_clear() {
  in_guest resume_nvmeof_target
  eventually outage_notified {FAILURE,OKAY}" $connections" {FAILURE,OKAY}" $listener"
}

@test "dropping the NVMe target fires at both ends, and restoring it clears" {
  need_nvmeof
  start_with_nvmeof_recipes
  notified
  in_guest stop_nvmeof_target
  eventually outage_notified "FAILURE $connections" "FAILURE $listener"
  restore_target_and_see_it_clear
}

@test "both fire too when collectd starts after the target has gone" {
  need_nvmeof
  in_guest stop_nvmeof_target
  eventually no_ids
  start_with_nvmeof_recipes
  eventually outage_notified "FAILURE $connections" "FAILURE $listener"
  restore_target_and_see_it_clear
}

@test "connections on a port that is down do not count, though they stay in connect" {
  need_nvmeof
  use_example "$name" recipe-too-few-connections.conf
  start
  in_guest ip link set lab0 carrier off
  eventually outage_notified "FAILURE $connections"
  in_guest ip link set lab0 carrier on
  eventually outage_notified {FAILURE,OKAY}" $connections"
}

@test "some connections, but too few, are a warning" {
  need_nvmeof
  use_example "$name" recipe-too-few-connections.conf 'WarningMin 3' 'WarningMin 6'
  start
  settles_on "WARNING $connections"
}

@test "a reconnect storm warns, and clears" {
  need_nvmeof
  use_example "$name" recipe-reconnect-storm.conf
  start
  hold holdids -r 10000 192.0.2.1 50
  eventually last_notified 'WARNING host/connections-closed'
  release
  eventually last_notified 'OKAY host/connections-closed'
}

@test "a leak of IDs warns once, and clears" {
  need_nvmeof
  use_example "$name" recipe-leak.conf
  start
  hold holdids 192.0.2.1 10000
  eventually notified 'WARNING host/objects-total'
  release
  settles_on {WARNING,OKAY}' host/objects-total'
}

@test "a leak of queue pairs without IDs warns once, and clears" {
  need_nvmeof
  use_example "$name" recipe-leak.conf 'WarningMax 20000' 'WarningMax 200' \
    'Hysteresis 2000' 'Hysteresis 20'
  start
  hold holdqps rxe0 200
  settles_on 'WARNING device-rxe0/objects-res-qp'
  release
  settles_on {WARNING,OKAY}' device-rxe0/objects-res-qp'
}

@test "with its last lines in use, the leak recipe names the job, once" {
  need_nvmeof
  edited "$SOURCE/collectd.conf.d/recipe-leak.conf" 'WarningMax 50000' 'WarningMax 1000' \
    'Hysteresis 5000' 'Hysteresis 20' | sed '/^#</,$ s/^#//' | append "$name"
  start
  hold actor hoarder hoard 50 1000 4096
  settles_on 'WARNING process-hoarder/objects-verbs'
  release
  settles_on {WARNING,OKAY}' process-hoarder/objects-verbs'
}
