# The alerts of the recipe-*.conf files. Put in your own services and limits.
#
# Beside rdma_cm-fleet.yml, leave out the first two: a lost target would page
# twice, and an expectation in the host's rules file does their work.
#
# The first two need AlwaysReport "SERVICE" on the hosts that must have the
# service, or a collectd that starts during the outage sends nothing to alert
# on. They also fire for a host that had the service and gave it up, until its
# collectd restarts; a matcher on "instance" leaves such hosts out.

groups:
  - name: rdma_cm_recipes
    rules:
      - alert: RdmaCmListenerGone
        expr: collectd_rdma_cm_current_connections{rdma_cm="service-nvmeof-target",type="listen"} < 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} has no listener for {{ $labels.rdma_cm }}"

      # NVMe has one ID for each queue: 3 is one controller with two I/O queues.
      - alert: RdmaCmTooFewConnections
        expr: collectd_rdma_cm_objects{rdma_cm="service-nvmeof-host",type="up"} < 3
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} has only {{ $value }} connections up for {{ $labels.rdma_cm }}"

      # "for" is longer than the range, so one burst, as when a job ends, passes.
      - alert: RdmaCmReconnectStorm
        expr: rate(collectd_rdma_cm_connections_total{rdma_cm="host",type="closed"}[3m]) > 2
        for: 4m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} closes {{ $value | humanize }} RDMA IDs a second"

      - alert: RdmaCmIdLeak
        expr: collectd_rdma_cm_objects{rdma_cm="host",type="total"} > 10000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} holds {{ $value }} RDMA IDs"

      # Where hosts have ReportVerbs, the series with type="verbs" name the job.
      # workloads.md in the manual says which kernels are safe for that.
      - alert: RdmaCmQueuePairLeak
        expr: collectd_rdma_cm_objects{rdma_cm=~"device-.+",type="res-qp"} > 20000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} holds {{ $value }} queue pairs on {{ $labels.rdma_cm }}"
