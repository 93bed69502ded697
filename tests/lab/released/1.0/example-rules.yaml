# Copy to /etc/collectd/rdma_cm.yaml, edit, and check with
#   rdma-cmstat --check /etc/collectd/rdma_cm.yaml
# collectd picks up a change at its next read. The first rule that matches
# names the service; the built-in rules come after these.
rules:
  # Several keys mean all of them, and a list means any of its values.
  - service: scratch-fs
    module: [rpcrdma, ko2iblnd]
    remote_address: 10.20.0.0/16

  - service: spdk-target
    process: "reactor_*"
    role: server
    local_port: 4420-4430

  - service: training
    process: "python*"
    cgroup: "*/job_*"

  - service: multicast
    port_space: [udp, ipoib]
