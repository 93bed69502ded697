"""CPU time, user and kernel, of programs in the guest. All in milliseconds."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

BUILD = os.environ["BUILD"]
RELEASED = os.environ.get("RELEASED")


class Repeater:
    """A program that reads again and again, and says so on stderr."""

    def __init__(self, command, end_of_read, says_ready):
        self.process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, errors="replace")
        self.end_of_read = end_of_read
        self.cpu = 0
        if says_ready:
            self.process.stderr.readline()
            self.start_timing()

    def start_timing(self):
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

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def end(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.end()


def plain_dump():
    return Repeater([f"{BUILD}/tests/bench/plaindump"], "read", True)


def plain_read(pattern):
    return Repeater([f"{BUILD}/tests/bench/plainread", pattern], "read", True)


def bare_gets():
    return Repeater([f"{BUILD}/tests/bench/baregets"], "read", True)


def reader(build=BUILD):
    return Repeater([f"{build}/tests/bench/reader"], "read", True)


def collectd(interval=1, options="", build=BUILD):
    """Its first read includes starting the daemon."""
    configuration = Path(tempfile.mkdtemp(dir="/run"), "collectd.conf")
    configuration.write_text(f"""
Hostname "bench"
BaseDir "/run"
Interval {interval}
PluginDir "{build}"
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
    command = ["collectd", "-f", "-C", configuration]
    return Repeater(command, "duration-read", False)


def steady(program, count=3, before_each=lambda: None):
    """The cost of a read, once the program has settled."""
    with program:
        program.reads(2)
        return median(program.reads(count, before_each))


def first(program):
    with program:
        return program.read()


def cmstat(*arguments, build=BUILD):
    return run_once(f"{build}/rdma-cmstat", *arguments)


def rdma():
    return run_once("rdma", "-j", "resource", "show", "cm_id")


def run_once(*command):
    """The CPU time of a whole command."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return (usage.ru_utime + usage.ru_stime) * 1000
