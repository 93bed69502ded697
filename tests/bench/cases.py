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
ROUNDS = 3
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
    while b"cm_id 0" not in subprocess.check_output(["rdma", "resource"]):
        time.sleep(0.5)


def steady(program, count, before_each=lambda: None):
    with program:
        program.reads(2)
        return median(program.reads(count, before_each))


def first(program):
    with program:
        return program.read()


def row(*cells):
    print("{:34}{:>9}{:>9}{:>9}{:>9}{:>14}{:>16}{:>15}".format(*cells))


def report(case, ours, alone, dump, rdma=None):
    def ms(value):
        return "-" if value is None else f"{value:.{int(value < 100)}f}"

    def ratio(a, b):
        return "-" if a is None or b is None else f"{a / b:.2f}"

    row(case, ms(ours), ms(alone), ms(dump), ms(rdma), ratio(alone, dump),
        ratio(dump, ours), ratio(rdma, ours))


def in_turns(rounds, *measures):
    """Medians of peers that take turns, as the emulator's speed drifts."""
    turns = [[measure() if measure else None for measure in measures]
             for _ in range(rounds)]
    return [None if None in costs else median(costs) for costs in zip(*turns)]


def compare(case, with_rdma=False, before_each=lambda: None):
    costs = in_turns(ROUNDS,
                     lambda: steady(collectd(), 3, before_each),
                     lambda: steady(reader(), 3, before_each),
                     lambda: steady(plain_dump(), 3),
                     (lambda: run_once(*RDMA)[0]) if with_rdma else None)
    report(case, *costs)
    return costs


def compare_first(case, with_collectd=False):
    costs = in_turns(ROUNDS,
                     (lambda: first(collectd())) if with_collectd else None,
                     lambda: first(reader()),
                     lambda: first(plain_dump()))
    report(case, *costs)


def many_rules():
    rules = "".join(f"- {{service: s{i % 10}, process: 'job{i}-*'}}\n"
                    for i in range(1000))
    Path("/run/rules.yaml").write_text("rules:\n" + rules)
    return 'RulesFile "/run/rules.yaml"'


def hold_table(size):
    """Five of its IDs are replaced each second."""
    hold_ids(50, "-r", 200000)
    for address in "192.0.2.2", "192.0.2.3":
        hold_ids(size // 2 - 25, "-P", 1024, address=address)


def note_cmstat(notes, size, rounds, with_rdma):
    runs = [(*run_once(*CMSTAT), run_once(*RDMA)[0] if with_rdma else 0)
            for _ in range(rounds)]
    total, user, rdma = map(median, zip(*runs))
    peer = f"; rdma takes {rdma / total:.1f} times that" if rdma else ""
    notes.append(f"rdma-cmstat --json, {size:,} IDs: {total:.0f} ms, "
                 f"{user:.0f} of them in user space{peer}")


def small(_):
    hold_table(500)
    compare("500 IDs", with_rdma=True)
    compare_first("500, first read")


def churn(_):
    hold_ids(3000, "-r", 2000)
    hold_ids(7000)
    compare("10,000, 500 replaced a second")
    compare_first("the same, first read")


def note_memory(notes, program, size, empty_peak):
    """RSS can step up in the first minute, so drift is taken after it."""
    program.reads(15)
    settled = program.memory("VmRSS")
    program.reads(20)
    growth = (program.memory("VmHWM") - empty_peak) / size
    drift = (program.memory("VmRSS") - settled) // 1024
    notes.append(f"peak RSS from none to {size:,} IDs: {growth:.0f} bytes an "
                 f"ID; RSS over the last 20 reads: {drift:+} KiB")


def large(notes):
    with collectd() as program:
        program.reads(3)
        empty_peak = program.memory("VmHWM")

    hold_table(10000)
    medium = compare("10,000 IDs", with_rdma=True)[0]
    compare_first("10,000, first read", with_collectd=True)
    note_cmstat(notes, 10000, 3, with_rdma=True)
    compare("10,000, new wildcard listener", before_each=add_wildcard_listener)

    release_all()
    hold_table(100000)
    runs = []
    for options in "", many_rules(), "":
        with collectd(3, options) as program:
            first_read = program.read()
            costs = program.reads(7)
            if not runs:
                note_memory(notes, program, 100000, empty_peak)
        runs.append((first_read, costs, first(plain_dump())))

    firsts, costs, dumps = zip(*runs)
    usual = median(costs[0] + costs[2])
    report("100,000 IDs", usual, None, median(dumps))
    report("100,000, 1,000 rules", median(costs[1]), None, median(dumps))
    report("100,000, first read", median(firsts), None, median(dumps))
    note_cmstat(notes, 100000, 1, with_rdma=False)
    notes.append(
        f"collectd from 10,000 to 100,000 IDs: {usual / medium:.1f} times")


def queue_pairs(_):
    hold("bench/holdpairs", "192.0.2.1", 7000, 500)
    without, with_qps, dump = in_turns(
        3, lambda: steady(collectd(), 3),
        lambda: steady(collectd(options="ReportQueuePairs true"), 3),
        lambda: steady(plain_dump(), 3))
    report("1,000 connected IDs", without, None, dump)
    report("the same, ReportQueuePairs", with_qps, None, dump)


def devices(_):
    subprocess.run(["bash", "-ec", """. "$SOURCE/tests/lab/fabric.sh"
        for i in {1..63}; do add_device "rxe$i" "198.51.100.$i/32"; done"""],
                   check=True)
    hold_table(436)
    add_wildcard_listener()
    compare("500 IDs, 64 devices", with_rdma=True)


def main():
    scenes = {scene.__name__: scene
              for scene in (small, queue_pairs, churn, large, devices)}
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
