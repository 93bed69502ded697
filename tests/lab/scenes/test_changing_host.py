"""Devices and processes change under collectd, which may see little of them.

The harness fails any test in which errors-read rises or an error is logged.
"""
import os
import signal
from pathlib import Path

import pytest

from harness.lab import ADDRESS, AS_NOBODY, has_exited, run
from harness.trace import (RECEIVE, RES_CM_ID_GET, Trace, stopped_in_mid_read,
                           tracer_of)
from harness.wait import wait_until

SECOND_ADDRESS = "198.51.100.1"


@pytest.mark.every_kernel
def test_devices_are_added_renamed_and_removed(lab):
    lab.hold_ids("bystander", 1)
    daemon = lab.collectd("ForgetAfter 2")
    assert daemon.next_read().totals("port") == {"rxe0-1": 1}

    lab.add_device("rxe1", SECOND_ADDRESS)
    pid = lab.hold_ids("holder", 2, address=SECOND_ADDRESS)
    before = daemon.fresh_read()
    assert before.totals("port") == {"rxe0-1": 1, "rxe1-1": 2}

    lab.rename_device("rxe1", "storage")
    read = daemon.read_until(lambda r: "port-storage-1" in r)
    assert read.totals("port") == {"rxe0-1": 1, "rxe1-1": 0, "storage-1": 2}
    for name in ("connections-opened", "connections-closed"):
        assert read.value("host", name) == before.value("host", name)

    lab.kill(pid)
    lab.remove_device("storage")
    read = daemon.read_until(lambda r: r.value("host", "objects-devices") == 1)
    assert read.value("port-storage-1") == 0

    daemon.read_until(lambda r: r.totals("port") == {"rxe0-1": 1}
                      and "device-storage" not in r)


@pytest.mark.every_kernel
@pytest.mark.parametrize("count, of_dump", [
    pytest.param(500, True, id="dump"),
    pytest.param(8000, False, id="gets", marks=pytest.mark.long)])
def test_a_device_removed_in_mid_read_is_gone_not_failed(lab, count, of_dump):
    """A large table is read by gets once it is known."""
    lab.add_device("rxe1", SECOND_ADDRESS)
    pid = lab.hold_ids("holder", count, address=SECOND_ADDRESS)
    daemon = stopped_in_mid_read(lab, 0.5, of_dump)

    lab.kill(pid)
    lab.remove_device("rxe1")
    daemon.signal(signal.SIGCONT)

    reads = daemon.reads_until_now()
    assert {read.value("host") for read in reads} <= {count, 0}
    assert reads[-1].value("host") == 0
    assert reads[-1].value("host", "objects-devices") == 1
    assert all("port-rxe0-1" in read for read in reads)


def test_devices_added_and_renamed_in_mid_read_lose_no_id(lab):
    lab.add_device("rxe1", SECOND_ADDRESS)
    lab.hold_ids("holder", 500, address=SECOND_ADDRESS)
    daemon = stopped_in_mid_read(lab, 0.5)

    lab.rename_device("rxe1", "storage")
    lab.add_device("rxe1", "203.0.113.1")
    daemon.signal(signal.SIGCONT)

    reads = daemon.reads_until_now()
    assert {read.value("host") for read in reads} == {500}
    assert reads[-1].totals("port") == {
        "rxe0-1": 0, "rxe1-1": 0, "storage-1": 500}


@pytest.mark.parametrize("reused", [False, True], ids=["exits", "pid_reused"])
def test_an_owner_that_exits_after_the_dump_is_not_misnamed(lab, reused):
    pid = lab.hold_ids("holder", 3)
    daemon = stopped_in_mid_read(lab, 0)

    lab.kill(pid)
    wait_until(lambda: not Path(f"/proc/{pid}").exists(), "its pid to be free")
    if reused:
        wait_until(lambda: take_pid(lab, pid), "a process to take the pid")
    daemon.signal(signal.SIGCONT)

    for read in daemon.reads_until_now():
        assert read.totals("process").keys() <= {"holder", "unknown"}
    assert read.value("host") == 0


def take_pid(lab, pid):
    """A new kernel thread may get there first, and is as good."""
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
    lab.start("sleep", "infinity")
    return not has_exited(pid)


