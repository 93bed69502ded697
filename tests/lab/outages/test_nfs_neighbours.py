"""NFS mounts that share a connection. Only those that suffer are named."""
import time

import pytest

from harness.disks import Disk
from harness.lab import forget_state
from harness.nfs import NfsServer
from harness.pager import Pager
from harness.storage import assert_problem, problems


@pytest.mark.kernels("6.12", "newest")
def test_one_export_hangs_beside_a_busy_one_and_an_idle_one(lab):
    disk = Disk(lab, "pg")
    server = NfsServer(lab, Disk(lab))
    server.add_export("pg", disk)
    server.add_export("idle", Disk(lab, "idle"))
    writer = server.mount(folder="pg").writer()
    server.mount("/srv/idle", folder="idle")
    neighbour = server.mount("/srv/busy").writer()
    pager = Pager(lab)

    with disk.hanging() as since:
        page = pager.page("io_stalled", "FAILURE", "I/O on /srv/pg has")
        neighbour.assert_never_failed()
        assert_problem(page, mounts=["/srv/pg"])

        neighbour.stop()
        pager.stays_quiet()
        assert_problem(page, mounts=["/srv/pg"])
        assert writer.hangs_since(since + 1)
    writer.await_success()
    pager.okay(page)


@pytest.mark.long
@pytest.mark.kernels("6.12", "newest")
def test_exports_hang_in_turn_and_collectd_restarts(lab):
    disks = {name: Disk(lab, name) for name in ("pg", "logs")}
    server = NfsServer(lab, Disk(lab))
    for name, disk in disks.items():
        server.add_export(name, disk)
        server.mount(f"/srv/{name}", folder=name).writer()
    server.mount("/srv/idle")
    pager = Pager(lab)

    with disks["pg"].hanging():
        page = pager.page("io_stalled", "FAILURE", "I/O on /srv/pg has")
        pager.finish()
        pager = Pager(lab)
        end = time.time() + 12
        pager.daemon.read_until(lambda read: read.time > end)
        assert_problem(page, mounts=["/srv/pg"])

        with disks["logs"].hanging():
            pager.page("io_stalled", "FAILURE", "/srv/logs, /srv/pg")
            assert_problem(page, mounts=["/srv/logs", "/srv/pg"])
        pager.finish()
        forget_state()
        [alone] = problems(status=2, seconds=12).values()
        assert alone["mounts"] == ["/srv/pg"]


@pytest.mark.long
@pytest.mark.kernels("6.12", "newest")
def test_an_export_hangs_past_its_timeout_and_holds_up_its_neighbour(lab):
    """The client is then left with one slot, which the hung request has."""
    disk = Disk(lab, "pg")
    server = NfsServer(lab, Disk(lab))
    server.add_export("pg", disk)
    writer = server.mount(folder="pg", timeout=15).writer()
    neighbour = server.mount("/srv/busy").writer()
    # The server is in this guest too, and cannot let go of its old IDs.
    pager = Pager(lab, "StuckAfter 600")

    with disk.hanging() as since:
        page = pager.page("io_stalled", "FAILURE", "I/O on /srv/pg has")
        assert not neighbour.hangs_since(since + 8)
        pager.page("io_stalled", "FAILURE", "I/O on /srv/busy, /srv/pg has")
        moment = time.time() - 5
        pager.daemon.read_until(lambda read: read.time > since + 60)
        pager.stays_quiet()
        assert neighbour.hangs_since(moment) and writer.hangs_since(since + 1)
    writer.await_success()
    neighbour.assert_never_failed()
    pager.okay(page)
