"""Outages in which the count of connected IDs looks fine."""
import signal

import pytest

from harness.iproute2 import kernel_ids
from harness.lab import run
from harness.trace import ATTR_RES_LQPN, RES_CM_ID_GET, RES_QP_GET, Trace

STUCK = "objects-stuck"
PEERS = "objects-peers"


def created(read, device="rxe0"):
    return read.value(f"device-{device}", "connections-created")


def rules_option(lab, service, process):
    path = lab.write(
        "rules", f"rules: [{{service: {service}, process: {process}}}]")
    return f'RulesFile "{path}"'


def test_leaked_ids_become_stuck_and_clear(lab):
    lab.hold_ids("at-rest", 1)
    lab.hold_ids("at-rest", 2, "-p udp -s resolved")
    lab.hold_ids("at-rest", 3, "-p udp -s routed")
    lab.hold_state("connect", 7000, "-n at-rest")
    leaks = [lab.hold_ids("leaky", 2, "-s resolved"),
             lab.hold_ids("leaky", 3, "-s routed")]
    daemon = lab.collectd("StuckAfter 1.5",
                          rules_option(lab, "replication", "leaky"))
    first = daemon.next_read()
    assert first.value("host", STUCK) == 0

    read = daemon.read_until(lambda r: r.value("host", STUCK))
    assert read.time - first.began >= 1.5
    for subject in ("host", "process-leaky", "service-replication"):
        assert read.value(subject, STUCK) == 5

    lab.kill(*leaks)
    read = daemon.fresh_read()
    for subject in ("host", "process-leaky", "service-replication"):
        assert read.value(subject, STUCK) == 0


def test_a_reconnect_storm_shows_while_the_count_is_flat(lab):
    def counters(read):
        return [read.value("service-storm", name) for name in (
            "objects-total", "connections-opened", "connections-closed")]

    pid = lab.hold_ids("client", 20)
    daemon = lab.collectd(rules_option(lab, "storm", "client"))
    _, opened, closed = counters(daemon.next_read())

    for replaced in (20, 40):
        lab.kill(pid)
        pid = lab.hold_ids("client", 20)
        assert counters(daemon.fresh_read()) == [
            20, opened + replaced, closed + replaced]


@pytest.mark.every_kernel
def test_ids_that_live_between_two_reads_are_counted(lab):
    lab.hold_ids("old", 50)
    daemon = lab.collectd()
    assert created(daemon.next_read()) == 0
    lab.hold_ids("first", 1)
    before = daemon.fresh_read()
    assert created(before) <= 1

    daemon.signal(signal.SIGSTOP)
    lab.kill(lab.hold_ids("fleeting", 3000))
    lab.hold_ids("later", 1)
    daemon.signal(signal.SIGCONT)

    read = daemon.fresh_read()
    assert created(read) == created(before) + 3001
    assert "process-fleeting" not in read


def test_a_device_added_again_makes_no_spike(lab):
    lab.add_device("rxe1", "198.51.100.1")
    daemon = lab.collectd()
    pids = []
    for count in (1, 100):
        daemon.fresh_read()
        pids.append(lab.hold_ids("holder", count, address="198.51.100.1"))
    before = created(daemon.fresh_read(), "rxe1")
    assert before in (100, 101)

    lab.kill(*pids)
    lab.remove_device("rxe1")
    lab.add_device("rxe1", "198.51.100.1")
    lab.hold_ids("holder", 5, address="198.51.100.1")

    read = daemon.fresh_read()
    assert read.value("port-rxe1-1") == 5
    assert before <= created(read, "rxe1") <= before + 5


@pytest.mark.every_kernel
def test_connects_that_hang_or_are_rejected_become_stuck(lab):
    lab.hold_state("connect", 7000, "-n healthy")
    lab.hold_state("request", 7000, "-n hanging", "192.0.2.77")
    lab.hold_state("request", 7001, "-n rejected")
    plain = lab.collectd("StuckAfter 1")
    daemon = lab.collectd("StuckAfter 1\nReportQueuePairs true")
    first = daemon.next_read()
    assert first.value("host", STUCK) == 0

    read = daemon.read_until(lambda r: r.value("host", STUCK) == 2
                             and "err" in r.qp_states("host"))

    assert read.states("host") == {"listen": 1, "connect": 4}
    assert read.qp_states("process-healthy") == {"rts": 2}
    assert read.qp_states("process-hanging") == {"init": 1}
    assert read.qp_states("process-rejected") == {"err": 1}
    assert not read.value("process-healthy", STUCK)
    assert plain.fresh_read().value("host", STUCK) == 0


