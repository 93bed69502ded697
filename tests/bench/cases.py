"""The benchmark's scenes and its report. Runs in the guest."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from measure import BUILD, collectd, plain_dump, reader, run_once

RDMA = ("rdma", "-j", "resource", "show", "cm_id")
CMSTAT = (f"{BUILD}/rdma-cmstat", "--json")
holders = []


def hold(program, *arguments):
    holders.append(int(subprocess.check_output(
        [f"{BUILD}/tests/{program}", *map(str, arguments)])))
    return holders[-1]


def hold_ids(count, *flags, address="192.0.2.1"):
    return hold("lab/holdids", *flags, address, count)


def add_wildcard_listener():
    hold_ids(1, "-s", "listen", address="0.0.0.0")


def release_all():
    while holders:
        os.kill(holders.pop(), signal.SIGKILL)
    while subprocess.check_output(RDMA).count(b"cm-idn"):
        time.sleep(0.1)


def steady(program, count, before_each=lambda: None):
    with program:
        program.reads(3)
        return median(program.reads(count, before_each))


def first(start, count):
    costs = []
    for _ in range(count):
        with start() as program:
            costs.append(program.read())
    return median(costs)


def plain(count):
    with plain_dump() as program:
        return median(program.reads(count))


def command(words, count):
    runs = [run_once(*words) for _ in range(count)]
    return [median(part) for part in zip(*runs)]


def row(*cells):
    print("{:34}{:>9}{:>9}{:>9}{:>9}{:>14}{:>16}{:>15}".format(*cells))


def report(case, ours, alone, dump, rdma=None):
    def ms(value):
        return "-" if value is None else f"{value:.{int(value < 100)}f}"

    def ratio(a, b):
        return "-" if a is None or b is None else f"{a / b:.2f}"

    row(case, ms(ours), ms(alone), ms(dump), ms(rdma), ratio(alone, dump),
        ratio(dump, ours), ratio(rdma, ours))


def compare(case, count, rdma=None, before_each=lambda: None):
    ours = steady(collectd(), count, before_each)
    alone = steady(reader(), count, before_each)
    dump = plain(count)
    report(case, ours, alone, dump, rdma)
    return ours, dump


def many_rules():
    rules = "".join(f"- {{service: s{i % 10}, process: 'job{i}-*'}}\n"
                    for i in range(1000))
    Path("/run/rules.yaml").write_text("rules:\n" + rules)
    return 'RulesFile "/run/rules.yaml"'


def sizes(notes):
    """Grows one table, of which five IDs are replaced each second."""
    hold_ids(50, "-r", 200000)
    hold_ids(450)
    _, dump = compare("500 IDs", 9, command(RDMA, 5)[0])
    report("500, first read", None, first(reader, 5), dump)
    with collectd() as program:
        program.reads(3)
        small_peak = program.memory("VmHWM")

    churner = hold_ids(3000, "-r", 2000, "-w")
    hold_ids(6500)
    rdma = command(RDMA, 5)[0]
    medium, dump = compare("10,000 IDs", 9, rdma)
    report("10,000, first read", first(collectd, 5), first(reader, 5), dump)
    cmstat, cmstat_user = command(CMSTAT, 3)
    notes.append(f"rdma-cmstat --json, 10,000 IDs: {cmstat:.0f} ms "
                 f"({cmstat_user:.0f} in user space); rdma takes "
                 f"{rdma / cmstat:.1f} times that")
    compare("10,000, new wildcard listener", 5,
            before_each=add_wildcard_listener)
    os.kill(churner, signal.SIGUSR1)
    _, dump = compare("10,000, 500 replaced a second", 9)
    report("the same, first read", None, first(reader, 5), dump)
    holders.remove(churner)
    os.kill(churner, signal.SIGKILL)

    hold_ids(46500)
    hold_ids(46500, address="192.0.2.2")
    dump = plain(3)
    with collectd(4) as program:
        firsts = [program.read()]
        costs = program.reads(3)
        early = program.memory("VmRSS")
        costs += program.reads(6)
        growth = (program.memory("VmHWM") - small_peak) / 99500
        drift = (program.memory("VmRSS") - early) // 1024
    with collectd(4, many_rules()) as program:
        program.read()
        with_rules = median(program.reads(7))
    large = median(costs)
    firsts += [first(collectd, 1) for _ in range(2)]
    report("100,000 IDs", large, None, dump)
    report("100,000, 1,000 rules", with_rules, None, dump)
    report("100,000, first read", median(firsts), None, dump)
    cmstat, cmstat_user = command(CMSTAT, 1)
    notes += [
        f"rdma-cmstat --json, 100,000 IDs, one run: {cmstat:.0f} ms "
        f"({cmstat_user:.0f} in user space)",
        f"collectd from 10,000 to 100,000 IDs: {large / medium:.1f} times",
        f"peak RSS from 500 to 100,000 IDs: {growth:.0f} bytes an ID; "
        f"RSS over the last six reads: {drift:+} KiB"]


def queue_pairs(notes):
    hold("bench/holdpairs", "192.0.2.1", 7000, 500)
    without, dump = compare("1,000 connected IDs", 9)
    with_qps = steady(collectd(options="ReportQueuePairs true"), 9)
    report("the same, ReportQueuePairs", with_qps, None, dump)
    notes.append(f"ReportQueuePairs: {with_qps / without:.1f} times the CPU")


def devices(_):
    subprocess.run(["bash", "-ec", """. "$SOURCE/tests/lab/fabric.sh"
        for i in {1..63}; do add_device "rxe$i" "198.51.100.$i/32"; done"""],
                   check=True)
    hold_ids(50, "-r", 200000)
    hold_ids(386)
    add_wildcard_listener()
    compare("500 IDs, 64 devices", 9, command(RDMA, 5)[0])


def main():
    scenes = {scene.__name__: scene for scene in (queue_pairs, sizes, devices)}
    notes = []
    print(f"Linux {os.uname().release}, emulated. Median CPU ms for a read.")
    row("", "collectd", "reader", "plain", "rdma", "reader/plain",
        "plain/collectd", "rdma/collectd")
    for name in sys.argv[1:] or scenes:
        release_all()
        scenes[name](notes)
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
