"""contrib/demo on a host that has RDMA."""
import os

from harness.lab import run


def test_it_uses_the_hosts_devices(lab):
    pid = lab.hold_state("connect", 7000, "-n pair")

    lines = run(f"{os.environ['SOURCE']}/contrib/demo", "--built",
                os.environ["BUILD"]).splitlines()

    assert "process-pair 3 1 2 - 1".split() in map(str.split, lines)
    assert all(f"pair({pid})" in line for line in lines[-3:])
