"""contrib/check-host."""
import os
import shutil
import subprocess

import pytest

from harness.cmstat import PROGRAM, cmstat_ids
from harness.wait import PATIENCE


def check_host(lab, spoil, status):
    """As a plain user, with a command whose output passes through `spoil`."""
    real = shutil.copy(PROGRAM, lab.folder / "real")
    wrapper = lab.write("rdma-cmstat", f'#!/bin/sh\n{real} "$@" | {spoil}\n')
    wrapper.chmod(0o755)
    script = shutil.copy(f"{os.environ['SOURCE']}/contrib/check-host",
                         lab.folder)
    result = subprocess.run(
        [script], user="nobody", text=True, stdout=subprocess.PIPE, cwd="/",
        env={"PATH": f"{lab.folder}:/usr/bin"}, timeout=PATIENCE)
    assert result.returncode == status, result.stdout
    return result.stdout


@pytest.mark.long
def test_it_agrees_with_the_kernel_and_catches_a_difference(lab):
    lab.shell("start_nvmeof && start_nfs", undo="stop_nfs; stop_nvmeof")

    text = check_host(lab, "cat", 0)
    print(text)
    for line in ("devices: 1 agree", "ports: 1 agree", "sessions: 2 agree",
                 f"IDs: {len(cmstat_ids())} agree", os.uname().release,
                 "rxe0: "):
        assert line in text

    text = check_host(lab, "sed '/ listen/d; s/ live/ dead/'", 1)
    assert "IDs: DIFFER" in text and "sessions: DIFFER" in text
    assert "ports: 1 agree" in text
