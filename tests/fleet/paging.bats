#!/usr/bin/env bats
# rdma_cm-fleet.yml and alertmanager.yml, in Debian's Prometheus and Alertmanager.
# One real host with two paths to a disk is recorded while it is well, has lost
# 192.0.2.1, and has lost 192.0.2.2 too. The recordings are replayed as 2,000
# hosts, to one Prometheus for each format. The tests follow that fleet, in order.

# In each run, prometheus-rules.bats tests those rules and routes on a few hosts.
# bats file_tags=long

formats=(cmstat collectd)

setup() {
  load ../stage/stage.sh
  load collectd.sh
  load backends.sh
  [ ! -e "$work/posted.log" ] || first_line=$(($(wc -l <"$work/posted.log") + 1))
}

# snapshot SCENE: keeps the families that the rules could use, since 2,000 whole
# hosts would be too much work for a small machine.
snapshot() {
  local wanted='^[^#]*(problem|session|volume)'
  grep -E "$wanted" "$work/metrics" >"$work/cmstat.$1"
  ask "$GUEST_METRICS" /metrics | grep -E "$wanted" | sed -E 's/ [0-9]+$//' >"$work/collectd.$1"
}

# has_recorded SCENE PROBLEMS STOPPED-VOLUMES
has_recorded() {
  snapshot "$1" &&
    grep -x "rdma_cm_problems $2" "$work/cmstat.$1" &&
    grep -x "rdma_cm_volumes 1" "$work/cmstat.$1" &&
    grep -x "rdma_cm_volumes_stopped $3" "$work/cmstat.$1" &&
    grep "host\",type=\"problems\".* $2$" "$work/collectd.$1" &&
    grep "host\",type=\"volumes-stopped\".* $3$" "$work/collectd.$1"
}

last_read() { ask "$GUEST_METRICS" /metrics | awk '/^collectd_rdma_cm_duration/ { print $NF }'; }
has_read_after() { (($(last_read) > $1)); }

# collectd serves a read while it is still taking it in, so a later one is kept.
record() {
  eventually has_recorded "$@"
  eventually has_read_after "$(last_read)"
  has_recorded "$@"
}

record_scenes() {
  configure_agent real 1 'ProblemAfter 1'
  use_example real write_prometheus.conf
  in_guest <<'END'
load_rdma
reach_host
add_device rxe0 192.0.2.1/24 192.0.2.2/24
start_nvmeof --nr-io-queues=1 --reconnect-delay=1
second=$CONFIGFS/nvmet/ports/2
mkdir $second
for setting in trtype=rdma adrfam=ipv4 traddr=192.0.2.2 trsvcid=4420; do
  put "${setting#*=}" "$second/addr_${setting%=*}"
done
ln -s $CONFIGFS/nvmet/subsystems/$NVME_NQN $second/subsystems/
RDMA_ADDR=192.0.2.2 connect_nvmeof --nr-io-queues=1 --reconnect-delay=1
start_collectd real
"$BUILD/rdma-cmstat" --metrics --watch 1 --to /mnt/metrics --set ProblemAfter=1 --set StateDir= \
  >/mnt/cmstat.log 2>&1 &
END
  record well 0 0
  in_guest stop_nvmeof_target
  record degraded 1 0
  in_guest <<'END'
rm "$CONFIGFS/nvmet/ports/2/subsystems/$NVME_NQN"
END
  record stopped 2 1
  touch "$work"/{cmstat,collectd}.away
}

# replay COUNT SCENE [COUNT SCENE]...: from host1 on; the rest are well.
replay() {
  local format
  for format in "${formats[@]}"; do
    awk -v plan="$* 2000 well" -v stem="$work/$format." 'BEGIN {
      for (step = 1; step < split(plan, words); step += 2) {
        file = stem words[step + 1]
        for (count = 0; (getline line <file) > 0;) {
          if (!sub(/instance="real"/, "instance=\"\t\"", line) &&
              !sub(/\{/, "{instance=\"\t\",", line)) sub(/ /, "{instance=\"\t\"} ", line)
          split(line, halves, "\t")
          before[++count] = halves[1]
          after[count] = halves[2]
        }
        close(file)
        for (left = words[step]; left-- > 0 && ++host <= 2000;)
          for (i = 1; i <= count; i++) print before[i] "host" host after[i]
      }
    }' >"$work/$format.new"
    mv "$work/$format.new" "$work/served/$format"
  done
}

# start_prometheus FORMAT PORT HONOR-LABELS
start_prometheus() {
  run_prometheus "$2" <<END
global: {scrape_interval: 2s, external_labels: {format: $1}}
rule_files: [rdma_cm-fleet.yml]
alerting: {alertmanagers: [{static_configs: [{targets: ["127.0.0.1:$ALERTMANAGER"]}]}]}
scrape_configs:
  - {job_name: fleet, metrics_path: /$1, honor_labels: $3, static_configs: [{targets: ["127.0.0.1:$FILES"]}]}
END
}

