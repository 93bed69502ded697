#!/usr/bin/env bats

@test "the Prometheus rules fire and clear as prometheus-rules.yml says" {
  promtool test rules "$BATS_TEST_DIRNAME/prometheus-rules.yml"
}

@test "the rules on problems fire and clear as prometheus-problems.yml says" {
  promtool test rules "$BATS_TEST_DIRNAME/prometheus-problems.yml"
}

@test "the fleet's rules fire and clear as prometheus-fleet.yml says" {
  promtool test rules "$BATS_TEST_DIRNAME/prometheus-fleet.yml"
}

@test "Alertmanager's example sends NFS and NVMe to different teams" {
  route() { amtool config routes test --config.file="$SOURCE/contrib/prometheus/alertmanager.yml" "$@"; }
  route --verify.receivers=nfs service=nfs-client
  route --verify.receivers=storage service=nvmeof-host
}
