"""What must not page. For a host without RDMA, see test_without_rdma.py."""
import pytest

from harness.lab import ADDRESS, shell
from harness.pager import Pager, assert_health

SPARE_ADDRESS = "198.51.100.1"


def test_a_spare_port_is_down_and_an_unused_device_goes(lab):
    lab.add_device("spare", SPARE_ADDRESS)
    lab.add_device("unused", "203.0.113.1")
    lab.hold_state("connect", 7000)
    # Its listener has an ID on every device, and uses none of them.
    lab.shell(f"start_nfs_target {ADDRESS}", undo="stop_nfs_target")
    finished_job = lab.hold_state("connect", 7001, address=SPARE_ADDRESS)
    pager = Pager(lab)
    lab.kill(finished_job)
    pager.daemon.read_until_value("port-spare-1", "objects-total", 0)

    lab.set_link("spare", "down")
    lab.remove_device("unused")

    pager.stays_quiet()
    assert pager.daemon.read.value("port-spare-1", "gauge-active") == 0
    assert pager.daemon.read.value("host", "objects-devices") == 2
    assert_health(0, [])


@pytest.mark.kernels("6.12", "newest")
def test_an_idle_nfs_mount_has_dropped_its_connection(lab):
    lab.shell("start_nfs", undo="stop_nfs")
    pager = Pager(lab)

    shell("stop_nfs_target && resume_nfs_target")
    read = pager.daemon.read_until_value("service-nfs-client", "objects-up", 0)

    assert read.value("service-nfs-client", "objects-sessions") == 1
    pager.stays_quiet()
    assert pager.daemon.read.value("host", "objects-sessions-down") == 0
    assert_health(0, [])


def test_sessions_are_set_up_and_ended_on_purpose(lab):
    kinds = ("nvmeof", "iser", "nfs", "srp")
    pager = Pager(lab, after=6)

    try:
        shell(" && ".join(f"start_{kind}" for kind in kinds))
        pager.daemon.read_until_value("host", "objects-sessions", 4)
    finally:
        shell("stop_nvmeof; log_out_and_stop_iser; stop_nfs; stop_srp")

    pager.stays_quiet()
    assert pager.daemon.read.value("host", "objects-sessions") == 0


def test_short_jobs_and_a_few_refusals(lab):
    lab.actor("stored", "serve", 7000)
    lab.actor("busy", "reject", 7001)
    pager = Pager(lab)

    lab.actor("job", "retry", 7000, 50000)
    for port in (7001, 7002):
        assert lab.knock("racer", port, 2) == (0, 2)

    pager.stays_quiet()
    read = pager.daemon.read
    assert read.value("host", "packets-received-rej") == 4
    assert read.value("host", "packets-received-rtu") > 0
