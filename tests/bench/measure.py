"""CPU time, user and kernel, of programs in the guest. All in milliseconds."""

import os
import subprocess
import time
from pathlib import Path

BUILD = os.environ["BUILD"]


class Repeater:
    """A program that reads again and again, and says so on stderr."""

    def __init__(self, command, end_of_read, says_ready):
        self.process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, errors="replace")
        self.end_of_read = end_of_read
        self.cpu = 0
        if says_ready:
            self.process.stderr.readline()
            self.cpu = self.cpu_so_far()

    def cpu_so_far(self):
        # The id that clock_getcpuclockid(3) gives: all threads of a process.
        return time.clock_gettime(~self.process.pid << 3 | 2) * 1000

    def read(self):
        """The CPU time from the end of one read to the end of the next."""
        for line in self.process.stderr:
            if "errors-read" in line and not line.endswith(":0\n"):
                raise RuntimeError(f"a read failed: {line}")
            if self.end_of_read in line:
                before, self.cpu = self.cpu, self.cpu_so_far()
                return self.cpu - before
        raise RuntimeError(f"{self.process.args} ended")

    def reads(self, count, before_each=lambda: None):
        costs = []
        for _ in range(count):
            before_each()
            costs.append(self.read())
        return costs

    def memory(self, field):
        """A line of /proc/PID/status, in bytes."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def plain_dump():
    return Repeater([f"{BUILD}/tests/bench/plaindump"], "read", True)


def reader():
    return Repeater([f"{BUILD}/tests/bench/reader"], "read", True)


def collectd(interval=1, options=""):
    """Its first read includes starting the daemon."""
    Path("/run/bench.conf").write_text(f"""
Hostname "bench"
BaseDir "/run"
Interval {interval}
PluginDir "{BUILD}"
LoadPlugin rdma_cm
PluginDir "/usr/lib/collectd"
LoadPlugin csv
<Plugin rdma_cm>
{options}
</Plugin>
<Plugin csv>
DataDir stderr
</Plugin>
""")
    command = ["collectd", "-f", "-C", "/run/bench.conf"]
    return Repeater(command, "duration-read", False)


def run_once(*command):
    """The CPU time of a whole command: its total, and the user's part."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return (usage.ru_utime + usage.ru_stime) * 1000, usage.ru_utime * 1000
