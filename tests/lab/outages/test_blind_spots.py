"""The plugin itself cannot see, or sees names that are meant to hurt."""
from pathlib import Path

from harness.cmstat import cmstat
from harness.lab import AS_NOBODY, run, shell
from harness.pager import Pager
from harness.trace import Trace, tracer_of


def test_devices_cannot_be_read(lab):
    lab.hold_ids("holder", 2)
    trace = Trace(lab.folder / "trace", "error=EIO")
    pager = Pager(lab, wrapper=[*trace.wrapper, "--daemonize"],
                  reads_may_fail=True)
    pager.daemon.expect_problem("Input/output error")

    page = pager.page("unreadable", "WARNING", "Input/output error")
    assert pager.daemon.read.value("host") is None

    lab.kill(lab.adopt(tracer_of(pager.daemon)))
    pager.okay(page)
    assert pager.daemon.fresh_read().value("host") == 2


def test_a_read_hangs(lab):
    pager = Pager(lab, reads_may_fail=True)
    tracer = lab.start("strace", "-f", "-o", "/dev/null", "-e", "trace=sendto",
                       "-e", "inject=sendto:delay_enter=3000s",
                       "-p", str(pager.daemon.process.pid))

    page = pager.page("unreadable", "WARNING", "a read has hung")

    lab.kill(tracer.pid)
    pager.okay(page)
    assert not pager.daemon.logged("Value too old")


def test_an_unreadable_state_neither_opens_nor_closes_a_problem(lab):
    def blinded():
        run("mount", "--bind", closed, state)
        try:
            warning = pager.page("unreadable", "WARNING", "NVMe sessions")
            pager.stays_quiet()
            read = pager.daemon.read
        finally:
            run("umount", state)
        pager.okay(warning)
        return read

    lab.shell("start_nvmeof --reconnect-delay=1", undo="stop_nvmeof")
    [state] = Path("/sys/class/nvme").glob("*/state")
    closed = lab.write("closed", "")
    closed.chmod(0)
    pager = Pager(lab, wrapper=AS_NOBODY)
    pager.daemon.expect_problem("cannot read NVMe sessions")

    read = blinded()
    assert read.value("host", "objects-sessions-down") is None
    assert read.value("service-nvmeof-host") == 3
    assert len(pager.daemon.logged("plugin: cannot read NVMe sessions")) == 1

    shell("stop_nvmeof_target")
    page = pager.page("session_down", "FAILURE")
    assert blinded().problems() == {"session_down": 1, "unreadable": 1}

    shell("resume_nvmeof_target")
    pager.okay(page, "up again")


def test_a_mount_points_name_stays_text(lab):
    folder = Path('/run/a "b"\x1b[2J\n%s\u202e')
    folder.mkdir()
    lab.shell("start_nfs", undo="stop_nfs_target")
    run("mount", "--bind", "/run/nfs/mount", folder)
    run("umount", "/run/nfs/mount")
    lab.callback(run, "umount", folder)
    pager = Pager(lab)

    shell("stop_nfs_target")
    try:
        lab.use_nfs(folder)
        page = pager.page("session_down", "FAILURE",
                          r'/run/a "b".+\[2J.+%s.* is down')
        for text in (page.message, cmstat("--health", status=2).stdout,
                     cmstat("--sessions").stdout):
            assert "[2J" in text and text.replace("\n", "").isprintable()
    finally:
        shell("resume_nfs_target")

    pager.okay(page, "up again")