def test_one_lost_peer_shows(lab):
    targets = {}
    for number in (11, 12, 13):
        lab.add_address(f"192.0.2.{number}")
        targets[number] = lab.hold_state("connect", 7000,
                                         address=f"192.0.2.{number}")
    daemon = lab.collectd("MaxPeers 4")
    capped = lab.collectd("MaxPeers 1")
    read = daemon.next_read()
    # The targets are in this guest too, and their peer is its first address.
    assert read.value("host", PEERS) == 4
    assert read.totals("peer") == {
        "192_0_2_1": 3, "192_0_2_11": 1, "192_0_2_12": 1, "192_0_2_13": 1}
    assert capped.next_read().totals("peer") == {"192_0_2_1": 3, "other": 3}

    lab.kill(targets[12])

    read = daemon.fresh_read()
    assert read.value("host", PEERS) == 3
    assert read.totals("peer") == {
        "192_0_2_1": 2, "192_0_2_11": 1, "192_0_2_12": 0, "192_0_2_13": 1}


@pytest.mark.long
def test_a_leak_of_queue_pairs_without_ids_shows(lab):
    daemon = lab.collectd()
    before = daemon.next_read().value("device-rxe0", "objects-res-qp")

    lab.adopt(int(run("holdqps", "rxe0", "20000")))

    read = daemon.fresh_read()
    assert read.value("device-rxe0", "objects-res-qp") == before + 20000
    assert read.value("host") == 0


@pytest.mark.every_kernel
@pytest.mark.parametrize("version", ["v2", "v1"])
def test_jobs_are_told_apart_by_cgroup(lab, version):
    hierarchy = "/sys/fs/cgroup"
    if version == "v1":
        hierarchy = lab.folder
        run("mount", "-t", "cgroup", "-o", "freezer", "cgroup", hierarchy)
    for job, count in (("job_41", 1), ("job_42", 2), ("job_43", 4)):
        lab.move_to_cgroup(lab.hold_ids("python", count),
                           f"slurm/uid_0/{job}/step_0", hierarchy)
    lab.hold_ids("python", 8)

    read = lab.collectd('CgroupName "/(job_[0-9]+)"\nMaxProcesses 2'
                        ).next_read()

    assert read.totals("process") == {"python": 15}
    assert read.totals("cgroup") == {"job_43": 4, "job_42": 2, "other": 1}


def test_a_systemd_unit_names_a_subject_once_the_process_is_in_it(lab):
    pid = lab.hold_ids("python", 2)
    daemon = lab.collectd('CgroupName "/([^/]+)[.]service$"')
    assert daemon.next_read().totals("cgroup") == {}

    lab.move_to_cgroup(pid, "system.slice/trainer.service")

    daemon.read_until(lambda r: r.totals("cgroup") == {"trainer": 2})


def traced_reads(lab, options):
    """With QPs both of IDs and of none."""
    lab.hold_state("connect", 7000)
    lab.adopt(int(run("holdqps", "rxe0", "10")))
    trace = Trace(lab.folder / "trace")
    daemon = lab.collectd(options, wrapper=trace.wrapper)
    for _ in range(3):
        assert daemon.next_read().value("host") == 3
    daemon.stop()
    return trace


def test_by_default_no_qp_is_asked_for_and_no_program_is_run(lab):
    trace = traced_reads(lab, "")
    types = {request.type for request in trace.requests()}
    assert RES_CM_ID_GET in types
    assert RES_QP_GET not in types
    assert len(trace.calls("execve")) == 1  # collectd itself


def test_only_the_qps_of_ids_are_asked_for(lab):
    trace = traced_reads(lab, "ReportQueuePairs true")
    requests = [r for r in trace.requests() if r.type == RES_QP_GET]
    assert not any(request.is_dump for request in requests)
    assert {request.attributes[ATTR_RES_LQPN] for request in requests} == {
        row["lqpn"] for row in kernel_ids() if "lqpn" in row}
