"""What was written against release 1.0 keeps working. More may be sent."""
import json
import re
import shutil
import types
from pathlib import Path

import pytest

from harness.cmstat import cmstat, cmstat_ids
from harness.collectd import Collectd
from harness.iproute2 import kernel_totals
from harness.lab import PROGRAMS, Lab, shell
from harness.wait import wait_until

RELEASED = Path(__file__).parents[1] / "released/1.0"
ALERTS = [RELEASED / "thresholds.conf", *sorted(RELEASED.glob("recipe-*"))]
ADDRESS = "10.20.0.1"
FLAGS = """json output noheadings summary watch qp explain rules check help
version service state pid id port module process cgroup device port-space role
local-port remote-port local-address remote-address no-builtin-rules
""".split()


@pytest.fixture(scope="module")
def scene(rxe0):
    """On a device that the example options select, with the example rules."""
    with Lab() as lab:
        rules = Path("/etc/collectd/rdma_cm.yaml")
        shutil.copy(RELEASED / "example-rules.yaml", rules)
        lab.callback(rules.unlink)
        lab.add_device("mlx5_0", ADDRESS)
        lab.shell(f"RDMA_ADDR={ADDRESS} start_nvmeof --reconnect-delay=1",
                  undo="stop_nvmeof")
        server = lab.actor("reactor_0", "serve", 4421, address=ADDRESS)
        lab.move_to_cgroup(
            lab.actor("python3", "connect", 4421, 2, address=ADDRESS), "job_7")
        lab.hold_ids("feed", 2, "-p udp -P 8000", ADDRESS)
        lab.hold_state("listen", 7000, "-n wildcard", "0.0.0.0")
        leak = lab.hold_ids("leaky", 1, "-s routed -P 9000", ADDRESS)
        yield types.SimpleNamespace(lab=lab, server=server, leak=leak)


@pytest.fixture
def daemon(scene, tmp_path):
    """With every option of the example file, and every alert."""
    options = tmp_path / "options.conf"
    options.write_text(re.sub(r"(?m)^#(?=<|  |$)", "",
                              (RELEASED / "rdma_cm.conf").read_text()))
    daemon = Collectd(tmp_path, PROGRAMS,
                      "MaxPeers 5\nReportQueuePairs true\nStuckAfter 0.1",
                      includes=[options, *ALERTS], interval=0.5)
    yield daemon
    daemon.finish()


def test_every_series_has_its_value(daemon):
    read = daemon.read_until_value("host", "objects-stuck", 1)

    expected = {}
    for line in (RELEASED / "series").read_text().splitlines():
        series, number = line.split()
        expected[tuple(series.split("/"))] = float(number)
    totals = kernel_totals("mlx5_0")
    for kind in ("pd", "cq", "qp", "cm_id", "mr", "ctx", "srq"):
        expected["device-mlx5_0", f"objects-res-{kind}"] = totals[kind]
    assert {series: read.value(*series) for series in expected} == expected
    assert read.value("host", "duration-read") > 0
    assert "port-rxe0-1" not in read


def test_the_default_table_is_the_same(scene):
    def words(table):
        """Without what the kernel chooses: pids and clients' ports."""
        table = re.sub(r"\(\d+\)", "(PID)", table)
        table = re.sub(r":\d{5}\b", ":PORT", table)
        heading, *rows = map(str.split, table.splitlines())
        return heading, sorted(rows)

    result = cmstat()

    assert words(result.stdout) == words((RELEASED / "table").read_text())
    order = [(link, int(local.rpartition(":")[2])) for link, _, local, *_
             in map(str.split, result.stdout.splitlines()[1:])]
    assert order == sorted(order)
    assert result.stderr == ""


def test_the_json_fields_are_the_same(scene):
    call = ["--process", "reactor_0", "--state", "connect"]
    expected = {
        "device": "mlx5_0", "port": 1, "state": "connect", "port_space": "tcp",
        "role": "server", "service": "spdk-target", "module": None,
        "pid": scene.server, "process": "reactor_0", "local_address": ADDRESS,
        "local_port": 4421, "remote_address": ADDRESS, "qp_type": "RC",
        "transport": "RoCE", "netdev": "lab1"}
    for flags, more in (([], {}), (["--qp"], {"qp_state": "rts"}),
                        (["--explain"],
                         {"rule": "/etc/collectd/rdma_cm.yaml:11"})):
        row, _ = cmstat_ids(*call, *flags)
        assert row.items() >= (expected | more).items()
        assert {type(row[key]) for key in ("id", "qpn", "remote_port")} == {
            int}

    row, *_ = cmstat_ids("--service", "nvmeof-host")
    assert (row["module"], row["pid"], row["process"]) == (
        "nvme_rdma", None, None)
    [row] = json.loads(cmstat("--json", "--summary", *call).stdout)["summary"]
    assert row.items() >= {
        "service": "spdk-target", "state": "connect", "count": 2}.items()


def test_the_flags_and_exit_codes_are_the_same(scene):
    broken = scene.lab.write("broken", "rules: [{service: a, role: sever}]")
    assert set(re.findall(r"--([a-z-]+)", cmstat("--help").stdout)) >= set(
        FLAGS)
    assert cmstat("-n", "--pid", 1, status=0).stdout == ""
    cmstat("--check", RELEASED / "example-rules.yaml", status=0)
    cmstat("--check", broken, status=1)
    cmstat("--rules", broken, status=1)
    cmstat("--frobnicate", status=2)


def test_every_threshold_and_recipe_fires_and_clears(scene, daemon):
    """It ends the scene's leak, and so comes last."""
    def await_alerts(severity, *series):
        def latest():
            daemon.next_read()
            return {f"{n.plugin_instance}/{n.type}-{n.type_instance}":
                    n.severity for n in daemon.notifications()}
        wait_until(lambda: latest().items() >= dict.fromkeys(
            series, severity).items(), f"{severity} for {series}")

    lab = scene.lab
    await_alerts("WARNING", "host/objects-stuck")
    lab.kill(scene.leak)
    await_alerts("OKAY", "host/objects-stuck")

    rules = Path("/etc/collectd/rdma_cm.yaml")
    daemon.expect_problem(str(rules))
    rules.write_text("rules: 3")
    await_alerts("WARNING", "host/errors-rules")
    shutil.copy(RELEASED / "example-rules.yaml", rules)
    await_alerts("OKAY", "host/errors-rules")

    outage = ("service-nvmeof-target/current_connections-listen",
              "service-nvmeof-host/current_connections-connect")
    shell("stop_nvmeof_target")
    await_alerts("FAILURE", *outage)
    shell("resume_nvmeof_target")
    await_alerts("OKAY", *outage)

    storm = lab.make_ids("storm", "pool", 50, 5000, address=ADDRESS)
    await_alerts("WARNING", "host/connections-closed")
    lab.kill(storm)
    await_alerts("OKAY", "host/connections-closed")

    leak = lab.make_ids("leak", "spaced", 10001, 0, address=ADDRESS)
    await_alerts("WARNING", "host/objects-total")
    lab.kill(leak)
    await_alerts("OKAY", "host/objects-total")
