"""Ten minutes of real churn under one collectd: `make endurance-lab`."""
import collections
import itertools
import os
import re
import time
from pathlib import Path

from harness.lab import shell

MINUTES = 10
STEADY = 5000
Sample = collections.namedtuple("Sample", "rss_kib descriptors series")


def sample(daemon):
    process = Path(f"/proc/{daemon.process.pid}")
    rss = re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())
    return Sample(int(rss[1]), len(os.listdir(process / "fd")),
                  sum(map(len, daemon.read.values())))


def turn_over(lab, number):
    """A device, a job, a process name and a peer that were never seen."""
    address = f"198.18.{number // 250}.{number % 250 + 1}"
    lab.add_device(f"guest{number}", address)
    pid = lab.hold_state("connect", 7000, f"-n task{number}", address)
    lab.move_to_cgroup(pid, f"job_{number}")
    return pid


def test_memory_descriptors_and_series_stay_flat(lab):
    shell("start_nvmeof")
    lab.callback(shell, "stop_nvmeof")
    lab.hold_ids("trickle", 3000, "-r 2000")
    lab.hold_ids("blocks", 500, "-r 2000000 -b 500")
    lab.hold_ids("steady", STEADY)
    daemon = lab.collectd(
        'ReportQueuePairs true\nMaxPeers 5\nMaxProcesses 8\nForgetAfter 20\n'
        'CgroupName "/(job_[0-9]+)"', interval=1)

    minutes = [[] for _ in range(MINUTES)]
    reads = 0
    start = time.monotonic()
    for number in itertools.count():
        minute = int(time.monotonic() - start) // 60
        if minute >= MINUTES:
            break
        pid = turn_over(lab, number)
        # A fixed pace, or the series within ForgetAfter would vary with load.
        while time.monotonic() < start + 5 * (number + 1):
            assert daemon.next_read().value("process-steady") == STEADY
            minutes[minute].append(sample(daemon))
            reads += 1
        lab.kill(pid)
        lab.remove_device(f"guest{number}")

    # A read has files of /proc open for a moment, so take the fewest.
    summary = [Sample(max(s.rss_kib for s in samples),
                      min(s.descriptors for s in samples),
                      max(s.series for s in samples)) for samples in minutes]
    made = daemon.read.value("device-rxe0", "connections-created")
    print(f"{reads} reads, {made:.0f} IDs made; {number} devices, jobs, "
          "process names and peers came and went")
    print("minute  peak RSS (KiB)  descriptors  most series")
    for minute, row in enumerate(summary, 1):
        print("{:6}  {:14}  {:11}  {:11}".format(minute, *row))

    settled, last = summary[1], summary[-1]
    assert last.rss_kib <= settled.rss_kib * 1.05
    assert last.descriptors == settled.descriptors
    assert last.series <= settled.series * 1.1
