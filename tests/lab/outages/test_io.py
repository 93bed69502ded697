"""I/O that hangs or fails while every connection is up. A writer is judge."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.disks import Disk, Mount, Multipath, Writer, add_mirror
from harness.lab import ADDRESS, AS_NOBODY, STATE, forget_state, run, shell
from harness.nfs import EXPORT, NfsServer
from harness.on_call import OnCall
from harness.pager import Pager
from harness.peer import FAR_ADDRESS
from harness.scsi import IserPath, SrpPath
from harness.storage import OTHER_NQN, Target, assert_problem, problems
from harness.wait import wait_until
from harness.watchers import between_two_reads

SECOND_ADDRESS = "192.0.2.2"
TIMEOUT = 8
long = pytest.mark.long


def connect(lab, transport, disk):
    if transport == "nvme":
        return Target(lab).connect(disk=disk)
    return {"iser": IserPath, "srp": SrpPath}[transport](lab, disk)


def mount_over(lab, transport, disk):
    if transport == "nfs":
        return NfsServer(lab, disk).mount()
    return Mount(lab, connect(lab, transport, disk).device)


def shorten_timeouts():
    for pattern in ("nvme*c*n*", "sd*"):
        for path in Path("/sys/block").glob(f"{pattern}/queue/io_timeout"):
            path.write_text(str(TIMEOUT * 1000))


def stays_quiet_for(pager, seconds):
    end = time.time() + seconds
    pager.daemon.read_until(lambda read: read.time > end - pager.after - 1.5)
    pager.stays_quiet()


def found_alone(kind, seconds=None):
    """What the command finds with no watcher, now or before."""
    forget_state()
    [problem] = problems(status=2, seconds=seconds).values()
    assert (problem["kind"], problem["impact"]) == (kind, "stopped")
    assert problem["mounts"] == ["/srv/pg"]


def keep_running(lab, script):
    return lab.start("bash", "-c", f"while :; do {script}; sleep 0.1; done",
                     stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@pytest.mark.every_kernel
@pytest.mark.parametrize("transport", [
    "nvme", "nfs", pytest.param("iser", marks=long),
    pytest.param("srp", marks=long)])
def test_io_stalls_when_the_targets_disk_hangs(lab, transport):
    disk = Disk(lab)
    writer = mount_over(lab, transport, disk).writer()
    if transport == "nvme":
        shorten_timeouts()
    if transport == "nfs":
        keep_running(lab, "stat -f /srv/pg; sleep 2")
    # The target is in this guest too, and cannot let go of its old IDs.
    pager = Pager(lab, "StuckAfter 600")

    with disk.hanging() as since:
        page = pager.page("io_stalled", "FAILURE", "/srv/pg", ADDRESS,
                          "not answered")
        assert_problem(page, impact="stopped", mounts=["/srv/pg"])
        pager.stays_quiet()
        assert writer.hangs_since(since + 1)
    writer.await_success()
    pager.okay(page)


@long
@pytest.mark.every_kernel
@pytest.mark.parametrize("version, timeout", [
    ("4.2", 12), ("4.2", 2), ("4.0", 12)])
def test_an_nfs_stall_outlasts_timeouts_and_a_restart(lab, version, timeout):
    disk = Disk(lab)
    mount = NfsServer(lab, disk).mount(version=version, timeout=timeout)
    writer = mount.writer()
    on_call = OnCall(lab, "StuckAfter 600")

    with disk.hanging() as since:
        told = on_call.await_only("FAILURE", "io_stalled", "/srv/pg")
        on_call.daemon.read_until(lambda read: read.time > since + 35)
        on_call.restart()
        on_call.daemon.read_until(lambda read: read.time > since + 55)
        assert len(on_call.told()) == told
        assert writer.hangs_since(since + 1)
    writer.await_success()
    on_call.await_all_clear()


@long
@pytest.mark.every_kernel
@pytest.mark.parametrize("transport", ["nvme", "iser", "nfs"])
def test_the_command_alone_finds_that_io_stalls(lab, transport):
    disk = Disk(lab)
    writer = mount_over(lab, transport, disk).writer()
    with disk.hanging():
        found_alone("io_stalled", seconds=10)
    writer.await_success()
    assert problems(status=0, seconds=2) == {}


@long
@pytest.mark.last
def test_one_of_two_paths_hangs_and_the_kernel_moves_the_io(lab):
    """Each path has a disk of its own, which a raw writer does not mind. The
    target never frees a command that was aborted, so this cannot be undone."""
    disks = [Disk(lab), Disk(lab, "spare")]
    lab.add_address(SECOND_ADDRESS)
    paths = [IserPath(lab, disk, address, patience=5)
             for disk, address in zip(disks, (ADDRESS, SECOND_ADDRESS))]
    writer = Writer(lab, Multipath(lab, *(p.device for p in paths)).device)
    on_call = OnCall(lab, "StuckAfter 600")

    with disks[0].hanging() as since:
        on_call.daemon.read_until(lambda _: writer.hangs_since(since + 1)
                                  and time.time() > since + 10)
        writer.await_success()
        on_call.settle()
        lab.pop_all()
        assert not on_call.told("FAILURE")
        assert not any(error for _, error in writer.writes())


@pytest.mark.every_kernel
@pytest.mark.parametrize("transport", [
    "nvme", pytest.param("iser", marks=long)])
def test_io_fails_when_the_targets_disk_does(lab, transport):
    disk = Disk(lab)
    path = connect(lab, transport, disk)
    writer = Writer(lab, path.device)
    pager = Pager(lab)

    disk.fail()
    page = pager.page("io_failing", "FAILURE", path.volume, ADDRESS)
    # The log is silent for seconds at a time.
    stays_quiet_for(pager, 7)
    writer.await_failure()
    disk.mend()
    pager.okay(page, "again")
    writer.await_success()


@long
@pytest.mark.every_kernel
def test_io_fails_on_a_full_export_until_the_writer_gives_up(lab):
    writer = mount_over(lab, "nfs", Disk(lab)).writer()
    pager = Pager(lab)
    shell(f"! cat /dev/zero >{EXPORT}/ballast")
    writer.await_failure()
    page = pager.page("io_failing", "FAILURE", "/srv/pg")
    writer.stop()
    assert "again" not in pager.okay(page).message


@long
def test_io_fails_on_scsi_for_a_collectd_without_privilege(lab):
    disk = Disk(lab)
    Writer(lab, IserPath(lab, disk).device)
    pager = Pager(lab, wrapper=AS_NOBODY)
    disk.fail()
    page = pager.page("io_failing", "FAILURE")
    disk.mend()
    pager.okay(page, "again")
    assert len(pager.daemon.logged("/dev/kmsg")) == 1


@pytest.mark.every_kernel
@pytest.mark.parametrize("wrapper", [
    pytest.param((), id="root"),
    pytest.param(AS_NOBODY, id="nobody", marks=long)])
def test_xfs_is_broken_by_a_burst_of_errors(lab, wrapper):
    disk = Disk(lab)
    device = connect(lab, "nvme", disk).device
    mount = Mount(lab, device, "xfs")
    writer = mount.writer()
    pager = Pager(lab, wrapper=wrapper)

    disk.fail()
    mount.commit()
    disk.mend()
    page = pager.page("volume_broken", "FAILURE", "/srv/pg", "anew")
    pager.finish()

    pager = Pager(lab, wrapper=wrapper)
    pager.stays_quiet()
    writer.await_failure()
    mount.unmount()
    mount.mount(device)
    mount.writer()
    pager.okay(page)


@long
def test_xfs_is_mounted_anew_just_as_a_read_finds_it_gone(lab):
    """That read takes the new mount's lines from the kernel's log."""
    disk = Disk(lab)
    device = connect(lab, "nvme", disk).device
    mount = Mount(lab, device, "xfs")
    writer = mount.writer()
    pager = Pager(lab, interval=2)
    disk.fail()
    mount.commit()
    disk.mend()
    writer.await_failure()
    page = pager.page("volume_broken", "FAILURE", "/srv/pg")

    with between_two_reads(pager):
        mount.unmount()
        shell(f"mkdir -p /srv/new && mount {device} /srv/new")
    wait_until(lambda: "gave_up" not in (STATE / "state.yaml").read_text(),
               "one read")
    pager.daemon.signal(signal.SIGSTOP)
    shell("mount --bind /srv/new /srv/pg && umount /srv/new")
    pager.daemon.signal(signal.SIGCONT)
    pager.okay(page)


@long
@pytest.mark.every_kernel
def test_the_command_alone_finds_xfs_broken(lab):
    disk = Disk(lab)
    mount = Mount(lab, connect(lab, "nvme", disk).device, "xfs")
    mount.writer()
    disk.fail()
    mount.commit()
    disk.mend()
    found_alone("volume_broken")


@pytest.mark.every_kernel
def test_nfs_is_broken_while_its_export_is_withdrawn(lab):
    server = NfsServer(lab, Disk(lab))
    mount = server.mount()
    writer = mount.writer()
    pager = Pager(lab)

    server.withdraw()
    try:
        writer.await_failure()
        page = pager.page("volume_broken", "FAILURE", "/srv/pg")
        writer.stop()
        pager.stays_quiet()
    finally:
        server.export()
    pager.okay(page)
    mount.writer()


@long
@pytest.mark.every_kernel
def test_an_nfs_server_returns_and_the_mount_is_broken(lab):
    server = NfsServer(lab, Disk(lab))
    os.mkdir(f"{EXPORT}/pg")
    mount = server.mount(folder="pg")
    pager = Pager(lab)

    server.stop()
    try:
        lab.use_nfs(mount.point)
        outage = pager.page("session_down", "FAILURE", ADDRESS)
        shell(f"rmdir {EXPORT}/pg && mkdir {EXPORT}/pg")
    finally:
        server.resume()
    page = pager.page("volume_broken", "FAILURE", "/srv/pg", "stale")
    assert "usable again" not in pager.okay(outage).message
    pager.stays_quiet()
    pager.finish()
    assert_problem(page)
    found_alone("volume_broken")
    mount.unmount()
    mount.mount()
    assert problems(status=0) == {}


@long
@pytest.mark.every_kernel
def test_an_nfs_server_returns_without_its_file_system_and_is_broken(lab):
    """The handle of the export's root still leads somewhere."""
    server = NfsServer(lab, Disk(lab))
    mount = server.mount()
    pager = Pager(lab, after=6)
    server.stop()
    lab.shell(f"mount -t tmpfs tmpfs {EXPORT} && exportfs -f",
              undo=f"stop_nfs_target; exportfs -f; umount -l {EXPORT}")
    server.resume()
    lab.callback(mount.unmount)
    shell(f"ls {mount.point}; ! ls {mount.point}")
    pager.page("volume_broken", "FAILURE", "/srv/pg", "stale")
    pager.finish()
    found_alone("volume_broken")


