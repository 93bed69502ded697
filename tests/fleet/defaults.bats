#!/usr/bin/env bats

bats_require_minimum_version 1.5.0

@test "no shipped file turns on an option that reads queue pairs or protection domains" {
  run -1 grep -iE '^[^#]*Report(Verbs|QueuePairs)' "$SOURCE"/collectd.conf.d/*.conf \
    "$SOURCE"/contrib/systemd/*.in
}

@test "the dashboards are what make-dashboards writes" {
  "$SOURCE/contrib/grafana/make-dashboards" "$BATS_TEST_TMPDIR"
  diff --exclude=make-dashboards "$SOURCE/contrib/grafana" "$BATS_TEST_TMPDIR"
}
