# For "promtool test rules". Each incident is looked at before it starts, while
# it lasts and after it ends, beside series that must not alert.

rule_files:
  - ../../contrib/prometheus/rdma_cm-alerts.yml
  - ../../contrib/prometheus/rdma_cm-recipes.yml

tests:
  - name: a healthy host, whose collectd restarts and forgets old errors, is quiet
    interval: 1m
    input_series:
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="host",type="stuck"}
        values: 0x20
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="host",type="total"}
        values: 10000x20
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="device-mlx5_0",type="res-qp"}
        values: 20000x20
      - series: collectd_rdma_cm_errors_total{instance="a",rdma_cm="host",type="read"}
        values: 7x9 0x10
      - series: collectd_rdma_cm_errors_total{instance="a",rdma_cm="host",type="rules"}
        values: 7x9 0x10
      - series: collectd_rdma_cm_connections_total{instance="a",rdma_cm="host",type="closed"}
        values: 9000+60x9 0+60x10
      - series: collectd_rdma_cm_current_connections{instance="a",rdma_cm="service-nvmeof-target",type="listen"}
        values: 1x20
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="service-nvmeof-host",type="up"}
        values: 3x20
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[20m])", eval_time: 20m, exp_samples: []}

  - name: stuck IDs alert once, and name the host without honor_labels too
    interval: 1m
    input_series:
      - series: collectd_rdma_cm_objects{instance="central:9103",exported_instance="a",rdma_cm="host",type="stuck"}
        values: 0 2 0
      - series: collectd_rdma_cm_objects{instance="central:9103",exported_instance="a",rdma_cm="service-drbd",type="stuck"}
        values: 0 2 0
    alert_rule_test:
      - {alertname: RdmaCmIdsStuck, eval_time: 0m}
      - alertname: RdmaCmIdsStuck
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "central:9103", exported_instance: a, rdma_cm: host, type: stuck}
            exp_annotations:
              summary: a has 2 stuck RDMA IDs
              description: The same value of each service and owner shows whose they are.
      - {alertname: RdmaCmIdsStuck, eval_time: 2m}

  - name: failed reads, and later broken rules
    interval: 1m
    input_series:
      - series: collectd_rdma_cm_errors_total{instance="a",rdma_cm="host",type="read"}
        values: 0 0 1x20
      - series: collectd_rdma_cm_errors_total{instance="a",rdma_cm="host",type="rules"}
        values: 0x9 6 12x10
    alert_rule_test:
      - {alertname: RdmaCmReadsFailing, eval_time: 1m}
      - alertname: RdmaCmReadsFailing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, rdma_cm: host, type: read}
            exp_annotations:
              summary: a cannot read an RDMA device
              description: collectd's log says why.
      - {alertname: RdmaCmRulesBroken, eval_time: 2m}
      - {alertname: RdmaCmReadsFailing, eval_time: 10m}
      - alertname: RdmaCmRulesBroken
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, rdma_cm: host, type: rules}
            exp_annotations:
              summary: a has a broken RDMA rules file
              description: rdma-cmstat --check FILE says where.
      - {alertname: RdmaCmRulesBroken, eval_time: 17m}

  - name: an NVMe target goes away and comes back
    interval: 1m
    input_series:
      - series: collectd_rdma_cm_current_connections{instance="a",rdma_cm="service-nvmeof-target",type="listen"}
        values: 1 0 0 1
      - series: collectd_rdma_cm_current_connections{instance="a",rdma_cm="service-nvmeof-host",type="listen"}
        values: 0x3
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="service-nvmeof-host",type="up"}
        values: 3 0 2 3
    alert_rule_test:
      - {alertname: RdmaCmListenerGone, eval_time: 1m}
      - {alertname: RdmaCmTooFewConnections, eval_time: 1m}
      - alertname: RdmaCmListenerGone
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, rdma_cm: service-nvmeof-target, type: listen}
            exp_annotations: {summary: a has no listener for service-nvmeof-target}
      - alertname: RdmaCmTooFewConnections
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, rdma_cm: service-nvmeof-host, type: up}
            exp_annotations: {summary: a has only 2 connections up for service-nvmeof-host}
      - {alertname: RdmaCmListenerGone, eval_time: 3m}
      - {alertname: RdmaCmTooFewConnections, eval_time: 3m}

  - name: a storm alerts, and one burst does not
    interval: 1m
    input_series:
      - series: collectd_rdma_cm_connections_total{instance="a",rdma_cm="host",type="closed"}
        values: 0+600x10 6000x10
      - series: collectd_rdma_cm_connections_total{instance="a",rdma_cm="service-nfs-server",type="closed"}
        values: 0+600x10 6000x10
      - series: collectd_rdma_cm_connections_total{instance="burst",rdma_cm="host",type="closed"}
        values: 0x3 50000x17
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{instance="burst",alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}
    alert_rule_test:
      - alertname: RdmaCmReconnectStorm
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, rdma_cm: host, type: closed}
            exp_annotations: {summary: a closes 10 RDMA IDs a second}
      - {alertname: RdmaCmReconnectStorm, eval_time: 14m}

  - name: leaks of IDs and of queue pairs
    interval: 1m
    input_series:
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="host",type="total"}
        values: 10001x5 40
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="process-leaky",type="total"}
        values: 10001x5 0
      - series: collectd_rdma_cm_objects{instance="a",rdma_cm="device-mlx5_0",type="res-qp"}
        values: 20001x5 40
    alert_rule_test:
      - {alertname: RdmaCmIdLeak, eval_time: 4m}
      - {alertname: RdmaCmQueuePairLeak, eval_time: 4m}
      - alertname: RdmaCmIdLeak
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, rdma_cm: host, type: total}
            exp_annotations: {summary: a holds 10001 RDMA IDs}
      - alertname: RdmaCmQueuePairLeak
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, rdma_cm: device-mlx5_0, type: res-qp}
            exp_annotations: {summary: a holds 20001 queue pairs on device-mlx5_0}
      - {alertname: RdmaCmIdLeak, eval_time: 6m}
      - {alertname: RdmaCmQueuePairLeak, eval_time: 6m}
