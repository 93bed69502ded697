"""Two more RDMA links between the guests, as a host with two paths has."""
from pathlib import Path

NEAR_IPV4, FAR_IPV4 = "198.51.100.1", "198.51.100.2"
NEAR_IPV6, FAR_IPV6 = "2001:db8:2::1", "2001:db8:2::2"
FAR_LINK_LOCAL = "fe80::2%rail2"


def add_rails(lab, peer):
    """The device rail1 has IPv4, and rail2 IPv6."""
    for end, ipv4, ipv6, number in ((peer.lab, FAR_IPV4, FAR_IPV6, 2),
                                    (lab, NEAR_IPV4, NEAR_IPV6, 1)):
        end.shell(f"add_rail rail1 {ipv4}/25 &&"
                  f" add_rail rail2 {ipv6}/64 fe80::{number}/64",
                  undo="remove_rail rail1 && remove_rail rail2")


def hasten_arp(rail):
    """A neighbour is asked again after two seconds, and not thirty."""
    for family in ("ipv4", "ipv6"):
        folder = Path("/proc/sys/net", family, "neigh", rail)
        (folder / "base_reachable_time_ms").write_text("1000")
        (folder / "delay_first_probe_time").write_text("1")
