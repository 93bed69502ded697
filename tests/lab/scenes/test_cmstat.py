"""rdma-cmstat on scenes of their own."""
import datetime
import json
import subprocess

import pytest

from harness.cmstat import PROGRAM, cmstat, cmstat_ids, cmstat_table
from harness.lab import run
from harness.wait import wait_until


def test_no_ids_is_a_success(lab):
    assert cmstat().stderr == ""
    assert cmstat_ids() == []


@pytest.mark.parametrize("call, hint", [
    ("--service nfs-sever", 'did you mean "nfs-server"?'),
    ("--service nfs-server --no-builtin-rules", "no rule names"),
    ("--device mlx*", "rdma link"),
    ("--service rds,zzz", "--summary lists"),
    ("--device rxe0/2", "rdma link"),
    ("--process /^py/", 'write "py*"'),
    ("--port 4420", "--local-port"),
])
def test_a_filter_that_nothing_could_pass_gets_a_hint(lab, call, hint):
    result = cmstat(*call.split())
    assert hint in result.stderr and result.stderr.count("\n") == 1


def test_watch_repeats_and_shows_time_in_state(lab):
    def ages():
        """Those of the last whole listing."""
        listings = path.read_text().split("\n\n")
        rows = listings[-2].splitlines() if len(listings) > 1 else []
        return {name: int(age) for name, age in map(str.split, rows)}

    path = lab.folder / "listings"
    lab.hold_ids("old", 1)
    with path.open("w") as output:
        lab.start(PROGRAM, "--watch", "0.2", "-n", "-o", "process,age",
                  stdout=output)
    wait_until(lambda: ages().get("old", 0) >= 2, "the age to rise")

    lab.hold_ids("new", 1)

    wait_until(lambda: "new" in ages(), "the new ID to be listed")
    assert ages()["new"] < ages()["old"]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_hostile_names_reach_neither_terminal_nor_json(lab, locale,
                                                       monkeypatch):
    monkeypatch.setenv("LC_ALL", locale)
    device, process = 'a "b"\\\x1b[2J\n', '\x1b]0;é"\\\x07\r\n\t'
    lab.add_device("rxe1", "198.51.100.1")
    lab.rename_device("rxe1", device)
    lab.hold_ids(process, 1, address="198.51.100.1")
    # Invalid UTF-8, DEL, and the one-character form of ESC [.
    lab.hold_ids(b"\xff\xc3\x7f" + "\x9b".encode(), 1)

    table = cmstat().stdout
    assert table.count("\n") == 3
    for text in (table, cmstat("--json").stdout):
        assert text.replace("\n", "").isprintable()
    assert [(row["device"], row["process"])
            for row in cmstat_ids("--device", "a *")] == [(device, process)]


def test_a_reader_that_stops_early_gets_no_message(lab):
    lab.hold_ids("holder", 2000)
    result = subprocess.run(f"'{PROGRAM}' | head -n 1", shell=True,
                            capture_output=True, text=True)
    assert (result.stdout.split()[0], result.stderr) == ("LINK", "")


def test_watch_tells_the_time_and_finds_what_is_stuck(lab):
    def first_rounds(*arguments):
        path = lab.folder / "rounds"
        with path.open("w") as output:
            watcher = lab.start(PROGRAM, "--watch", "0.1", "--stuck", "--set",
                                "StuckAfter=0.05", *arguments, stdout=output)
        wait_until(lambda: path.read_text().count("waiter") > 1, "3 rounds")
        lab.kill(watcher.pid)
        return path.read_text()

    lab.hold_ids("waiter", 1, "-s resolved")
    lab.hold_ids("bound", 1)

    _, table, *_ = first_rounds("-o", "process").split("\n\n")
    time, *lines = table.split()
    assert lines == ["PROCESS", "waiter"]
    first, second = [json.loads(text + "}")
                     for text in first_rounds("--json").split("\n}")[:2]]
    assert (len(first["ids"]), len(second["ids"])) == (0, 1)
    times = [datetime.datetime.fromisoformat(text)
             for text in (time, first["time"], second["time"])]
    assert times[0] < times[1] < times[2] < datetime.datetime.now(
        datetime.timezone.utc)


@pytest.mark.kernels("newest")
def test_two_devices_of_one_name_can_be_told_apart(lab):
    def set_mode(mode):
        """The kernel refuses while any other namespace is alive."""
        command = ["rdma", "system", "set", "netns", mode]
        wait_until(lambda: subprocess.call(command) == 0, f"{mode} mode")

    def links(*filters):
        return cmstat_table("-H", "-o", "link,process", *filters)

    in_pod = ["nsenter", "--net=/run/netns/pod"]
    set_mode("exclusive")
    lab.callback(set_mode, "shared")
    lab.shell("ip netns add pod", undo="ip netns delete pod")
    lab.callback(lab.kill_all)
    run(*in_pod, "sh", "-ec", "ip link add eth0 type dummy;"
        "ip address add 198.51.100.1/24 dev eth0; ip link set eth0 up;"
        "rdma link add rxe1 type rxe netdev eth0")
    run("rdma", "dev", "set", "rxe1", "netns", "pod")
    run(*in_pod, "rdma", "dev", "set", "rxe1", "name", "rxe0")
    lab.hold_ids("on-host", 1)
    lab.hold_ids("in-pod", 1, address="198.51.100.1", wrapper=in_pod)

    own, pods = ["rxe0/1", "on-host"], ["rxe0@pod/1", "in-pod"]
    assert links("--device", "rxe0") == [own, pods]
    assert links("--device", "rxe0@pod/1") == links("--netns", "pod") == [pods]


def test_verbs_names_the_owners_of_qps_and_regions(lab):
    big = lab.hoard("trainer", 5, 20)
    lab.move_to_cgroup(big, "job_7")
    lab.move_to_cgroup(lab.hoard("trainer", 2, 1, 8192), "job_7")
    rules = lab.write("rules.yaml", "rules: [{service: ml, cgroup: /job_*}]")

    owners = json.loads(
        cmstat("--verbs", "--json", "--rules", rules).stdout)["owners"]

    assert owners[0] == {
        "module": None, "pid": big, "process": "trainer", "cgroup": "/job_7",
        "service": "ml", "pds": 1, "qps": 5, "mrs": 20, "mr_bytes": 20 * 4096}
    assert "ib_core" in [owner["module"] for owner in owners]
    assert cmstat_table("--verbs", "--process", "train*", "--group-by",
                        "job") == [
        ["CGROUP", "COUNT", "PDS", "QPS", "MRS", "MR_BYTES"],
        ["/job_7", "2", "2", "7", "21", str(22 * 4096)]]
