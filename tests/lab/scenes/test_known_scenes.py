"""The values of known scenes, against what was made and what iproute2 sees."""
import os

import pytest

from harness.iproute2 import assert_agrees_with_iproute2, kernel_totals
from harness.lab import ADDRESS, ADDRESS6
from harness.trace import RES_CM_ID_GET, Trace
from harness.wait import wait_until

pytestmark = pytest.mark.every_kernel


def test_every_lasting_state_on_two_devices(lab):
    lab.add_device("rxe1", "198.51.100.1")
    lab.hold_ids("binder", 2)
    lab.hold_ids("listener", 3, "-s listen", ADDRESS6)
    lab.hold_ids("resolver", 4, "-s resolved")
    lab.hold_ids("router", 5, "-s routed", "198.51.100.1")
    lab.hold_state("connect", 7000, "-n pair")
    lab.hold_state("disconnect", 7001, "-n parted", "198.51.100.1")
    lab.hold_state("listen", 7002, "-n wildcard", "0.0.0.0")
    lab.hold_state("idle", 7003, "-n untracked")

    read = lab.collectd().next_read()

    assert read.states("host") == {
        "addr_bound": 2, "listen": 7, "addr_resolved": 4, "route_resolved": 5,
        "connect": 2, "disconnect": 2}
    assert read.totals("port") == {
        "rxe0-1": 12, "rxe0-any": 1, "rxe1-1": 8, "rxe1-any": 1}
    assert read.totals("process") == {
        "binder": 2, "listener": 3, "resolver": 4, "router": 5, "pair": 3,
        "parted": 3, "wildcard": 2}
    assert read.totals("service") == {"other": 22}
    assert read.value("host", "objects-devices") == 2
    assert_agrees_with_iproute2(read)
    totals = kernel_totals("rxe1")
    for kind in ("pd", "cq", "qp", "cm_id", "mr"):
        assert read.value("device-rxe1", f"objects-res-{kind}") == totals[kind]


def test_port_spaces_and_an_infiniband_address(lab):
    """Not compared with iproute2, which misnames one and drops the other."""
    lab.hold_ids("stream", 1)
    lab.hold_ids("datagram", 2, "-p udp")
    lab.hold_ids("native", 3, "-p ib")
    lab.hold_state("listen", 7001, "-p ipoib", "0.0.0.0")
    lab.hold_state("listen", 7002, "-p ib", "ib:::")

    read = lab.collectd().next_read()

    assert read.port_spaces("host") == {
        "tcp": 1, "udp": 2, "ib": 4, "ipoib": 1}
    assert read.port_spaces("port-rxe0-any") == {"ib": 1, "ipoib": 1}


def test_rping_comes_and_goes(lab):
    daemon = lab.collectd()
    assert daemon.next_read().totals("port") == {"rxe0-1": 0}

    server, client, read = lab.rping(daemon)
    assert_agrees_with_iproute2(read)

    lab.kill(server.pid, client.pid)
    read = daemon.read_until(lambda r: r.value("host") == 0)
    assert read.value("process-rping") == 0
    assert read.value("process-rping", "current_connections-connect") == 0


def hang_up_takes_a_dump(lab, daemon, trace, port):
    client = f"client{port}"
    server = lab.start("rping", "-s", "-a", ADDRESS, "-p", str(port))
    daemon.read_until(lambda r: r.states("process-rping") == {"listen": 1})
    lab.hold_state("request", port, f"-n {client}")
    daemon.read_until(lambda r: r.qp_states(f"process-{client}") == {"rts": 1})
    daemon.fresh_read()
    earlier = len(trace.request_kinds())

    lab.kill(server.pid)

    daemon.read_until(
        lambda r: r.states(f"process-{client}") == {"disconnect": 1})
    requests = trace.request_kinds()[earlier:]
    assert (RES_CM_ID_GET, False) in requests
    return (RES_CM_ID_GET, True) in requests


@pytest.mark.long
@pytest.mark.kernels("6.12")
def test_a_change_of_state_is_seen_in_a_large_table(lab):
    """There known IDs are fetched by number. If the server's go in the middle
    of a read, a dump rightly ends it, and the scene is staged again."""
    lab.make_ids("bystander", "spaced", 5000, 0)
    trace = Trace(lab.folder / "trace", brief=True)
    daemon = lab.collectd("ReportQueuePairs true", wrapper=trace.wrapper)
    assert not all(hang_up_takes_a_dump(lab, daemon, trace, port)
                   for port in range(7174, 7184))


def test_a_thread_counts_for_its_process(lab):
    lab.hold_state("listen", 7000, "-t -n worker")
    assert lab.collectd().next_read().totals("process") == {"holdstate": 1}


def test_an_id_whose_maker_has_exited_is_still_counted(lab):
    pid = lab.hold_state("listen", 7000, "-T -n worker")
    wait_until(lambda: len(os.listdir(f"/proc/{pid}/task")) == 1,
               "the thread to exit")
    assert lab.collectd().next_read().totals("process") == {"unknown": 1}


def test_awkward_names_are_made_safe(lab):
    def hashed(name):
        value = 0x811c9dc5
        for byte in name.encode():
            value = (value ^ byte) * 0x01000193 & 0xffffffff
        return f"{value:08x}"

    long_name = "d" * 48
    lab.add_device("rxe1", "198.51.100.1")
    lab.add_device("rxe2", "203.0.113.1")
    lab.rename_device("rxe1", "a.b c;\n")
    lab.rename_device("rxe2", long_name)
    lab.hold_ids("a.b", 1, address="198.51.100.1")
    lab.hold_ids("a b", 2, address="203.0.113.1")
    lab.hold_ids(b"x\xff\n) \\", 4)

    read = lab.collectd().next_read()

    assert read.totals("process") == {"a_b": 3, "x_____": 4}
    assert read.totals("port") == {
        "rxe0-1": 4,
        "a_b_c___" + hashed("a.b c;\n") + "-1": 1,
        f"{long_name[:38]}_{hashed(long_name)}-1": 2}
