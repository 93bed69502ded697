"""Live sessions of the kernel's own RDMA consumers, both ends in the guest."""
import collections

import pytest

from harness.cmstat import cmstat_ids
from harness.iproute2 import assert_agrees_with_iproute2
from harness.lab import shell

# The guest has two CPUs: NVMe has a queue for each and one for administration,
# and SRP a channel for each. NFS and RDS listen on both IPv4 and IPv6.
SESSIONS = {
    "nvmeof": {"nvmeof-host": {"connect": 3},
               "nvmeof-target": {"connect": 3, "listen": 1}},
    "iser": {"iser-initiator": {"connect": 1},
             "iser-target": {"connect": 1, "listen": 1}},
    "nfs": {"nfs-client": {"connect": 1},
            "nfs-server": {"connect": 1, "listen": 2}},
    "rds": {"rds": {"connect": 2, "listen": 2}},
    "srp": {"srp-initiator": {"connect": 2},
            "srp-target": {"connect": 2, "listen": 1}},
}


def services(read):
    return {name: read.states(f"service-{name}")
            for name, total in read.totals("service").items() if total}


# RDS hangs up only when its module is unloaded, and Linux 7.3 then panics.
RDS = pytest.param("rds", marks=pytest.mark.kernels("5.10", "6.1", "6.12"))
OTHERS = [pytest.param(name, marks=pytest.mark.every_kernel)
          for name in SESSIONS if name != "rds"]


@pytest.mark.parametrize("consumer", [*OTHERS, RDS])
def test_each_end_is_named_and_falls_to_zero(lab, consumer):
    expected = SESSIONS[consumer]
    daemon = lab.collectd("ReportQueuePairs true", interval=0.5)

    shell(f"start_{consumer}")
    try:
        daemon.fresh_read()
        read = daemon.read_until(lambda r: services(r) == expected)
        assert_agrees_with_iproute2(read)
        for name, states in expected.items():
            assert read.qp_states(f"service-{name}") == {
                "rts": states["connect"]}
        assert collections.Counter(row["service"] for row in cmstat_ids()) == {
            name: sum(states.values()) for name, states in expected.items()}
    finally:
        shell(f"stop_{consumer}")

    daemon.fresh_read()
    read = daemon.read_until(lambda r: r.value("host") == 0)
    for name in expected:
        values = read[f"service-{name}"]
        assert values["objects-total"] == 0
        assert values["current_connections-connect"] == 0
        assert values["connections-closed"] == values["connections-opened"] > 0
