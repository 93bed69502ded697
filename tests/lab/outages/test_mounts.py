"""Pages agree with the program that uses a volume. A writer is the judge."""
import json
import os
import time

import pytest

from harness.cmstat import PROGRAM, cmstat
from harness.disks import (Disk, LogicalVolume, Mount, Writer, add_mirror,
                           add_partition)
from harness.lab import ADDRESS, STATE, run, shell
from harness.on_call import OnCall
from harness.pager import assert_says
from harness.scsi import IserPath
from harness.storage import (OTHER_NQN, Target, await_node, listed, problems,
                             volume_counts)

SECOND_ADDRESS = "192.0.2.2"
STOPPED = "I/O on /srv/pg .*has stopped"
long = pytest.mark.long


def assert_stays_broken(on_call, writer, since):
    writer.await_failure()
    on_call.settle()
    on_call.assert_failing_since(since)
    [problem] = problems(status=2).values()
    assert (problem["kind"], problem["impact"]) == ("volume_broken", "stopped")
    return problem


def assert_is_well_again(on_call, writer):
    on_call.await_all_clear()
    assert problems(status=0) == {}
    writer.assert_never_failed()


def first_look():
    """The kinds that the command finds with no watcher's memory to go by."""
    answer = run("unshare", "--mount", "sh", "-c",
                 f"mount -t tmpfs none {STATE}; $0 --json --health; :",
                 PROGRAM)
    return [problem["kind"] for problem in json.loads(answer)["problems"]]


@pytest.mark.kernels("6.1", "6.12", "newest")
def test_a_disk_comes_back_under_another_name(lab):
    path = Target(lab).connect(disk=Disk(lab))
    volume = LogicalVolume(lab, add_partition(path.device))
    mount = Mount(lab, volume.device)
    writer = mount.writer()
    on_call = OnCall(lab)
    [row] = listed("volumes")
    assert (row["name"], row["mounts"]) == (path.volume, [mount.point])

    path.stop()
    since = on_call.await_only("FAILURE", "session_down", STOPPED)
    for name in mount.point, volume.device, f"/dev/{path.volume}":
        cmstat("--health", "--volume", name, status=2)
    path.give_up()
    on_call.restart()
    path.resume()
    path.connect()
    on_call.await_only("FAILURE", "volume_broken", STOPPED,
                       f"back as {path.volume}")
    on_call.crash()
    assert assert_stays_broken(on_call, writer, since)["mounts"] == [
        mount.point]
    assert first_look() == ["volume_broken"]
    assert len(on_call.told("FAILURE")) == 2

    mount.unmount()
    volume.deactivate()
    volume.activate(await_node(f"{path.volume}p1"))
    mount.mount(volume.device)
    assert_is_well_again(on_call, mount.writer())


@pytest.mark.parametrize("kind, options", [
    pytest.param("ext4", "errors=continue", marks=pytest.mark.every_kernel),
    pytest.param("ext4", "errors=remount-ro", marks=long),
    pytest.param("btrfs", "rw", marks=[long, pytest.mark.every_kernel])])
def test_a_file_system_gives_up_and_its_target_returns(lab, kind, options):
    disk = Disk(lab)
    path = IserPath(lab, disk, patience=1)
    mount = Mount(lab, path.device, kind, options=options)
    writer = mount.writer()
    on_call = OnCall(lab)

    path.stop()
    writer.await_failure()
    mount.commit()
    since = on_call.await_only("FAILURE", r"\w+", STOPPED)
    path.resume()
    on_call.await_only("FAILURE", "volume_broken", STOPPED)
    on_call.restart()
    assert_stays_broken(on_call, writer, since)
    assert first_look() == ["volume_broken"]

    mount.unmount()
    mount.mount(path.device)
    assert_is_well_again(on_call, mount.writer())
    assert first_look() == []
    mount.stop_writers()
    shell(f"mount -o remount,ro {mount.point}")
    assert first_look() == []


@long
def test_fast_io_fail_aborts_the_journal(lab):
    path = Target(lab).connect(disk=Disk(lab))
    shell(f"put 1 /sys/class/nvme/{path.controller}/fast_io_fail_tmo")
    mount = Mount(lab, path.device)
    writer = mount.writer()
    on_call = OnCall(lab)

    path.stop()
    writer.await_failure()
    mount.commit()
    since = on_call.await_only("FAILURE", r"\w+", STOPPED)
    path.resume()
    on_call.await_only("FAILURE", "volume_broken", STOPPED)
    assert_stays_broken(on_call, writer, since)


def disconnect(path):
    path.disconnect()


def withdraw(path):
    shell("put 0 $CONFIGFS/nvmet/subsystems/*/namespaces/1/enable")


@pytest.mark.every_kernel
@pytest.mark.parametrize("remove, is_mounted", [
    (disconnect, False), (withdraw, True),
    pytest.param(disconnect, True, marks=long),
    pytest.param(withdraw, False, marks=long)])