@pytest.mark.kernels("5.10")
def test_an_nfs_server_is_gone_and_sysfs_does_not_say(lab):
    server = NfsServer(lab, Disk(lab))
    writer = server.mount().writer()
    pager = Pager(lab)
    server.stop()
    try:
        page = pager.page("session_down", "FAILURE", "/srv/pg", ADDRESS)
        assert_problem(page, impact="stopped")
    finally:
        server.resume()
    writer.await_success()
    pager.okay(page)


@long
@pytest.mark.kernels("5.10")
def test_a_look_that_hangs_holds_nothing_and_ends(lab):
    def children():
        return [pid for task in Path(f"/proc/{daemon.process.pid}/task")
                .iterdir() for pid in (task / "children").read_text().split()]

    def holds_only_its_mount(pid):
        files = {os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()}
        return files == {mount.point, f"/proc/{pid}/fd"}

    server = NfsServer(lab, Disk(lab))
    mount = server.mount()
    daemon = lab.collectd("ProblemAfter 1000")
    daemon.next_read()
    server.stop()
    try:
        [first] = wait_until(children, "a look")
        wait_until(lambda: holds_only_its_mount(first), "it to let go", 2)
        daemon.fresh_read()
        assert children() == [first]
        wait_until(lambda: not children(), "its time limit")
        [second] = wait_until(children, "another look")
        assert daemon.stop() == 0
        assert not Path(f"/proc/{second}/fd/0").exists()
    finally:
        server.resume()


