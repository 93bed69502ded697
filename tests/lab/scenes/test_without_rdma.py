"""A host whose RDMA driver is not loaded."""
from pathlib import Path

import pytest

from harness.cmstat import cmstat
from harness.lab import run
from harness.pager import Pager

pytestmark = pytest.mark.every_kernel

IB_CORE = Path("/sys/module/ib_core")
STATES = """idle addr_query addr_resolved route_query route_resolved connect
disconnect addr_bound listen device_removal destroying""".split()


def test_cmstat_says_what_to_do_in_one_line(bare_lab):
    result = cmstat(status=1)
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    assert "RDMA" in line and "driver" in line
    assert not IB_CORE.exists()


@pytest.mark.kernels("6.12")
def test_nobody_is_paged(bare_lab):
    Pager(bare_lab).stays_quiet()
    assert not IB_CORE.exists()


def test_zeros_and_one_log_line_until_a_driver_is_loaded(bare_lab):
    daemon = bare_lab.collectd()
    zeros = {
        "objects-total", "objects-stuck", "objects-peers", "objects-devices",
        "connections-opened", "connections-closed", "errors-read",
        "errors-rules", "objects-up", "objects-ports-active",
        "objects-problems", "objects-sessions", "objects-sessions-down",
        "objects-volumes", "objects-volumes-degraded",
        "objects-volumes-stopped",
        *(f"current_connections-{state}" for state in STATES),
        *(f"objects-ps-{space}" for space in ("tcp", "udp", "ib", "ipoib"))}
    for _ in range(4):
        read = daemon.next_read()
        host = dict(read["host"])
        assert list(read) == ["host"]
        assert host.pop("duration-read") >= 0
        assert host == dict.fromkeys(zeros, 0)
    assert len(daemon.logged("no RDMA")) == 1
    assert not IB_CORE.exists()

    # Any reader that simply opens the socket does load it.
    run("rdma", "link")
    assert IB_CORE.exists()
    assert daemon.fresh_read().value("host", "objects-devices") == 0

    bare_lab.add_device("late0", "192.0.2.1")
    bare_lab.hold_ids("early", 3)
    read = daemon.fresh_read()
    assert read.value("host", "objects-devices") == 1
    assert read.totals("port") == {"late0-1": 3}
    assert len(daemon.logged("no RDMA")) == 1
