"""Ten minutes of real churn under one collectd: `make endurance-lab`."""
import collections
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


def turn_over(lab, daemon, number):
    """A device, a job, a process name and a peer come, and are forgotten."""
    address = f"198.18.{number // 250}.{number % 250 + 1}"
    subjects = {f"device-guest{number}", f"cgroup-job_{number}",
                f"process-task{number}", "peer-" + address.replace(".", "_")}

    def is_exact_and(condition):
        def check(read):
            assert read.value("process-steady") == STEADY
            return condition(read)
        return check

    lab.add_device(f"guest{number}", address)
    pid = lab.hold_state("connect", 7000, f"-n task{number}", address)
    lab.move_to_cgroup(pid, f"job_{number}")
    daemon.read_until(is_exact_and(subjects.issubset))
    lab.kill(pid)
    lab.remove_device(f"guest{number}")
    daemon.read_until(is_exact_and(subjects.isdisjoint))


def test_memory_descriptors_and_series_stay_flat(lab):
    shell("start_nvmeof")
    lab.callback(shell, "stop_nvmeof")
    lab.hold_ids("trickle", 3000, "-r 2000")
    lab.hold_ids("blocks", 500, "-r 2000000 -b 500")
    lab.hold_ids("steady", STEADY)
    daemon = lab.collectd(
        'ReportQueuePairs true\nMaxPeers 5\nMaxProcesses 8\nForgetAfter 2\n'
        'CgroupName "/(job_[0-9]+)"', interval=1)

    minutes = collections.defaultdict(list)
    turns = 0
    start = time.monotonic()
    while (minute := int(time.monotonic() - start) // 60) < MINUTES:
        turn_over(lab, daemon, turns)
        minutes[minute + 1].append(sample(daemon))
        turns += 1

    made = daemon.read.value("device-rxe0", "connections-created")
    print(f"{daemon.read_count} reads, {made:.0f} IDs made; {turns} devices, "
          "jobs, process names and peers came and went")
    print("minute  peak RSS (KiB)  descriptors  series")
    summary = []
    for minute, samples in minutes.items():
        # A read has files of /proc open for a moment, so take the fewest.
        summary.append(Sample(max(s.rss_kib for s in samples),
                              min(s.descriptors for s in samples),
                              max(s.series for s in samples)))
        print("{:6}  {:14}  {:11}  {:6}".format(minute, *summary[-1]))

    settled, last = summary[1], summary[-1]
    assert last.rss_kib <= settled.rss_kib * 1.05
    assert last.descriptors <= settled.descriptors
    assert last.series <= settled.series * 1.05
