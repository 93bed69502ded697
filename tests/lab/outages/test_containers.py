"""Only a container has the mount. A page names it by a path from the host."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness.cmstat import PROGRAM
from harness.disks import Disk, Mount, Writer
from harness.lab import forget_state
from harness.nfs import NfsServer
from harness.pager import Pager
from harness.storage import Target, assert_problem, listed, problems
from harness.wait import wait_until


class Container:
    """Keeps its own copy of `mount`, which the host then unmounts."""

    def __init__(self, lab, mount):
        self._lab = lab
        self._pid = lab.start("unshare", "--mount", "sleep", "infinity").pid
        lab.callback(self.stop)
        name = Path(f"/proc/{self._pid}/comm")
        wait_until(lambda: name.read_text() == "sleep\n", "its namespace")
        mount.unmount()
        self.point = f"/proc/{self._pid}/root{mount.point}"
        self.writer = Writer(lab, f"{self.point}/journal")

    def stop(self):
        if self._pid:
            self.writer.stop()
            self._lab.kill(self._pid)
        self._pid = None


@pytest.mark.every_kernel
@pytest.mark.parametrize("kind", [
    "xfs", pytest.param("ext4", marks=pytest.mark.long)])
def test_a_file_system_gives_up_in_a_container(lab, kind):
    disk = Disk(lab)
    path = Target(lab).connect(disk=disk)
    mount = Mount(lab, path.device, kind)
    pager = Pager(lab)
    container = Container(lab, mount)
    mount.point = container.point

    disk.fail()
    mount.commit()
    disk.mend()
    container.writer.await_failure()
    page = pager.page("volume_broken", "FAILURE",
                      re.escape(f"I/O on {container.point} ({path.volume})"))
    pager.finish()

    pager = Pager(lab)
    assert_problem(page, mounts=[container.point])
    assert page.type_instance in problems(
        status=2, user="nobody", executable=shutil.copy(PROGRAM, lab.folder))
    container.stop()
    pager.okay(page)
    assert not os.path.exists(f"/sys/fs/{kind}/{path.volume}")


@pytest.mark.long
@pytest.mark.every_kernel
def test_an_export_is_withdrawn_from_a_container(lab):
    server = NfsServer(lab, Disk(lab))
    container = Container(lab, server.mount())
    pager = Pager(lab)
    assert [row["name"] for row in listed("volumes")] == [container.point]

    server.withdraw()
    try:
        container.writer.await_failure()
        page = pager.page("volume_broken", "FAILURE", container.point)
    finally:
        server.export()
    pager.okay(page)

    container.stop()
    pager.daemon.read_until_value("host", "objects-sessions", 0)


@pytest.mark.long
@pytest.mark.every_kernel
def test_nfs_hangs_in_a_container(lab):
    disk = Disk(lab)
    container = Container(lab, NfsServer(lab, disk).mount())
    pager = Pager(lab)

    with disk.hanging():
        pager.page("io_stalled", "FAILURE", container.point)
        pager.finish()
        forget_state()
        [alone] = problems(status=2, seconds=10).values()
        assert alone["mounts"] == [container.point]
    container.writer.await_success()


@pytest.mark.long
@pytest.mark.kernels("6.12", "newest")
def test_a_disk_goes_from_under_a_container(lab):
    path = Target(lab).connect(disk=Disk(lab))
    container = Container(lab, Mount(lab, path.device))
    pager = Pager(lab, after=6)

    path.disconnect()
    path.connect()
    container.writer.await_failure()
    page = pager.page("volume_broken", "FAILURE", container.point,
                      "went away while mounted")
    container.stop()
    pager.okay(page)
