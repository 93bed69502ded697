# Copy to /etc/collectd/rdma_cm.yaml, edit, and check with
#   rdma-cmstat --check /etc/collectd/rdma_cm.yaml
# collectd picks up a change at its next read. The first rule that matches
# names the service; the built-in rules come after these. Delete the rules that
# you do not need: each service named here is sent even while it has no IDs.
rules:
  # Several keys mean all of them, and a list means any of its values.
  - service: scratch-fs
    module: [rpcrdma, ko2iblnd, in_kernel_ko2iblnd]
    remote_address: 10.20.0.0/16

  # Servers in user space are known by the name of their main thread, which
  # `ps -o comm` shows. SPDK renames its own after the core that it runs on.
  - service: spdk-target
    process: "reactor_*"
    role: server
    local_port: 4420-4430

  - service: daos-engine
    process: daos_engine

  # Ceph has CM IDs only with ms_async_rdma_cm = true.
  - service: ceph
    process: [ceph-osd, ceph-mon, ceph-mds, ceph-mgr, radosgw]

  - service: nfs-ganesha
    process: ganesha.nfsd

  - service: training
    process: "python*"
    cgroup: "*/job_*"

  - service: multicast
    port_space: [udp, ipoib]
