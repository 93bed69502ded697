# The alerts of thresholds.conf: stuck IDs, failed reads and broken rules.
# rdma_cm-fleet.yml covers these, and outages too. Load one file or the other,
# or each of these troubles pages twice.
#
# The ranges hold several samples at a scrape interval of up to a minute.

groups:
  - name: rdma_cm
    rules:
      # A stuck ID also counts under its port, service and owner. Watching the
      # host alone makes that one alert. StuckAfter has done the waiting.
      - alert: RdmaCmIdsStuck
        expr: collectd_rdma_cm_objects{rdma_cm="host",type="stuck"} > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} has {{ $value }} stuck RDMA IDs"
          description: The same value of each service and owner shows whose they are.

      - alert: RdmaCmReadsFailing
        expr: rate(collectd_rdma_cm_errors_total{rdma_cm="host",type="read"}[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} cannot read an RDMA device"
          description: collectd's log says why.

      - alert: RdmaCmRulesBroken
        expr: rate(collectd_rdma_cm_errors_total{rdma_cm="host",type="rules"}[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} has a broken RDMA rules file"
          description: rdma-cmstat --check FILE says where.
