# shellcheck shell=bash
# Soft-RoCE devices. Source this in the guest.

[ -d /sys/module/rdma_ucm ] ||
  modprobe -a dummy rdma_rxe rdma_ucm ib_uverbs crc32_generic

# add_device NAME ADDRESS/PREFIX...: an RDMA device on a network link of its
# own, the first free one of lab0, lab1 and so on.
add_device() {
  local name=$1 number=0 address
  shift
  while [ -e "/sys/class/net/lab$number" ]; do number=$((number + 1)); done
  ip link add "lab$number" type dummy || return
  for address; do ip address add "$address" dev "lab$number" || return; done
  ip link set "lab$number" up &&
    rdma link add "$name" type rxe netdev "lab$number"
}

# With `guest -n`: servers on the host's loopback answer at 10.0.2.2.
reach_host() {
  modprobe virtio_net &&
    ip address add 10.0.2.15/24 dev eth0 &&
    ip link set eth0 up
}
