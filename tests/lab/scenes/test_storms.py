"""Tables that change faster than they can be read, and drivers that go."""
import json
import os
import resource
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.cmstat import PROGRAM, cmstat, cmstat_ids
from harness.lab import run
from harness.modules import unload, unload_with_users
from harness.trace import NLDEV, RES_QP_GET, Trace
from harness.wait import PATIENCE, wait_until

IB_CORE = Path("/sys/module/ib_core")
POOL = 300
RES_MR_GET = NLDEV + 13


def test_an_unloaded_driver_stays_unloaded(bare_lab):
    """No check can be made at the very instant of opening the socket, so a
    reader that is preempted just then may still lose. Without one, most do."""
    unload_with_users("ib_core")
    bare_lab.callback(unload_with_users, "ib_core")
    daemon = bare_lab.collectd(interval=0.05)
    loaded_again = 0
    for _ in range(6):
        run("modprobe", "ib_core")
        daemon.fresh_read()
        unload("ib_core")
        daemon.fresh_read()
        loaded_again += IB_CORE.exists()
    assert loaded_again <= 1


def pause_between_reads(daemon):
    def is_paused_without_netlink():
        daemon.signal(signal.SIGCONT)
        daemon.fresh_read()
        daemon.signal(signal.SIGSTOP)
        daemon.await_pause()
        descriptors = Path(f"/proc/{daemon.process.pid}/fd").iterdir()
        netlink = Path("/proc/net/netlink").read_text().splitlines()
        return {str(fd.readlink()) for fd in descriptors}.isdisjoint(
            f"socket:[{line.split()[-1]}]" for line in netlink)
    wait_until(is_paused_without_netlink, "a pause between reads")


@pytest.mark.long
def test_a_device_after_a_reload_is_a_new_one(bare_lab):
    lab = bare_lab

    def load(name, used_numbers):
        unload_with_users("ib_core")
        lab.add_device("again0", "192.0.2.1")
        lab.make_ids(name, "burst", used_numbers)
        lab.make_ids(name, "spaced", 500, 0)

    lab.callback(unload_with_users, "ib_core")
    lab.callback(lab.kill_all)
    load("before", 2000)
    daemon = lab.collectd()
    for _ in range(3):
        daemon.fresh_read()
        lab.hold_ids("before", 1)
    pause_between_reads(daemon)

    lab.kill_all()
    lab.remove_device("again0")
    load("after", 1)
    daemon.signal(signal.SIGCONT)
    created = daemon.fresh_read().value("device-again0", "connections-created")
    lab.hold_ids("after", 7)
    read = daemon.fresh_read()
    assert read.value("host") == read.value("process-after") == 507
    assert read.value("device-again0", "connections-created") == created + 7


def counts_by_command():
    lines = cmstat("--group-by", "process", "--noheadings").stdout.splitlines()
    counts = dict(line.split() for line in lines)
    return [int(counts.get(name, 0)) for name in ("steady", "pool")]


@pytest.mark.long
@pytest.mark.race
@pytest.mark.parametrize("steady, gap", [(600, 130), (2000, 0), (8000, 0)],
                         ids=["sparse", "dense", "by_gets"])
def test_a_pool_that_is_replaced_at_full_speed_keeps_its_size(lab, steady,
                                                              gap):
    lab.make_ids("steady", "spaced", steady, gap)
    lab.make_ids("pool", "pool", POOL, 0, port=3000)

    counts = [counts_by_command() for _ in range(3)]
    daemon = lab.collectd()
    for _ in range(10):
        read = daemon.next_read()
        counts.append([read.value("process-steady"),
                       read.value("process-pool")])
    assert counts == [[steady, pytest.approx(POOL, rel=0.05)]] * len(counts)


def stopped_cmstat(lab, flag, request_type, replies=0):
    """Gives one that is stopped after so many replies to such requests."""
    command = [PROGRAM, "--json", flag]
    rehearsal = Trace(lab.folder / "rehearsal")
    run(*rehearsal.wrapper, *command)
    number = [kind for kind, _ in rehearsal.receives()].index(request_type)

    trace = Trace(lab.folder / "trace", f"signal=STOP:when={number + replies}")
    process = lab.start(*trace.wrapper, *command, stdout=subprocess.PIPE,
                        start_new_session=True)
    wait_until(lambda: "stopped by SIGSTOP" in trace.path.read_text(),
               "rdma-cmstat to be stopped")
    return process


def resumed(process):
    os.killpg(process.pid, signal.SIGCONT)
    return json.loads(process.communicate(timeout=PATIENCE)[0])


def test_churn_parts_no_id_from_its_qp(lab):
    lab.actor("server", "serve", 7000)
    lab.actor("steady", "connect", 7000, 5)
    lab.hoard("hoard", 3, 0)
    leavers = [lab.actor("old-server", "serve", 7001),
               lab.actor("old-client", "connect", 7001, 20)]
    process = stopped_cmstat(lab, "--qp", RES_QP_GET)
    lab.kill(*leavers)
    lab.actor("newcomer", "connect", 7000, 20)
    rows = resumed(process)["ids"]

    assert Counter(row["qp_state"] for row in rows
                   if row["state"] == "connect") == {"rts": 10, "unknown": 40}
    assert Counter(row["process"] or row["module"] for row in rows
                   if row["id"] is None) == {"hoard": 3, "ib_core": 1}


@pytest.mark.every_kernel
def test_a_jobs_regions_are_exact_when_older_ones_go_in_mid_dump(lab):
    leaver = lab.hoard("leaver", 5, 300)
    lab.hoard("job", 50, 2000)
    process = stopped_cmstat(lab, "--verbs", RES_MR_GET, replies=1)
    lab.kill(leaver)

    [job] = [owner for owner in resumed(process)["owners"]
             if owner["process"] == "job"]
    assert (job["qps"], job["mrs"], job["mr_bytes"]) == (50, 2000, 2000 * 4096)


def test_a_modules_qps_are_its_own_and_not_rdma_cms(lab):
    lab.shell("start_nvmeof", undo="stop_nvmeof")
    connected = Counter(row["module"] for row in cmstat_ids()
                        if row["state"] == "connect")
    owners = json.loads(cmstat("--verbs", "--json").stdout)["owners"]

    assert connected["nvme_rdma"] > 1
    assert {owner["module"]: owner["qps"] for owner in owners
            if owner["qps"]} == {**connected, "ib_core": 1}


def test_too_few_descriptors_are_a_failure_that_says_so(lab):
    lab.hold_ids("holder", 3)

    def list_with(descriptors):
        return subprocess.run(
            [PROGRAM, "--json"], capture_output=True, text=True,
            timeout=PATIENCE, preexec_fn=lambda: resource.setrlimit(
                resource.RLIMIT_NOFILE, (descriptors, descriptors)))

    results = [list_with(descriptors) for descriptors in range(4, 12)]
    for result in results:
        if result.returncode:
            assert "Too many open files" in result.stderr
        else:
            assert [row["process"] for row in json.loads(result.stdout)["ids"]
                    ] == ["holder"] * 3
    assert results[0].returncode and not results[-1].returncode
