"""Programs that use verbs and no CM ID. Not on 5.10, which may lack the fix
that makes these reads safe."""
import json
import os
import signal

import pytest

from harness.cmstat import cmstat, cmstat_table
from harness.lab import run

VERBS = "objects-verbs"


def verbs_owners(*arguments):
    listing = json.loads(cmstat("--verbs", "--json", *arguments).stdout)
    return {owner["module"] or owner["process"]: owner
            for owner in listing["owners"]}


@pytest.mark.kernels("6.12", "newest")
def test_a_job_without_an_id_is_named(lab):
    rules = lab.write("rules.yaml",
                      'rules: [{service: batch, cgroup: "*/job_*"}]')
    daemon = lab.collectd(f'ReportVerbs true\nRulesFile "{rules}"\n'
                          'CgroupName "/(job_[0-9]+)"')
    idle = daemon.next_read().value("host", VERBS)
    pid = lab.hoard("trainer", 50, 200, 8192)
    lab.move_to_cgroup(pid, "slurm/job_7")

    read = daemon.fresh_read()
    job = verbs_owners("--rules", rules)["trainer"]

    subjects = ["process-trainer", "cgroup-job_7", "service-batch"]
    assert [read.value(subject, VERBS) for subject in subjects] == [250] * 3
    assert read.value("host", VERBS) == idle + 250
    assert read.value("host") == 0
    assert job.items() >= dict(
        pid=pid, cgroup="/slurm/job_7", service="batch", pds=1, qps=50,
        mrs=200, mr_bytes=200 * 8192).items()
    [row] = cmstat_table("--verbs", "--noheadings", "--process", "trainer")
    assert "trainer" in row[0] and row[-4:-1] == ["1", "50", "200"]

    lab.kill(pid)
    read = daemon.fresh_read()
    assert [read.value(subject, VERBS) for subject in subjects] == [0] * 3


def test_by_default_it_shows_only_in_the_devices_totals(lab):
    lab.hoard("trainer", 50, 200)

    read = lab.collectd().next_read()

    assert read.value("device-rxe0", "objects-res-mr") == 200
    assert "process-trainer" not in read
    assert read.value("host", VERBS) is None


def test_a_steady_owner_is_exact_while_earlier_domains_go(lab):
    """A plain dump skips a row for each that goes from before its place."""
    churner = lab.adopt(int(run("holdpds", "churner", 1000)))
    lab.adopt(int(run("holdpds", "steady", 600)))
    daemon = lab.collectd("ReportVerbs true", interval=0.05)
    daemon.next_read()

    os.kill(churner, signal.SIGUSR1)
    listings = [verbs_owners()["steady"] for _ in range(3)]
    reads = daemon.reads_until_now() + [daemon.next_read() for _ in range(10)]

    assert {read.value("process-steady", VERBS) for read in reads} == {600}
    assert {(row["pds"], row["mrs"]) for row in listings} == {(600, 600)}
    assert all(read.value("process-churner", VERBS) > 0 for read in reads)