@long
@pytest.mark.kernels("6.12", "newest")
def test_one_of_two_nfs_ports_fails(lab):
    """Its client is the only one of version 4.0, so it has a transport."""
    server = NfsServer(lab, Disk(lab))
    shell("put 'rdma 20050' /proc/fs/nfsd/portlist")
    writer = server.mount().writer()
    other = server.mount("/srv/other", version="4.0", port=20050)

    server.stop()
    server.resume()
    try:
        lab.use_nfs(other.point)
        writer.await_success()
        pager = Pager(lab)
        page = pager.page("session_down", "FAILURE", other.point)
        assert "/srv/pg" not in page.message
    finally:
        shell("put 'rdma 20050' /proc/fs/nfsd/portlist")
    pager.okay(page)


@long
def test_io_stalls_on_a_mirror_that_waits_for_a_lost_leg(lab):
    lab.add_address(SECOND_ADDRESS)
    first, second = Disk(lab), Disk(lab, "other")
    target = Target(lab)
    legs = [target.connect(disk=first),
            target.connect(SECOND_ADDRESS, nqn=OTHER_NQN, disk=second)]
    mirror = add_mirror(lab, *(leg.device for leg in legs))
    writer = Mount(lab, mirror).writer()
    pager = Pager(lab, after=7)

    legs[0].stop()
    try:
        page = pager.page("session_down", "FAILURE", "/srv/pg", "stopped")
        assert writer.hangs_since(time.time() - 3)
    finally:
        legs[0].resume()
    writer.assert_never_failed()
    pager.okay_by_steps(page)


