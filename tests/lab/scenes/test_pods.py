"""Devices that belong to other network namespaces."""
import concurrent.futures
import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.cmstat import PROGRAM, cmstat, cmstat_ids
from harness.lab import AS_NOBODY, DEVICES, run, shell
from harness.wait import PATIENCE, wait_until

# Before this, Soft-RoCE devices cannot be moved.
pytestmark = pytest.mark.kernels("newest")

NAMED = Path("/run/netns")
POD_ADDRESS = "198.51.100.1"
IN_POD = ["nsenter", f"--net={NAMED}/pod"]


def set_mode(mode):
    """The kernel refuses while any other namespace is alive."""
    command = ["rdma", "system", "set", "netns", mode]
    wait_until(lambda: subprocess.call(command) == 0, f"{mode} mode")


@pytest.fixture
def exclusive(lab):
    """Has a namespace, `pod`. Its end shows that collectd keeps none alive."""
    set_mode("exclusive")
    run("ip", "netns", "add", "pod")
    yield
    lab.kill_all()
    run("ip", "-all", "netns", "delete")
    set_mode("shared")


@pytest.fixture
def pod(lab, exclusive):
    """The pid of a process with nine IDs on the pod's own device, rxe1."""
    shell(f"{' '.join(IN_POD)} sh -ec '"
          "ip link add eth0 type dummy;"
          f"ip address add {POD_ADDRESS}/24 dev eth0; ip link set eth0 up;"
          "rdma link add rxe1 type rxe netdev eth0' &&"
          "rdma dev set rxe1 netns pod")
    lab.hold_ids("on-host", 2)
    return lab.hold_ids("in-pod", 9, address=POD_ADDRESS, wrapper=IN_POD)


def places():
    return {(row["process"], row["device"], row["netns"])
            for row in cmstat_ids()}


def devices_of(reads):
    return {read.value("host", "objects-devices") for read in reads}


def test_a_pods_ids_are_counted_even_after_it_loses_its_name(lab, pod):
    daemon = lab.collectd()
    host_only = lab.collectd("AllNamespaces false")

    read = daemon.next_read()
    assert read.totals("process") == {"on-host": 2, "in-pod": 9}
    assert read.totals("port") == {"rxe0-1": 2, "rxe1-1": 9}
    assert read.value("port-rxe1-1", "gauge-active") == 1
    assert host_only.next_read().totals("process") == {"on-host": 2}
    assert places() == {("on-host", "rxe0", None), ("in-pod", "rxe1", "pod")}

    run("ip", "netns", "delete", "pod")

    assert ("in-pod", "rxe1", os.readlink(f"/proc/{pod}/ns/net")) in places()
    assert {read.value("host") for read in daemon.reads_until_now()} == {11}
    assert daemon.read.value("host", "connections-closed") == 0


def test_without_privilege_the_rest_is_read_and_the_cause_told(lab, pod):
    daemon = lab.collectd(wrapper=AS_NOBODY)
    daemon.expect_problem("CAP_SYS_ADMIN")
    program = shutil.copy(PROGRAM, lab.folder)

    def hint(*wrapper):
        return subprocess.run([*wrapper, program], capture_output=True,
                              text=True, timeout=PATIENCE).stderr

    assert {daemon.next_read().value("host") for _ in range(4)} == {2}
    [line] = daemon.logged("CAP_SYS_ADMIN")
    assert "rxe1" in line
    assert "CAP_SYS_ADMIN" in hint(*AS_NOBODY)
    with_no_device = hint("unshare", "--net", *AS_NOBODY)
    assert "CAP_SYS_ADMIN" in with_no_device
    assert "driver" not in with_no_device

    run("ip", "netns", "delete", "pod")
    assert "CAP_SYS_PTRACE" in hint("setpriv", "--bounding-set=-sys_ptrace")


def test_two_devices_with_one_name_stay_apart(lab, pod):
    daemon = lab.collectd()
    daemon.next_read()

    run(*IN_POD, "rdma", "dev", "set", "rxe1", "name", "rxe0")

    read = daemon.fresh_read()
    assert read.value("port-rxe0-1") == 2
    assert read.value("port-rxe0_pod_f466bf79-1") == 9
    assert read.value("device-rxe0_pod_f466bf79", "objects-res-cm_id") == 9
    assert read.value("host", "connections-closed") == 0
    assert {(process, netns) for process, _, netns in places()} == {
        ("on-host", None), ("in-pod", "pod")}


def test_a_device_that_moves_is_never_gone(lab, exclusive):
    lab.add_device("rxe1", POD_ADDRESS)
    lab.hold_ids("steady", 2)
    lab.hold_state("connect", 7000, address=POD_ADDRESS)
    run("ip", "netns", "attach", "host", 1)
    daemon = lab.collectd("Notify true\nProblemAfter 0", interval=0.05)
    reads = [daemon.next_read()]
    assert reads[0].value("port-rxe1-1") == 3

    for _ in range(3):
        run("rdma", "dev", "set", "rxe1", "netns", "pod")
        reads += daemon.reads_until_now()
        run(*IN_POD, "rdma", "dev", "set", "rxe1", "netns", "host")
        reads += daemon.reads_until_now()
    run("rdma", "dev", "set", "rxe1", "netns", "pod")
    reads += daemon.reads_until_now()
    run("ip", "netns", "delete", "pod")
    wait_until((DEVICES / "rxe1").exists, "the device to return")
    reads += daemon.reads_until_now()

    assert devices_of(reads) == {2}
    assert {read.value("process-steady") for read in reads} == {2}
    # The kernel destroys a device's IDs when it moves it.
    assert reads[-1].value("host", "connections-closed") == 3
    assert not daemon.notifications()


def test_a_namespace_that_only_a_thread_or_a_descriptor_holds(lab, exclusive):
    lab.add_device("rxe1", POD_ADDRESS)
    run("rdma", "dev", "set", "rxe1", "netns", "pod")
    setns = ctypes.CDLL(None).setns

    with open(NAMED / "pod") as namespace:
        run("ip", "netns", "delete", "pod")
        assert "cannot read rxe1" in cmstat().stderr
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            assert thread.submit(setns, namespace.fileno(), 0).result() == 0
            daemon = lab.collectd()
            reads = [daemon.next_read()]
            namespace.close()
    wait_until((DEVICES / "rxe1").exists, "the device to return")

    assert devices_of(reads + daemon.reads_until_now()) == {2}


def traced_calls(lab, reads):
    """What collectd opens and enters, as strace prints it."""
    trace = lab.folder / "trace"
    daemon = lab.collectd(wrapper=[
        "strace", "-f", "--seccomp-bpf", "-o", trace,
        "-e", "trace=setns,openat,readlink"])
    for _ in range(reads):
        daemon.next_read()
    daemon.stop()
    return trace.read_text()


def test_namespaces_without_a_device_are_entered_once(lab, exclusive):
    lab.add_device("rxe1", POD_ADDRESS)
    run("ip", "netns", "add", "last")
    run("rdma", "dev", "set", "rxe1", "netns", "last")

    calls = traced_calls(lab, 5)

    assert calls.count('"/run/netns/last"') >= 5
    assert calls.count('"/run/netns/pod"') == 1


@pytest.mark.kernels("6.12")
def test_in_shared_mode_no_namespace_is_looked_at(lab):
    lab.shell("ip netns add pod", undo="ip netns delete pod")

    calls = traced_calls(lab, 2)

    assert "openat(" in calls
    for sign in "setns(", "/ns/net", "/run/netns", "infiniband_verbs":
        assert sign not in calls
