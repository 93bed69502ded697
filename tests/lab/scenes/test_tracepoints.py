"""Events from the plain tracepoints, where the BPF tracer cannot be had."""
import os
import signal
from pathlib import Path

import pytest

from harness.collectd import Collectd
from harness.events import (WITHOUT_LIBBPF, assert_only_tracing_fails,
                            outcomes, settled_read, start_tracing)
from harness.lab import ADDRESS, PROGRAMS, run, shell
from harness.wait import wait_until

TRACING = Path("/sys/kernel/tracing")
OURS = "instances/collectd-rdma-cm.*"
# Linux 5.10 has no BTF for modules. Later ones need another reason.
NO_TRACER = () if os.environ.get("LAB_KERNEL") == "5.10" else WITHOUT_LIBBPF

pytestmark = pytest.mark.kernels("5.10", "6.12")


@pytest.fixture
def tracefs(lab):
    lab.shell(f"mount -t tracefs none {TRACING}", undo=f"umount {TRACING}")


@pytest.mark.every_kernel
def test_each_attempt_counts_once_and_other_tracing_goes_on(lab, tracefs):
    def theirs():
        return [(TRACING / name).read_text() for name in (
            "tracing_on", "trace_clock", "events/rdma_cma/enable", "trace")]

    before = theirs()
    daemon = start_tracing(lab, wrapper=NO_TRACER)
    lab.actor("yes", "serve", 7000)
    lab.actor("no", "reject", 7001)

    assert lab.knock("client", 7000, 20) == (20, 0)
    assert lab.knock("client", 7001, 30) == (0, 30)
    assert lab.knock("client", 7002, 7) == (0, 7)
    read = settled_read(daemon, ids=2)
    assert outcomes(read, "host") == {
        "established": 40, "rejected": 30, "declined": 30, "no_listener": 7}
    assert read.value("host", "errors-events") == 0
    assert theirs() == before
    assert len(list(TRACING.glob(OURS))) == 1

    daemon.stop()
    assert list(TRACING.glob(OURS)) == []


def test_nvmes_retries_count_under_its_service(lab, tracefs):
    daemon = start_tracing(lab, wrapper=NO_TRACER)
    lab.shell("start_nvmeof --reconnect-delay=1", undo="stop_nvmeof")
    read = daemon.fresh_read()
    assert outcomes(read, "service-nvmeof-host") == {"established": 3}
    assert outcomes(read, "service-nvmeof-target") == {"established": 3}

    shell("stop_nvmeof_target")
    read = daemon.read_until(lambda read: outcomes(read, "host").get(
        "no_listener", 0) >= 3)
    assert (outcomes(read, "service-nvmeof-host")["no_listener"]
            == outcomes(read, "host")["no_listener"])


def test_an_owner_that_is_gone_is_unknown_and_losses_are_counted(lab, tracefs):
    rules = lab.write("rules", "rules: [{service: known, process: '*'}]")
    daemon = start_tracing(lab, f'RulesFile "{rules}"', wrapper=NO_TRACER)
    daemon.expect_problem("lost")

    daemon.signal(signal.SIGSTOP)
    run("dial", "gone", "refused", ADDRESS, 7002, 3)
    daemon.signal(signal.SIGCONT)
    read = daemon.fresh_read()
    assert outcomes(read, "service-other") == {"no_listener": 3}

    [instance] = TRACING.glob(OURS)
    daemon.signal(signal.SIGSTOP)
    (instance / "buffer_size_kb").write_text("8")
    run("dial", "flood", "refused", ADDRESS, 7002, 100)
    daemon.signal(signal.SIGCONT)
    read = daemon.fresh_read()
    lost = read.value("host", "errors-events")
    assert 103 - lost <= outcomes(read, "host")["no_listener"] < 103

    lab.knock("client", 7002, 3)
    later = daemon.fresh_read()
    assert (outcomes(later, "host")["no_listener"]
            == outcomes(read, "host")["no_listener"] + 3)


def test_what_kill_9_leaves_is_stopped_and_then_removed(lab, tracefs):
    daemon = Collectd(lab.folder, PROGRAMS, "ReportEvents true",
                      wrapper=NO_TRACER)
    lab.adopt(daemon.process.pid)
    daemon.next_read()
    lab.kill(daemon.process.pid)
    [left] = TRACING.glob(OURS)
    wait_until(lambda: (left / "tracing_on").read_text() == "0\n", "its stop")

    start_tracing(lab, wrapper=NO_TRACER)
    assert not left.exists()


@pytest.mark.long
@pytest.mark.kernels("5.10")
def test_without_tracefs_it_says_what_is_missing(lab):
    daemon = lab.collectd("ReportEvents true")
    assert_only_tracing_fails(lab, daemon, "no BTF", "tracefs is not mounted")