@pytest.mark.every_kernel
def test_io_that_is_only_odd_is_quiet(lab):
    """A slow disk, a bad sector, a missing file and a frozen file system."""
    slow, bad, exported = (Disk(lab, name) for name in ("slow", "bad", "nfs"))
    target = Target(lab)
    mount = Mount(lab, target.connect(disk=slow).device)
    device = target.connect(nqn=OTHER_NQN, disk=bad).device
    nfs = NfsServer(lab, exported).mount("/srv/nfs")
    writers = [mount.writer(), nfs.writer()]
    shell("printf '0 4096 linear /run/bad.loop 0\\n4096 8 error\\n"
          "4104 651256 linear /run/bad.loop 4104\\n' | dmsetup load bad &&"
          " dmsetup resume bad")
    read = f"dd if={device} of=/dev/null bs=4k skip=510 count=4"
    shell(f"! {read}")
    pager = Pager(lab, interval=1)

    keep_running(lab, f"{read}; {read} iflag=direct")
    keep_running(lab, "cat /srv/nfs/$RANDOM")
    shell(f"fsfreeze -f {mount.point}; sleep 1; fsfreeze -u {mount.point}")
    try:
        slow.slow(1000)
        exported.slow(1000)
        stays_quiet_for(pager, 10)
    finally:
        slow.mend()
        exported.mend()
    for writer in writers:
        writer.assert_never_failed()
    lab.kill_all()


@long
def test_io_of_a_path_checker_is_quiet(lab):
    lab.add_address(SECOND_ADDRESS)
    disks = Disk(lab), Disk(lab, "other")
    good, bad = (IserPath(lab, disk, address).device
                 for disk, address in zip(disks, (ADDRESS, SECOND_ADDRESS)))
    multipath = Multipath(lab, good, bad)
    writer = Writer(lab, multipath.device)
    pager = Pager(lab)

    disks[1].fail()
    keep_running(lab, f"dd if={bad} of=/dev/null count=1 iflag=direct"
                 " skip=$RANDOM")
    pager.page("path_down", "WARNING")
    stays_quiet_for(pager, 7)
    writer.assert_never_failed()
    pager.finish()
    lab.kill_all()


@long
def test_io_in_an_nfs_servers_grace_period_is_quiet(lab):
    """With a client of version 4.0, the server cannot end it early."""
    server = NfsServer(lab, Disk(lab))
    server.mount("/srv/old", version="4.0").writer()
    mount = server.mount()
    writer = mount.writer()
    server.stop()
    server.resume(grace_seconds=20)
    began = time.monotonic()
    pager = Pager(lab, after=8)

    run("touch", f"{mount.point}/new")
    assert time.monotonic() - began > 10
    writer.assert_never_failed()
    pager.stays_quiet()


@pytest.mark.kernels("6.12", "5.10", "newest")
def test_the_host_is_denied_by_its_subsystem(lab):
    def allow_any_host(value):
        shell(f"put {value} $CONFIGFS/nvmet/subsystems/*/attr_allow_any_host")

    path = Target(lab).connect()
    pager = Pager(lab)
    allow_any_host(0)
    path.stop()
    path.resume()
    page = pager.page("session_down", "FAILURE", ADDRESS)
    assert_problem(page, cause="denied")
    pager.finish()


@long
def test_an_idle_iser_session_is_dead_and_stays_logged_in(lab, peer):
    """A neighbour that changes makes ib_iser take its peer as unreachable."""
    at_the_peer = f"RDMA_ADDR={FAR_ADDRESS};"
    peer.lab.shell(f"{at_the_peer} start_iser_target && silence_iser_target")
    lab.shell(f"{at_the_peer} connect_iser"
              " -n 'node.conn[0].timeo.noop_out_interval' -v 1"
              " -n 'node.conn[0].timeo.noop_out_timeout' -v 30",
              undo="disconnect_iser")
    lab.callback(peer.lab.shell, "stop_iser_target")
    pager = Pager(lab)

    shell(f"ip neighbour replace {FAR_ADDRESS} dev cable0 lladdr 2:0:0:0:0:9;"
          " ip neighbour flush dev cable0 nud all")
    pager.page("session_down", "FAILURE", FAR_ADDRESS)
    [state] = Path("/sys/class/iscsi_session").glob("*/state")
    assert state.read_text() == "LOGGED_IN\n"
    pager.finish()