def test_a_disk_is_taken_from_its_user(lab, remove, is_mounted):
    path = Target(lab).connect(disk=Disk(lab))
    mount = Mount(lab, path.device) if is_mounted else None
    writer = mount.writer() if mount else Writer(lab, path.device)
    on_call = OnCall(lab)

    remove(path)
    since = on_call.await_only("FAILURE", "volume_broken",
                               STOPPED if mount else path.volume)
    on_call.restart()
    assert_stays_broken(on_call, writer, since)
    assert len(on_call.told()) == 1

    writer.stop()
    if mount:
        mount.unmount()
    on_call.await_all_clear()
    assert problems(status=0) == {}


def test_what_nobody_uses_goes_quietly(lab):
    """A pod's volume is deleted at the target before it is disconnected."""
    target = Target(lab)
    pods = target.connect(disk=Disk(lab))
    lab.add_address(SECOND_ADDRESS)
    idle = target.connect(SECOND_ADDRESS, nqn=OTHER_NQN)
    mount = Mount(lab, pods.device)
    mount.writer()
    on_call = OnCall(lab)

    mount.unmount()
    pods.stop()
    shell(f"put 0 $CONFIGFS/nvmet/subsystems/{OTHER_NQN}/namespaces/1/enable")
    on_call.settle()
    pods.disconnect()
    idle.disconnect()
    on_call.settle()
    assert on_call.told() == []
    assert problems(status=0) == {}


def test_an_array_is_upgraded_and_then_moves(lab):
    addresses = [ADDRESS, SECOND_ADDRESS, "192.0.2.3"]
    for address in addresses[1:]:
        lab.add_address(address)
    disk, target = Disk(lab), Target(lab)
    paths = [target.connect(address, disk=disk) for address in addresses[:2]]
    writer = Mount(lab, paths[0].device).writer()
    on_call = OnCall(lab)

    for path in paths:
        path.stop()
        on_call.await_only("WARNING", "session_down", path.address, "/srv/pg")
        [problem] = problems(status=1).values()
        assert problem["impact"] == "degraded"
        path.resume()
        on_call.await_all_clear()

    target.connect(addresses[2], disk=disk)
    paths[0].stop()
    paths[0].give_up()
    on_call.settle()
    assert_is_well_again(on_call, writer)
    assert volume_counts(on_call.daemon.fresh_read()) == (1, 0, 0)
    assert on_call.told("FAILURE") == []


def lvm_mirror(lab, *devices):
    return LogicalVolume(lab, *devices).device


@pytest.mark.parametrize("mirror", [
    pytest.param(add_mirror, marks=pytest.mark.every_kernel),
    pytest.param(lvm_mirror, marks=long)])
def test_a_mirror_loses_one_leg_and_then_the_other(lab, mirror):
    disks, target = [Disk(lab, "left"), Disk(lab, "right")], Target(lab)
    left = target.connect(disk=disks[0])
    right = target.connect(nqn=OTHER_NQN, disk=disks[1])
    writer = Mount(lab, mirror(lab, left.device, right.device)).writer()
    on_call = OnCall(lab)

    left.disconnect()
    on_call.await_only("WARNING", r"\w+", "/srv/pg")
    on_call.restart()
    on_call.settle()
    writer.assert_never_failed()
    [problem] = problems(status=1).values()
    assert problem["impact"] == "degraded"
    assert on_call.told("FAILURE") == []

    right.disconnect()
    writer.await_failure()
    on_call.daemon.read_until(lambda _: on_call.open_pages("FAILURE"))
    [message] = on_call.open_pages("FAILURE").values()
    assert_says(message, STOPPED)


@long
def test_a_leg_is_missed_until_the_mirror_is_whole(lab):
    """udev would take it out of the array, as the scene does."""
    disks = [Disk(lab, name) for name in ("left", "right", "new")]
    target = Target(lab)
    left = target.connect(disk=disks[0])
    right = target.connect(nqn=OTHER_NQN, disk=disks[1])
    array = add_mirror(lab, left.device, right.device)
    writer = Mount(lab, array).writer()
    on_call = OnCall(lab)

    left.disconnect()
    writer.await_success()
    shell(f"mdadm --incremental --fail {left.volume}")
    assert os.listdir("/sys/block/md0/slaves") == [right.volume]
    on_call.settle()
    on_call.await_only("WARNING", "volume_broken", "/srv/pg", "array md0")

    shell(f"mdadm {array} --add {disks[2].path}")
    assert_is_well_again(on_call, writer)


@long
def test_a_mirror_waits_for_a_leg_that_queues(lab):
    """md drops a leg only when its I/O fails."""
    lab.add_address(SECOND_ADDRESS)
    disks, target = [Disk(lab, "left"), Disk(lab, "right")], Target(lab)
    left = target.connect(disk=disks[0])
    right = target.connect(SECOND_ADDRESS, nqn=OTHER_NQN, disk=disks[1])
    writer = Mount(lab, add_mirror(lab, left.device, right.device)).writer()
    on_call = OnCall(lab)

    left.stop()
    try:
        on_call.settle()
        moment = time.time()
        on_call.daemon.read_until(lambda _: on_call.open_pages("FAILURE"))
        on_call.settle()
        assert writer.hangs_since(moment)
    finally:
        left.resume()
    assert_is_well_again(on_call, writer)