def test_an_owner_once_known_is_kept_when_it_turns_daemon(lab):
    parent = lab.hold_state("listen", 7000, "-d -n server")
    daemon = lab.collectd()
    assert daemon.next_read().totals("process") == {"server": 1}

    os.kill(parent, signal.SIGUSR1)
    os.waitpid(parent, 0)
    lab.adopt(int(run("pidof", "holdstate")))

    assert daemon.fresh_read().totals("process") == {"server": 1}
    assert lab.collectd().next_read().totals("process") == {"unknown": 1}


def test_a_wildcard_listener_does_not_follow_its_makers_pid(lab):
    """In a large table its row is not fetched again, so keeps that number."""
    lab.hold_ids("many", 4500)
    parent = lab.hold_state("listen", 7000, "-d -n server", address="0.0.0.0")
    daemon = lab.collectd()
    owners = {"many": 4500, "server": 1}
    assert daemon.next_read().totals("process") == owners

    os.kill(parent, signal.SIGUSR1)
    os.waitpid(parent, 0)
    lab.adopt(int(run("pidof", "holdstate")))
    wait_until(lambda: take_pid(lab, parent), "a process to take the pid")

    daemon.fresh_read()
    assert daemon.fresh_read().totals("process") == owners


@pytest.mark.every_kernel
def test_nobody_sees_all_that_root_does(lab):
    lab.hold_state("connect", 7000, "-n pair")
    read = lab.collectd("ReportQueuePairs true", wrapper=AS_NOBODY).next_read()
    assert read.totals("process") == {"pair": 3}
    assert read.qp_states("host") == {"rts": 2}


@pytest.mark.parametrize("hidepid", ["noaccess", "invisible"])
def test_with_hidepid_other_users_processes_are_unknown(lab, hidepid):
    lab.hold_ids("roots", 1)
    lab.hold_ids("nobodys", 2, wrapper=AS_NOBODY)
    script = f'mount -t proc -o hidepid={hidepid} proc /proc && exec "$@"'

    daemon = lab.collectd(
        wrapper=["unshare", "--mount", "sh", "-c", script, "-", *AS_NOBODY])

    assert daemon.next_read().totals("process") == {"unknown": 1, "nobodys": 2}


def in_pid_namespace(lab, *options):
    """The owners that collectd sees, with one holder inside and one out."""
    lab.hold_ids("outside", 1)
    script = f'holdids -c inside {ADDRESS} 2 && exec "$@"'
    daemon = lab.collectd(wrapper=["unshare", "--pid", "--fork", *options,
                                   "sh", "-c", script, "-"])
    # With the host's /proc, collectd cannot find its own threads either.
    daemon.expect_problem("set_thread_name")
    return daemon.next_read().totals("process")


def test_a_pid_namespace_with_its_own_proc(lab):
    assert in_pid_namespace(lab, "--mount-proc") == {"unknown": 1, "inside": 2}


def test_a_pid_namespace_with_the_hosts_proc(lab):
    """There the inner holder's pid is a kernel thread's."""
    assert in_pid_namespace(lab) == {"unknown": 3}


def test_shutdown_does_not_wait_for_a_long_first_read(lab):
    """With each reply held back for a second, the read would take a minute."""
    lab.hold_ids("holder", 6000)
    trace = Trace(lab.folder / "trace", "delay_enter=1s:when=12+")
    daemon = lab.collectd(wrapper=trace.wrapper)
    wait_until(lambda: len(trace.calls(RECEIVE)) >= 12, "the dump to begin")

    assert daemon.stop() == 0

    assert trace.receives()[-1][0] == RES_CM_ID_GET
    assert len(trace.calls(RECEIVE)) < 26


def test_shutdown_leaves_a_read_that_hangs(lab):
    """As behind a driver that waits for dead firmware."""
    lab.hold_ids("holder", 1)
    trace = Trace(lab.folder / "trace", "delay_enter=3600s:when=2")
    daemon = lab.collectd(wrapper=[*trace.wrapper, "--daemonize"])
    daemon.expect_problem("did not stop in time")
    wait_until(lambda: len(trace.calls(RECEIVE)) == 2, "the read to hang")
    tracer = lab.adopt(tracer_of(daemon))

    daemon.process.terminate()

    wait_until(lambda: has_exited(daemon.process.pid), "collectd to exit")
    # It keeps the dead thread, and so the exit status.
    lab.kill(tracer)
    assert daemon.stop() == 0
    assert len(daemon.logged("did not stop in time")) == 1
