x-fast: &fast {device: "rxe0:1"}
rules:
  - {service: disks, module: "[nvme_rdma]", <<: *fast}
  - {service: exports, module: nvmet-rdma.ko rpcrdma}
  - {service: store, process: /usr/bin/stored, role: Server}
  - {service: jobs, cgroup: /sys/fs/cgroup/job_7/, remote_port: 7000-7001}
expect:
  - {name: target-b, service: disks, remote_address: "192.0.2.1:4420", min_up: 3}
  - {name: store, process: stored, min_listeners: 1, max_listeners: 1.0}
  - {name: fabric, device: "rxe*, mlx5_*", min_active_ports: 1}
  - {name: few, max_ids: 2, max_peers: 9, severity: warning}
