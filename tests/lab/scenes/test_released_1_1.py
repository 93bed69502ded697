"""What was written against release 1.1 keeps working. More may be sent."""
import json
import re
import shutil
import signal
from pathlib import Path

from harness.cmstat import cmstat
from harness.events import follow
from harness.lab import STATE, shell
from harness.wait import wait_until

RELEASED = Path(__file__).parents[1] / "released/1.1"
RULES = ["--rules", RELEASED / "rules.yaml"]
OPTIONS = {"MaxPeers": 5, "ReportVerbs": "true", "ReportEvents": "true",
           "ReportQueuePairs": "true", "ProblemAfter": 1}
# The clock, or the order of the tests, chooses these.
UNSTEADY = re.compile(r"seconds|duration|time|res-|resources|created")
OUTPUT = Path("/mnt/released")
# In 1.1 a session that was down lost its port, and so the rule that selects by
# device; and a probe was OK while the watcher had a problem open.
CORRECTED = {"problem 0 link": "rxe0/1", "problem 0 service": "disks",
             "down 0 service": "disks", "exit --health": 1}


def saved(name, *arguments, status=0):
    text = cmstat("--json", *RULES, *arguments, status=status).stdout
    (OUTPUT / f"{name}.json").write_text(text)
    return json.loads(text)


def fields(name, rows, chosen=()):
    """Of the fields that are `chosen` afresh in each run, only the type."""
    return {f"{name} {index} {key}":
            type(value).__name__ if key in chosen else value
            for index, row in enumerate(rows) for key, value in row.items()}


def series(daemon):
    return {f"series {subject}/{name}": "any" if UNSTEADY.search(name) else
            number for subject, values in daemon.fresh_read().items()
            for name, number in values.items()}


def metrics():
    settings = [f"--set={name}={value}" for name, value in OPTIONS.items()]
    lines = cmstat("--metrics", *RULES, *settings).stdout.splitlines()
    pairs = [line.rsplit(" ", 1) for line in lines if "# HELP" not in line]
    return {f"metric {name}":
            "any" if UNSTEADY.search(name) and name[0] != "#" else value
            for name, value in pairs}


def event(lab):
    follower = follow(lab, "--json", *RULES)
    lab.knock("client", 7002, 1)
    row = json.loads(follower.stdout.readline())
    follower.send_signal(signal.SIGTERM)
    return fields("event", [row], ("time", "seconds", "id", "pid", "qpn",
                                   "local_port"))


def outage(daemon):
    shell("stop_nvmeof_target")
    daemon.read_until(
        lambda read: read.problems() == {"session_down": 1, "unmet": 2})
    answer = saved("health", "--health", status=2)
    seen = fields("problem", answer["problems"], ["message"])
    seen |= fields("down", saved("sessions", "--sessions")["sessions"],
                   ["ids"])
    saved("report", "--report")
    shutil.copytree(STATE, OUTPUT / "state", dirs_exist_ok=True)
    seen["status"] = answer["status"]
    shell("resume_nvmeof_target")
    wait_until(lambda: len(daemon.notifications()) >= 5, "the OKAYs")
    return seen | {
        f"notification {n.severity} {n.plugin}-{n.plugin_instance}/{n.type}-"
        f"{n.type_instance}": True for n in daemon.notifications()}


def exit_codes():
    calls = ["--health", "--health --frobnicate", "--health --rules /missing",
             "--sessions --service none", "--metrics --rules /missing",
             "--sessions --pid 1", "--pi 1", "--metrics --t /dev/null",
             f"--check {RELEASED}/rules.yaml"]
    return {"exit " + call.replace(str(RELEASED), ""):
            cmstat(*call.split(), status=None).returncode for call in calls}


def test_all_that_it_gave_is_given_still(lab):
    OUTPUT.mkdir(exist_ok=True)
    lab.shell("start_nvmeof --reconnect-delay=1", undo="stop_nvmeof")
    lab.actor("stored", "serve", 7000)
    lab.move_to_cgroup(lab.actor("job", "connect", 7000, 2), "job_7")
    daemon = lab.collectd(
        f'Notify true\nRulesFile "{RULES[1]}"\n'
        + "\n".join(f"{name} {value}" for name, value in OPTIONS.items()),
        interval=0.5)
    daemon.expect_problem("rules.yaml")
    daemon.read_until(lambda read: read.problems())

    saved("listing")
    seen = series(daemon) | metrics() | exit_codes()
    seen |= fields("up", saved("sessions", "--sessions")["sessions"])
    seen |= event(lab) | outage(daemon)

    (OUTPUT / "observed.json").write_text(json.dumps(seen, indent=0))
    released = json.loads((RELEASED / "observed.json").read_text())
    assert len(released) > 400
    assert [(name, value, seen.get(name, "absent"))
            for name, value in (released | CORRECTED).items()
            if seen.get(name, "absent") != value] == []
