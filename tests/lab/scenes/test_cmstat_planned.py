"""Planned work from the command line, and a report beside its host."""
import json
import re
import subprocess
from pathlib import Path

import pytest

from harness.cmstat import PROGRAM, cmstat, cmstat_ids
from harness.disks import Disk, Mount, Multipath
from harness.lab import ADDRESS
from harness.pager import Pager
from harness.scsi import IserPath, SrpPath
from harness.storage import Target, assert_io_works
from harness.wait import wait_until

SECOND_ADDRESS = "192.0.2.2"
MANUAL = Path(__file__).parents[3] / "docs/maintenance.md"

# Every host is this guest, and so is the array. node3 is silent at first.
AROUND_THE_RECIPE = """
ssh() {
  [ "$2" != node3 ] || [ -e awake ] || { touch awake; return 255; }
  "${@:3}"
}
sudo() { "$@"; }
sleep() { command sleep 0.2; }
upgrade() { echo "upgrade $1"; read -r; }
"""


def save_report(lab):
    return lab.write("report.json", cmstat("--report").stdout)


def at_risk(lab, *names):
    """The host and its report must agree."""
    answers = []
    for source in ([], ["--from", save_report(lab)]):
        result = cmstat("--json", "--ok-to-stop", *names, *source, status=None)
        answer = json.loads(result.stdout)
        assert (result.returncode, answer["doubts"]) == (not answer["ok"], [])
        answers.append([each["name"] for each in answer["volumes"]])
    assert answers[0] == answers[1]
    return answers[0]


def test_a_rolling_upgrade_asks_before_each_step(lab):
    lab.add_address(SECOND_ADDRESS)
    first, second = map(Target(lab).connect, (ADDRESS, SECOND_ADDRESS))
    disk = first.volume

    assert at_risk(lab, ADDRESS) == []
    assert at_risk(lab, "192.0.2.0/24") == at_risk(lab, "rxe0/1") == [disk]
    assert "is not an address" in cmstat("--ok-to-stop", "lab0",
                                         status=1).stdout
    assert cmstat_ids("--volume", disk, "-o", "id,session,target,volume") == (
        cmstat_ids("--volume", disk, "-o", "id,session,target,volume",
                   "--from", save_report(lab)))

    second.set_ana_state("inaccessible")
    assert at_risk(lab, ADDRESS) == [disk]
    second.set_ana_state("optimized")

    first.stop()
    first.await_state("connecting")
    assert_io_works(lab, disk)
    assert at_risk(lab, SECOND_ADDRESS) == [disk]
    assert at_risk(lab, ADDRESS) == []

    first.resume()
    first.await_state("live")
    assert at_risk(lab, SECOND_ADDRESS) == []
    for flag in ("--volume", "--target", "--device"):
        cmstat("--health", flag, "typo", status=3)
    cmstat("--health", "--volume", disk, "--target", first.nqn,
           "--device", "rxe0/1", status=0)


@pytest.mark.long
def test_the_manuals_rolling_upgrade_stops_no_io_and_pages_nobody(lab):
    [recipe] = re.findall(r"(?s)```sh\n(hosts=.*?)```", MANUAL.read_text())
    disk, target, paths = Disk(lab), Target(lab), {}
    for address in ("192.0.2.7", "192.0.2.8"):
        lab.add_address(address)
        paths[address] = target.connect(address, "--reconnect-delay=10",
                                        disk=disk)
    writer = Mount(lab, paths[address].device).writer()
    pager = Pager(lab)
    script = lab.start(
        "bash", "-c", f"PATH={Path(PROGRAM).parent}:$PATH\n"
        + AROUND_THE_RECIPE + recipe, cwd=lab.folder, text=True, bufsize=1,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    said = ""
    for line in script.stdout:
        said += line
        if line.startswith("upgrade "):
            assert {path.state for path in paths.values()} == {"live"}
            path = paths[line.split()[1]]
            path.stop()
            path.await_state("connecting")
            writer.await_success()
            pager.stays_quiet()
            path.resume()
            script.stdin.write("\n")

    assert script.wait() == 0
    assert re.match(r"(?s)NOT OK: it is in doubt.*\nupgrade 192.0.2.7\n"
                    r"NOT OK.*/srv/pg .* would stop.*\nupgrade 192.0.2.8\n$",
                    said), said
    path.await_state("live")
    writer.assert_never_failed()
    pager.stays_quiet()
    assert [(each["peer"], each["muted"]) for each in history()] == [
        (address, True) for address in paths]


@pytest.mark.long
@pytest.mark.every_kernel
def test_a_lun_may_lose_only_a_path_that_dm_multipath_can_spare(lab):
    lab.add_address(SECOND_ADDRESS)
    disk = Disk(lab)
    first, second = (IserPath(lab, disk, address)
                     for address in (ADDRESS, SECOND_ADDRESS))
    joined = Multipath(lab, first.device, second.device)
    writer = Mount(lab, joined.device).writer()

    assert at_risk(lab, ADDRESS) == []
    joined.fail(second.device)
    assert at_risk(lab, ADDRESS) == [joined.name]
    assert at_risk(lab, SECOND_ADDRESS) == []
    writer.assert_never_failed()


@pytest.mark.long
def test_a_lun_that_is_mounted_by_one_of_its_disks_needs_that_one(lab):
    lab.add_address(SECOND_ADDRESS)
    disk = Disk(lab)
    used = IserPath(lab, disk)
    IserPath(lab, disk, SECOND_ADDRESS)
    Mount(lab, used.device)

    assert at_risk(lab, ADDRESS) == [used.volume]


@pytest.mark.long
@pytest.mark.every_kernel
def test_srp_and_nfs_need_their_only_paths(lab):
    path = SrpPath(lab, Disk(lab))
    Mount(lab, path.device)
    lab.shell("start_nfs", undo="stop_nfs")

    for name in (ADDRESS, "rxe0", "rxe0/1"):
        assert sorted(at_risk(lab, name)) == ["/run/nfs/mount", path.volume]
    assert at_risk(lab, SECOND_ADDRESS) == []


def test_a_report_names_each_subsystem_a_few_times(lab):
    target = Target(lab)
    paths = [target.connect(nqn=f"nqn.2000-01.org.example:{letter}")
             for letter in "abcd"]

    text = save_report(lab).read_text()

    assert len(cmstat_ids("--target", paths[0].nqn)) == 8
    assert text.count(paths[0].nqn) == 3


def history(*arguments):
    return json.loads(
        cmstat("--history", "--json", *arguments).stdout)["history"]


def test_a_mute_and_the_morning_after(lab):
    path = Target(lab).connect()
    pager = Pager(lab)
    assert cmstat("--mute", "2h", "--peer", ADDRESS, "--comment",
                  "firmware").stderr == ""

    path.stop()
    wait_until(lambda: "[muted]" in cmstat("--health").stdout, "the outage")
    pager.stays_quiet()
    assert cmstat("--health").stdout.endswith(": firmware\n")

    cmstat("--unmute")
    page = pager.page("session_down", "FAILURE", path.volume)
    wait_until(lambda: "so far failure,muted stopped" in " ".join(
        cmstat("--history").stdout.split()), "the open problem")
    path.resume()
    pager.okay(page)

    [past] = wait_until(lambda: [each for each in history() if each["until"]],
                        "its end")
    assert (past["id"], past["severity"], past["muted"], past["volumes"]) == (
        page.type_instance, "failure", True, [path.volume])
    assert past["seconds"] > 0 and history("--peer", "192.0.2.99") == []
    [saved] = history("--volume", path.volume, "--from", save_report(lab))
    assert saved.items() >= past.items()
