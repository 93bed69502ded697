# shellcheck shell=bash
# Soft-RoCE and Soft-iWARP devices. Source this in the guest.

if [ ! -d /sys/module/rdma_ucm ]; then
  # Older kernels' Soft-RoCE needs this, and does not say so.
  modprobe -q crc32_generic || true
  modprobe -a dummy rdma_rxe rdma_ucm ib_uverbs
fi

# add_link ADDRESS/PREFIX...: prints the name of a new network link, the first
# free one of lab0, lab1 and so on.
add_link() {
  local number=0 address
  while [ -e "/sys/class/net/lab$number" ]; do number=$((number + 1)); done
  ip link add "lab$number" type dummy || return
  for address; do ip address add "$address" dev "lab$number" || return; done
  ip link set "lab$number" up && echo "lab$number"
}

# add_device NAME ADDRESS/PREFIX...: a Soft-RoCE device on a link of its own.
add_device() {
  local link
  link=$(add_link "${@:2}") && rdma link add "$1" type rxe netdev "$link"
}

# add_iwarp_device NAME ADDRESS/PREFIX...: likewise, with `guest -i`.
add_iwarp_device() {
  local link
  { [ -d /sys/module/siw ] || { modprobe libcrc32c && insmod /run/siw.ko; }; } &&
    link=$(add_link "${@:2}") && rdma link add "$1" type siw netdev "$link"
}

# add_cabled_device NAME ADDRESS/PREFIX: a Soft-RoCE device on the card that
# `guest -l` or `guest -c` gives. Taking eth0 down pulls its cable. The device
# is on a bridge, since it would not recover from its own link going down.
add_cabled_device() {
  modprobe -a virtio_net bridge &&
    ip link add cable0 type bridge mcast_snooping 0 &&
    ip link set eth0 master cable0 up &&
    ip address add "$2" dev cable0 &&
    ip link set cable0 up &&
    rdma link add "$1" type rxe netdev cable0
}

# add_rail NAME ADDRESS/PREFIX...: after add_cabled_device, one more device whose
# packets take that cable. Each link then answers ARP for its own addresses only.
add_rail() {
  local address
  ip link add "$1" type veth peer "$1-plug" &&
    echo 1 | tee /proc/sys/net/ipv4/conf/{cable0,"$1"}/arp_ignore >/dev/null &&
    echo 0 >"/proc/sys/net/ipv6/conf/$1/accept_dad" &&
    ip link set "$1-plug" master cable0 up &&
    ip link set "$1" up || return
  for address in "${@:2}"; do ip address add "$address" dev "$1" || return; done
  rdma link add "$1" type rxe netdev "$1"
}

remove_rail() { rdma link delete "$1" && ip link delete "$1"; }

# drop_roce [MATCH...]: a firewall drops the RoCE packets that arrive, or those
# of them that match, in the words of nftables.
drop_roce() {
  nft "table inet lab {
    chain input { type filter hook input priority 0; udp dport 4791 $* drop; }
  }"
}

pass_roce() { nft flush ruleset; }

# With `guest -n`: servers on the host's loopback answer at 10.0.2.2.
reach_host() {
  modprobe virtio_net &&
    ip address add 10.0.2.15/24 dev eth0 &&
    ip link set eth0 up
}
