"""Planned work of which no read sees the steps, and losses that look like it.
"""
import pytest

from harness.disks import Disk, Mount
from harness.pager import Pager
from harness.rails import FAR_IPV4, add_rails
from harness.storage import OTHER_NQN, Target, listed, problems
from harness.watchers import between_two_reads

SECOND_ADDRESS = "198.51.100.1"


@pytest.mark.kernels("6.12", "newest")
def test_a_path_is_disconnected_and_its_port_goes_down_at_once(lab):
    lab.add_device("rxe1", SECOND_ADDRESS)
    disk, target = Disk(lab), Target(lab)
    first = target.connect(disk=disk)
    second = target.connect(SECOND_ADDRESS)
    writer = Mount(lab, first.device).writer()
    pager = Pager(lab, after=2, interval=1)

    with between_two_reads(pager):
        second.disconnect()
        second.stop()
        lab.set_carrier("rxe1", False)
    pager.stays_quiet()
    assert pager.daemon.read.value("port-rxe1-1", "gauge-active") == 0
    assert problems(status=0) == {}
    writer.assert_never_failed()


@pytest.mark.long
def test_a_job_ends_before_its_port_goes_down_or_after(lab):
    lab.add_device("rxe1", SECOND_ADDRESS)
    job = lab.hold_state("connect", 7000, address=SECOND_ADDRESS)
    pager = Pager(lab, after=2, interval=1)

    with between_two_reads(pager):
        lab.kill(job)
        lab.set_carrier("rxe1", False)
    pager.stays_quiet()

    lab.set_carrier("rxe1", True)
    pager.daemon.read_until_value("port-rxe1-1", "gauge-active", 1)
    job = lab.hold_state("connect", 7001, address=SECOND_ADDRESS)
    with between_two_reads(pager):
        lab.set_link("rxe1", "down")
        lab.kill(job)
    pager.page("port_down", "FAILURE", "rxe1/1")
    pager.finish()


@pytest.mark.long
def test_storage_is_unmounted_and_its_device_removed_at_once(lab, peer):
    add_rails(lab, peer)
    disk = Disk(peer.lab)
    path = Target(lab, peer.lab).connect(FAR_IPV4, disk=disk)
    mount = Mount(lab, path.device)
    pager = Pager(lab, after=2, interval=1)

    with between_two_reads(pager):
        mount.unmount()
        lab.shell("nvme disconnect-all && rdma link delete rail1",
                  undo="rdma link add rail1 type rxe netdev rail1")
    pager.stays_quiet()
    assert listed("sessions") == []


@pytest.mark.long
@pytest.mark.every_kernel
def test_an_unused_controller_is_disconnected_while_it_is_down(lab):
    path = Target(lab).connect()
    pager = Pager(lab, after=2)

    path.stop()
    page = pager.page("session_down", "FAILURE", path.volume)
    path.disconnect()
    pager.okay(page, "removed while down")
    assert listed("sessions") == []


def test_on_iwarp_too_only_the_kernels_doing_pages(lab):
    """Its ports count no messages."""
    lab.add_iwarp_device("siw0", SECOND_ADDRESS)
    target = Target(lab)
    path = target.connect(SECOND_ADDRESS, "--ctrl-loss-tmo=1")
    other = target.connect(SECOND_ADDRESS, nqn=OTHER_NQN)
    pager = Pager(lab, after=2, interval=1)

    with between_two_reads(pager):
        other.disconnect()
        path.stop()
        path.await_removal()
    pager.page("session_down", "FAILURE",
               rf"1 session .*\({path.controller}\) is lost")
    pager.finish()
