# The built-in rules of collectd-rdma-cm. They are compiled into the plugin and
# rdma-cmstat, so editing this copy changes nothing. Put rules of your own in
# /etc/collectd/rdma_cm.yaml, which is tried first.
rules:
  - {service: nvmeof-host, module: nvme_rdma}
  - {service: nvmeof-target, module: nvmet_rdma}
  - {service: iser-initiator, module: ib_iser}
  - {service: iser-target, module: [ib_isert, isert_scst]}
  - {service: srp-initiator, module: ib_srp}
  - {service: srp-target, module: ib_srpt}
  - {service: nfs-client, module: rpcrdma, role: client}
  - {service: nfs-server, module: rpcrdma, role: server}
  - {service: smb-client, module: cifs}
  - {service: smb-server, module: ksmbd}
  - {service: smb-client, module: smbdirect, role: client}
  - {service: smb-server, module: smbdirect, role: server}
  - {service: rtrs-client, module: rtrs_client}
  - {service: rtrs-server, module: rtrs_server}
  - {service: rds, module: rds_rdma}
  - {service: sdp, module: ib_sdp}
  - {service: 9p, module: 9pnet_rdma}
  - {service: lustre, module: [ko2iblnd, in_kernel_ko2iblnd]}
  - {service: beegfs, module: beegfs}
  - {service: drbd, module: drbd_transport_rdma}
  # IPoIB has QPs but no CM IDs, so only `rdma-cmstat --qp` shows it.
  - {service: ipoib, module: ib_ipoib}
