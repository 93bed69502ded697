"""rdma-cmstat and the demo on scenes of their own."""
import os
import subprocess

import pytest

from harness.cmstat import PROGRAM, cmstat, cmstat_ids
from harness.lab import run
from harness.wait import wait_until


def test_no_ids_is_a_success(lab):
    assert cmstat().stderr == ""
    assert cmstat_ids() == []


@pytest.mark.parametrize("call, hint", [
    ("--service nfs-sever", 'did you mean "nfs-server"?'),
    ("--service nfs-server --no-builtin-rules", "no rule names"),
    ("--device mlx*", "rdma link"),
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


def test_the_demo_uses_the_hosts_devices(lab):
    pid = lab.hold_state("connect", 7000, "-n pair")

    lines = run(f"{os.environ['SOURCE']}/contrib/demo", "--built",
                os.environ["BUILD"]).splitlines()

    assert "process-pair 3 1 2 - 1".split() in map(str.split, lines)
    assert all(f"pair({pid})" in line for line in lines[-3:])
