# Alerts that suit every host, whether its values come from collectd's
# write_prometheus or from rdma-cmstat --metrics. They need no editing.
#
# rdma_cm-fleet.yml covers all that this file does, and this one all that
# rdma_cm-alerts.yml does. Load one of the three, or a trouble pages twice.

groups:
  - name: rdma_cm_problems
    rules:
      # The host has already waited for ProblemAfter, and has made one problem
      # of each cause. The values do not carry an expectation's own severity.
      - alert: RdmaCmProblem
        expr: >-
          rdma_cm_problems_by_kind > 0
          or label_replace(collectd_rdma_cm_objects{rdma_cm="host",type=~"problem-.+"} > 0,
          "kind", "$1", "type", "problem-(.+)")
        labels:
          severity: >-
            {{ if match "^(port_down|device_gone|session_down|no_path|listener_gone|unmet)$" $labels.kind
            }}critical{{ else }}warning{{ end }}
        annotations:
          summary: "{{ or $labels.exported_instance $labels.instance }} has an RDMA problem: {{ $labels.kind }}"
          description: On that host, rdma-cmstat --health=30 names the service, the peer and the cause.

      # Only for rdma-cmstat --metrics. The range remembers, for an hour, a file
      # that has gone. A host that does not answer is left to your own alert on "up".
      - alert: RdmaCmMetricsStale
        expr: >-
          time() - max_over_time(rdma_cm_last_read_timestamp_seconds[1h]) > 300
          and on (job, instance) up == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has stopped writing RDMA metrics, so its outages would be missed"
          description: On that host, see systemctl status rdma-cmstat-metrics.
