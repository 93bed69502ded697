"""Counts stay exact while older IDs go, which is when a dump loses rows."""
import os
import signal
import subprocess

import pytest

from harness.cmstat import cmstat_table
from harness.trace import PATIENT, stopped_in_mid_read

STEADY = 5000


def created(read):
    return read.value("device-rxe0", "connections-created")


@pytest.mark.kernels("6.12", "5.10")
def test_a_steady_owner_is_exact_where_a_plain_dump_is_not(lab):
    """Only the loss of an older ID shifts a dump's rows, and after six seconds
    no older one is left. So that this holds on a machine of any speed, the
    storm begins when a first read and a plain dump are among the steady rows.
    """
    churners = [lab.hold_ids("trickle", 3000, "-w -r 2000"),
                lab.hold_ids("blocks", 2000, "-w -r 1500000 -b 500")]
    steady = lab.hold_ids("steady", STEADY)
    newcomer = stopped_in_mid_read(lab, 0.6)
    # It prints as it reads, and so stalls once the pipe is full.
    plain = lab.start("rdma", "resource", "show", "cm_id", "pid", str(steady),
                      stdout=subprocess.PIPE)
    plain.stdout.peek()
    veteran = lab.collectd(PATIENT)
    reads = [veteran.next_read()]

    for pid in churners:
        os.kill(pid, signal.SIGUSR1)
    while created(reads[-1]) < 1000:
        reads.append(veteran.next_read())
    newcomer.signal(signal.SIGCONT)
    reads.append(newcomer.next_read())
    newcomer.stop()
    summary = cmstat_table("--summary", "--noheadings", "--pid", steady)
    while len(reads) < 6 or created(veteran.read) < 5000:
        reads.append(veteran.next_read())
    veteran.stop()
    for pid in churners:
        os.kill(pid, signal.SIGSTOP)
    with plain.stdout:
        plain_count = sum(b"comm steady" in line for line in plain.stdout)

    assert {read.value("process-steady") for read in reads} == {STEADY}
    assert summary == [["other", "addr_bound", str(STEADY)]]
    assert 0 < plain_count < STEADY
