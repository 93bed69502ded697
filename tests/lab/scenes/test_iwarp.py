"""Soft-iWARP, where connections run over TCP and the kernel has no IB CM."""
import pytest

from harness.cmstat import cmstat_ids
from harness.iproute2 import assert_agrees_with_iproute2

ADDRESS = "198.51.100.1"


@pytest.fixture(autouse=True)
def siw0(lab):
    lab.add_iwarp_device("siw0", ADDRESS)


def test_nvmeof_is_named_at_both_ends(lab):
    lab.shell(f"RDMA_ADDR={ADDRESS} start_nvmeof", undo="stop_nvmeof")

    read = lab.collectd("ReportQueuePairs true").next_read()

    assert read.states("service-nvmeof-host") == {"connect": 3}
    assert read.states("service-nvmeof-target") == {"connect": 3, "listen": 1}
    assert read.qp_states("port-siw0-1") == {"rts": 6}
    assert read.totals("port") == {"rxe0-1": 0, "siw0-1": 7}
    assert_agrees_with_iproute2(read)
    assert {(row["transport"], row["role"], row["remote_port"])
            for row in cmstat_ids("--service", "nvmeof-host")} == {
        ("iWARP", "client", 4420)}


def test_rping_comes_and_goes(lab):
    daemon = lab.collectd()
    server, client, read = lab.rping(daemon, ADDRESS)
    assert_agrees_with_iproute2(read)
    assert sorted((row["role"], row["pid"]) for row in cmstat_ids()) == [
        ("client", client.pid), ("server", server.pid), ("server", server.pid)]

    lab.kill(server.pid, client.pid)
    read = daemon.read_until(lambda r: r.value("host") == 0)
    assert read.value("port-siw0-1") == 0
