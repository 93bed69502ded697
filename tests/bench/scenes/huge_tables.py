"""100,000 and 200,000 IDs with consecutive numbers, behind a wildcard
listener. A dump of these is slow, so only the smaller is dumped, and once."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

from measure import (RELEASED, bare_gets, cmstat, collectd, first, plain_dump,
                     reader)
from report import ROUNDS, in_turns, report
from stage import add_wildcard_listeners, hold_steady_ids, hold_table, scaled

HALF = "reader"


def many_rules():
    rules = "".join(f"- {{service: s{i % 10}, process: 'job{i}-*'}}\n"
                    for i in range(1000))
    Path("/run/rules.yaml").write_text("rules:\n" + rules)
    return 'RulesFile "/run/rules.yaml"'


def first_and_steady():
    """Medians of both. The first read includes starting the program."""
    firsts, steadies = [], []
    for _ in range(ROUNDS):
        with collectd() as program:
            firsts.append(program.read())
            steadies += program.reads(2)
    return median(firsts), median(steadies)


def read_alone(program):
    program.resume()
    cost = program.read()
    program.pause()
    return cost


def in_turns_of_one_read(starts):
    """Each program is started once, and paused while the others read."""
    with ExitStack() as programs:
        measures = {}
        for name, start in starts.items():
            program = programs.enter_context(start())
            program.reads(2)
            program.pause()
            measures[name] = partial(read_alone, program)
        return in_turns(measures, 2 * ROUNDS - 1)


def report_first_reads(case):
    costs = in_turns({"rdma-cmstat --summary": lambda: cmstat("--summary")})
    costs["first"], costs["steady"] = first_and_steady()
    report(f"{case}, collectd", costs, "first/steady",
           "rdma-cmstat --summary/steady")
    return costs["steady"]


def report_memory(size, empty_peak):
    """RSS can step up at first, so drift is taken after that."""
    with collectd() as program:
        program.reads(5)
        settled = program.memory("VmRSS")
        program.reads(8)
        growth = (program.memory("VmHWM") - empty_peak) / size
        drift = (program.memory("VmRSS") - settled) // 1024
    print(f"    peak RSS grows by {growth:.0f} bytes an ID; "
          f"RSS over the last 8 reads: {drift:+} KiB")


def huge():
    size = scaled(100000)
    with collectd() as program:
        program.reads(3)
        empty_peak = program.memory("VmHWM")

    add_wildcard_listeners(1, "-P", 1000)  # below the ports of the rest
    hold_table(size - 1)
    costs = in_turns_of_one_read({
        "collectd": collectd,
        "with 1,000 rules": lambda: collectd(options=many_rules()),
        "released": lambda: collectd(build=RELEASED),
        "reader": reader,
        "bare gets": bare_gets})
    costs["plain"] = first(plain_dump())
    report(f"{size:,} IDs", costs, "collectd/released", "collectd/bare gets",
           "reader/bare gets", "plain/collectd", "with 1,000 rules/collectd")
    report_memory(size, empty_peak)
    smaller = report_first_reads(f"{size:,} IDs")

    hold_steady_ids(size, first_host=4)
    larger = report_first_reads(f"{2 * size:,} IDs")
    print(f"    a steady read costs {larger / smaller:.2f} times that of "
          f"{size:,} IDs")


SCENES = [huge]
