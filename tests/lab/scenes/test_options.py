"""What each option does. Those for hidden faults are in test_hidden_faults."""
from pathlib import Path

import pytest

from harness.iproute2 import rdma
from harness.lab import shell
from harness.trace import ATTR_DEV_INDEX, Trace

PINNED = {"objects-total": 0, "current_connections-connect": 0,
          "current_connections-listen": 0, "objects-up": 0}


def naming(service, process):
    return f"rules: [{{service: {service}, process: '{process}'}}]\n"


def kinds(read):
    return {subject.split("-")[0] for subject in read}


def test_rules_files_apply_in_order_and_replace_the_default(lab):
    default = Path("/etc/collectd/rdma_cm.yaml")
    first = lab.write("first", naming("first", "ab"))
    second = lab.write("second", naming("second", "a*"))
    lab.hold_ids("ab", 1)
    lab.hold_ids("ac", 2)
    lab.hold_ids("b", 4)
    plain = lab.collectd()
    assert plain.next_read().totals("service") == {"other": 7}

    default.write_text(naming("default", "*"))
    lab.callback(default.unlink)
    named = lab.collectd(f'RulesFile "{first}"', f'RulesFile "{second}"')

    assert plain.fresh_read().value("service-default") == 7
    assert named.next_read().totals("service") == {
        "first": 1, "second": 2, "other": 4}


def test_builtin_rules_come_last_and_can_be_turned_off(lab):
    shell("start_nvmeof")
    lab.callback(shell, "stop_nvmeof")
    rules = lab.write("rules", "rules: [{service: mine, module: nvme-rdma}]")

    both = lab.collectd(f'RulesFile "{rules}"')
    mine = lab.collectd(f'RulesFile "{rules}"\nBuiltinRules false')

    assert both.next_read().totals("service") == {
        "mine": 3, "nvmeof-target": 4}
    assert mine.next_read().totals("service") == {"mine": 3, "other": 4}


def test_always_report_pins_services(lab):
    read = lab.collectd('AlwaysReport "nfs-server" "rds"',
                        'AlwaysReport "lustre"').next_read()
    assert read.totals("service").keys() == {"nfs-server", "rds", "lustre"}
    assert read["service-rds"] == PINNED


def test_device_selects_and_one_left_out_is_never_queried(lab):
    lab.add_device("rxe10", "198.51.100.1")
    lab.add_device("other", "203.0.113.1")
    lab.hold_ids("holder", 1)
    lab.hold_ids("holder", 2, address="198.51.100.1")
    lab.hold_ids("holder", 4, address="203.0.113.1")

    for options, ports in {
        'Device "rxe10"': {"rxe10-1": 2},
        'Device "rxe1"': {},
        'Device "/^rxe/"': {"rxe0-1": 1, "rxe10-1": 2},
        'Device "rxe0"\nDevice "other"\nIgnoreSelected true': {"rxe10-1": 2},
    }.items():
        daemon = lab.collectd(options)
        read = daemon.next_read()
        daemon.stop()
        assert read.totals("port") == ports, options
        assert read.value("host") == sum(ports.values())
        assert read.value("host", "objects-devices") == len(ports)

    trace = Trace(lab.folder / "trace")
    lab.collectd('Device "other"', wrapper=trace.wrapper).next_read()
    asked = {r.attributes.get(ATTR_DEV_INDEX) for r in trace.requests()}
    assert asked - {None} == {rdma("dev", "show", "other")[0]["ifindex"]}


@pytest.mark.parametrize("options, expected", [
    ("", {"port", "process"}),
    ("ReportPorts false", {"process"}),
    ("ReportOwners false", {"port"}),
])
def test_ports_and_owners_can_be_left_out(lab, options, expected):
    lab.hold_state("connect", 7000)
    read = lab.collectd(options).next_read()
    assert kinds(read) == {"host", "device", "service"} | expected
    assert read.qp_states("host") == {}
    assert read.value("host") == 3


def test_max_processes_keeps_places_steady_and_frees_them(lab):
    def places(read):
        """A process that starts during a read is unknown in that one."""
        totals = read.totals("process")
        assert totals.pop("unknown", 0) == 0
        return totals

    small = lab.hold_ids("small", 1)
    lab.hold_ids("medium", 2)
    daemon = lab.collectd("MaxProcesses 2")
    assert places(daemon.next_read()) == {"small": 1, "medium": 2}

    lab.hold_ids("large", 4)
    lab.hold_ids("huge", 8)
    assert places(daemon.fresh_read()) == {
        "small": 1, "medium": 2, "other": 12}

    lab.kill(small)
    daemon.read_until(lambda r: r.value("process-small") == 0)
    assert places(daemon.next_read()) == {"huge": 8, "medium": 2, "other": 4}


def test_forget_after_ends_an_owner_but_not_a_service(lab):
    rules = lab.write("rules", naming("kept", "passing"))
    pid = lab.hold_ids("passing", 1)
    daemon = lab.collectd(f'ForgetAfter 2\nRulesFile "{rules}"')
    last_seen = daemon.next_read()

    lab.kill(pid)
    totals = []
    while "process-passing" in daemon.next_read():
        totals.append(daemon.read.value("process-passing"))
        assert len(totals) < 100

    assert totals[-1] == 0
    assert daemon.read.time - last_seen.began >= 2
    assert daemon.read.value("service-kept") == 0
