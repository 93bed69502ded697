# What to add to Prometheus's configuration. A Prometheus that already scrapes
# collectd needs only rule_files.

rule_files:
  - rdma_cm-alerts.yml
  - rdma_cm-recipes.yml

scrape_configs:
  - job_name: collectd
    # Keeps collectd's host name in "instance". Without this it is in
    # "exported_instance"; the rules work either way.
    honor_labels: true
    static_configs:
      - targets: ["storage1.example.org:9103", "collectd.example.org:9103"]
