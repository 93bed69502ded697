# For "promtool test rules".

rule_files:
  - ../../contrib/prometheus/rdma_cm-problems.yml

tests:
  - name: a problem is one alert, with its kind and severity, from either source
    interval: 1m
    input_series:
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="host",type="problems"}
        values: 0 2 0
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="host",type="problem-session_down"}
        values: _ 2 0
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="host",type="sessions-down"}
        values: 0 200 0
      - series: rdma_cm_problems{instance="b"}
        values: 0 1 0
      - series: rdma_cm_problems_by_kind{instance="b",kind="stuck"}
        values: 0 1 0
      - series: rdma_cm_problems_by_kind{instance="b",kind="port_down"}
        values: 0 0 0
    alert_rule_test:
      - {alertname: RdmaCmProblem, eval_time: 0m}
      - alertname: RdmaCmProblem
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, kind: session_down, instance: a, rdma_cm: host, type: problem-session_down}
            exp_annotations:
              summary: "a has an RDMA problem: session_down"
              description: On that host, rdma-cmstat --health=30 names the service, the peer and the cause.
          - exp_labels: {severity: warning, kind: stuck, instance: b}
            exp_annotations:
              summary: "b has an RDMA problem: stuck"
              description: On that host, rdma-cmstat --health=30 names the service, the peer and the cause.
      - {alertname: RdmaCmProblem, eval_time: 2m}

  - name: six kinds are critical, and four are warnings
    interval: 1m
    input_series:
      - {series: 'rdma_cm_problems_by_kind{kind="port_down"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="device_gone"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="session_down"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="no_path"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="listener_gone"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="unmet"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="connects_failing"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="stuck"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="unreadable"}', values: "1"}
      - {series: 'rdma_cm_problems_by_kind{kind="rules_broken"}', values: "1"}
    promql_expr_test:
      - expr: count by (severity) (ALERTS)
        eval_time: 0m
        exp_samples:
          - {labels: '{severity="critical"}', value: 6}
          - {labels: '{severity="warning"}', value: 4}

  - name: a file that stops changing, or goes, is stale; a host that reboots is not
    interval: 1m
    input_series:
      - {series: 'up{job="node",instance="fresh"}', values: 1x30}
      - {series: 'rdma_cm_last_read_timestamp_seconds{job="node",instance="fresh"}', values: 0+60x30}
      - {series: 'up{job="node",instance="frozen"}', values: 1x30}
      - {series: 'rdma_cm_last_read_timestamp_seconds{job="node",instance="frozen"}', values: 0x19 1200+60x10}
      - {series: 'up{job="node",instance="gone"}', values: 1x30}
      - {series: 'rdma_cm_last_read_timestamp_seconds{job="node",instance="gone"}', values: 0 stale _x18 1200+60x10}
      - {series: 'up{job="node",instance="reboots"}', values: 1 0x17 1x11}
      - {series: 'rdma_cm_last_read_timestamp_seconds{job="node",instance="reboots"}', values: 0 stale _x18 1200+60x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 5m, exp_samples: []}
      - expr: count by (instance) (count_over_time(ALERTS{alertname="RdmaCmMetricsStale",alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{instance="frozen"}', value: 1}
          - {labels: '{instance="gone"}', value: 1}
      - {expr: ALERTS, eval_time: 21m, exp_samples: []}
