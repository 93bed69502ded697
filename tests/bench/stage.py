"""Setting scenes in the guest."""

import os
import signal
import subprocess
import time

from measure import BUILD

IDS_FOR_AN_ADDRESS = 50000
holders = []


def scaled(size):
    return max(size // int(os.environ["SCALE"]), 1)


def shell(script):
    """Runs bash with the lab's fabric.sh and consumers.sh."""
    lab = "$SOURCE/tests/lab"
    subprocess.run(
        ["bash", "-ec", f'. "{lab}/fabric.sh"; . "{lab}/consumers.sh"\n'
         + script], stdout=subprocess.DEVNULL, check=True)


def run_tool(program, *arguments):
    """One under tests/ in the build folder. Gives what it prints."""
    return subprocess.check_output(
        [f"{BUILD}/tests/{program}", *map(str, arguments)])


def hold(program, *arguments):
    """Runs a tool that prints a pid, which stays until the scene ends."""
    holders.append(int(run_tool(program, *arguments)))
    return holders[-1]


def hold_ids(count, *flags, address="192.0.2.1"):
    return hold("lab/holdids", *flags, address, count)


def hold_steady_ids(count, first_host=2):
    """Of one name, with consecutive numbers."""
    for host, done in enumerate(range(0, count, IDS_FOR_AN_ADDRESS),
                                first_host):
        hold("lab/makeids", "steady", "spaced", f"192.0.2.{host}", 1024,
             min(count - done, IDS_FOR_AN_ADDRESS), 0)


def hold_table(size):
    """Five of its IDs are replaced each second."""
    pool = min(50, size // 2)
    hold_ids(pool, "-r", 200000)
    hold_steady_ids(size - pool)


def hold_connections(count):
    """Both ends of each, with their QPs."""
    hold("lab/actor", "server", "serve", "192.0.2.1", 7000)
    hold("lab/actor", "client", "connect", "192.0.2.1", 7000, count)


def dial(manner, count):
    """Makes and closes connections. Gives seconds."""
    return float(
        run_tool("lab/dial", "dial", manner, "192.0.2.1", 7000, count))


def add_wildcard_listeners(count=1, *flags):
    hold_ids(count, "-s", "listen", *flags, address="0.0.0.0")


def add_devices(count):
    """Up to that many in all."""
    shell(f"""for ((i = 1; i < {count}; i++)); do
        [ -e /sys/class/infiniband/rxe$i ] || add_device rxe$i 198.51.100.$i/32
    done""")


def release_all():
    """Returns once the kernel has taken their IDs away."""
    def totals():
        return subprocess.check_output(["rdma", "resource"])

    while holders:
        os.kill(holders.pop(), signal.SIGKILL)
    before = None
    while before != (before := totals()):
        time.sleep(1)
