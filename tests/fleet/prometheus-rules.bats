#!/usr/bin/env bats

@test "the Prometheus rules fire and clear as prometheus-rules.yml says" {
  promtool test rules "$BATS_TEST_DIRNAME/prometheus-rules.yml"
}

@test "the rules on problems fire and clear as prometheus-problems.yml says" {
  promtool test rules "$BATS_TEST_DIRNAME/prometheus-problems.yml"
}
