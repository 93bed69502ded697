"""Watching, slowing and stopping collectd's netlink calls, by strace."""
import collections
import itertools
import re
import struct
from pathlib import Path

from .wait import wait_until

# From <rdma/rdma_netlink.h> and <linux/netlink.h>.
NLDEV = 5 << 10
RES_QP_GET = NLDEV + 10
RES_CM_ID_GET = NLDEV + 11
ATTR_DEV_INDEX = 1
ATTR_RES_LQPN = 21
NLM_F_DUMP = 0x300

# Under emulation, a read of a large table can last as long as a hang.
PATIENT = "ProblemAfter 600"

RECEIVE = "recvmmsg"
REQUEST = re.compile(
    r'nlmsg_type=(\w+), nlmsg_flags=(\w+),[^}]*}(?:, "([^"]*)")?')

Request = collections.namedtuple("Request", "type is_dump attributes")


def is_dump(flags):
    return int(flags, 0) & NLM_F_DUMP == NLM_F_DUMP


class Trace:
    """`on_receive` is what strace's -e inject does to collectd's receives.

    A `brief` trace, for large tables, serves only `request_kinds`.
    """

    def __init__(self, path, on_receive=None, brief=False):
        self.path = path
        path.write_text("")
        calls = "sendto" if brief else f"execve,sendto,{RECEIVE}"
        self.wrapper = ["strace", "-f", "-o", path, "-X", "raw", "-xx", "-s",
                        "1" if brief else "128", "-e", f"trace={calls}"]
        if on_receive:
            self.wrapper += ["-e", f"inject={RECEIVE}:{on_receive}"]
        else:
            self.wrapper += ["--seccomp-bpf"]

    def calls(self, name):
        return [line for line in self.path.read_text().splitlines()
                if f" {name}(" in line]

    def requests(self):
        """All that were sent. Their attributes are 32-bit numbers."""
        found = []
        for kind, flags, payload in REQUEST.findall(
                "\n".join(self.calls("sendto"))):
            data = bytes.fromhex(payload.replace("\\x", ""))
            found.append(Request(int(kind, 0), is_dump(flags),
                                 dict(struct.iter_unpack("xxHI", data))))
        return found

    def request_kinds(self):
        """For each call in turn, its first request's (type, is_dump)."""
        firsts = [REQUEST.search(line) for line in self.calls("sendto")]
        return [(int(first[1], 0), is_dump(first[2]))
                for first in firsts if first]

    def receives(self):
        """For each receive in turn, its request's (type, is_dump)."""
        found = []
        for line in self.path.read_text().splitlines():
            if " sendto(" in line:
                kind, flags, _ = REQUEST.search(line).groups()
            elif f" {RECEIVE}(" in line:
                found.append((int(kind, 0), is_dump(flags)))
        return found


def tracer_of(daemon):
    """With strace's --daemonize, ending this process sets collectd free."""
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"TracerPid:\s*([1-9]\d*)", status)[1])


def stopped_in_mid_read(lab, fraction, of_dump=True):
    """Gives a collectd that is stopped just after a reply that brings IDs.

    A rehearsal lists those of its first dump, or of its first gets, and
    `fraction` says how far through them to stop.
    """
    rehearsal = Trace(lab.folder / "rehearsal")
    daemon = lab.collectd(PATIENT, wrapper=rehearsal.wrapper)
    daemon.next_read()
    daemon.stop()
    runs = itertools.groupby(enumerate(rehearsal.receives(), 1),
                             key=lambda numbered: numbered[1])
    numbers = next([number for number, _ in run] for kind, run in runs
                   if kind == (RES_CM_ID_GET, of_dump))

    number = numbers[int(fraction * len(numbers))]
    trace = Trace(lab.folder / "trace", f"signal=STOP:when={number}")
    daemon = lab.collectd(PATIENT, wrapper=[*trace.wrapper, "--daemonize"])
    wait_until(lambda: "stopped by SIGSTOP" in trace.path.read_text(),
               "collectd to be stopped")
    # It stays stopped, and is far faster without strace once it goes on.
    lab.kill(lab.adopt(tracer_of(daemon)))
    daemon.await_pause()
    return daemon