setup_file() {
  export work=$BATS_FILE_TMPDIR
  setup
  choose_ports
  boot_guest -n -p "$GUEST_METRICS:9103"
  start_file_server
  start_http_receiver
  edited "$SOURCE/contrib/prometheus/alertmanager.yml" pager.example.org "127.0.0.1:$HTTP" \
    'group_by: [' 'group_by: [format, ' 'group_wait: 1m' 'group_wait: 2s' \
    'group_interval: 30s' 'group_interval: 1s' >"$work/alertmanager.yml"
  spawn alertmanager prometheus-alertmanager --config.file="$work/alertmanager.yml" \
    --storage.path="$work/alertmanager" --cluster.listen-address= \
    --web.listen-address="127.0.0.1:$ALERTMANAGER"
  start_prometheus cmstat "$PROMETHEUS" true
  start_prometheus collectd "$OTHER_PROMETHEUS" false
  record_scenes
  kill "${guest_pid:?}"
}

teardown() { tail -n 5 "$work"/*.log | cut -c -600; }

teardown_file() { stop_all; }

# Prints a line for each notification of this format in this test.
notifications() {
  tail -n "+$first_line" "$work/posted.log" | jq -r --arg format "$1" '
    objects | select(.groupLabels.format == $format) | "\(.groupLabels.peer): " +
    ([.alerts[] | select(.status == "firing") | "\(.labels.severity) \(.annotations.summary)"] |
      sort | join(" | ") | if . == "" then "resolved" else . end)' | sort
}

# notified FORMAT [PATTERN...]: those lines match these, one for one.
notified() {
  local lines patterns
  lines=$(notifications "$1") patterns=$(printf '%s\n' "${@:2}")
  echo "$1: $lines"
  # shellcheck disable=SC2053 # The right side is a pattern.
  [[ $lines == $patterns && $(wc -l <<<"$lines") == "$(wc -l <<<"$patterns")" ]]
}

# both_show QUERY NAME=VALUE...
both_show() {
  eventually shows promql "$@"
  PROMETHEUS=$OTHER_PROMETHEUS eventually shows promql "$@"
}

watched() { both_show 'label_replace(count(rdma_cm:watched), "of", "hosts", "", "")' "hosts=$1"; }

@test "2,000 hosts that are well raise no alert" {
  replay
  both_show peer:rdma_cm_hosts:count peer:rdma_cm_hosts:count,192_0_2_{1,2}=2000
  run answers promql ALERTS
  [ -z "$output" ]
}

@test "one host that has lost a path is a warning that names it, with the page's sentence" {
  replay 1 degraded
  sentence=$(sed -n 's/^rdma_cm_problem_info.*message="\(.*\)".*/\1/p' "$work/cmstat.degraded")
  [[ $sentence == *nvme0n1* ]]
  eventually notified cmstat "192.0.2.1: warning host1: $sentence"
  eventually notified collectd '192.0.2.1: warning host1 has lost 192.0.2.1'
}

@test "a restart of its watcher resolves nothing" {
  replay 1 away
  watched 1999
  both_show 'count by (instance) (ALERTS unless on (instance) rdma_cm:watched offset 2s)' host1=1
  replay 1 degraded
  watched 2000
  notified cmstat
  notified collectd
}

@test "when its I/O stops, that is told as critical" {
  replay 1 stopped
  eventually notified cmstat 192.0.2.{1,2}': critical host1: *stopped*'
  eventually notified collectd '192.0.2.1: critical host1 has lost 192.0.2.1; I/O has stopped' \
    '192.0.2.2: critical host1 has lost 192.0.2.2; I/O has stopped'
}

@test "when it is well again, that is told" {
  replay
  for format in "${formats[@]}"; do eventually notified "$format" 192.0.2.{1,2}': resolved'; done
}

@test "a target that most hosts have lost is one notification that names it" {
  replay 1980 degraded
  for format in "${formats[@]}"; do
    eventually notified "$format" '192.0.2.1: warning 1980 of 2000 hosts have lost 192.0.2.1'
  done
}

@test "when I/O stops on three of them, that is told as critical, and so is their other path" {
  replay 3 stopped 1977 degraded
  for format in "${formats[@]}"; do
    eventually notified "$format" \
      '192.0.2.1: critical 1980 of 2000 hosts have lost 192.0.2.1; I/O has stopped on 3' \
      '192.0.2.2: critical host1* | critical host2* | critical host3*'
  done
}

@test "the silence of docs/maintenance.md takes one target, and leaves the other" {
  amtool() { command amtool --alertmanager.url="http://127.0.0.1:$ALERTMANAGER" "$@"; }
  eval "$(documented maintenance.md sh amtool | sed s/192.0.2.7/192.0.2.1/)"
  [ "$(amtool alert query --output=json | jq -c 'map(.labels.peer) | unique')" = '["192.0.2.2"]' ]
}
