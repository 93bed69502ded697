"""Thousands of owners, beside the same IDs under one."""

from statistics import mean

from measure import collectd, steady
from report import in_turns, report
from stage import hold, hold_steady_ids, release_all, scaled

HALF = "host"
OPTIONS = {"": "", " with CgroupName": 'CgroupName "/(job_[0-9]+)"'}
# Owners are looked at again by the clock, so a read's share of that depends on
# the interval. Five reads at the usual one cover a whole turn.
INTERVAL = 10
READS = 5


def compare_owners(mode, count, case):
    hold_steady_ids(count)
    costs = in_turns({
        f"one{name}": lambda options=options: steady(collectd(0.4, options))
        for name, options in OPTIONS.items()})
    release_all()

    hold("lab/makeids", "job", mode, "192.0.2.1", 1024, count)
    plain, with_cgroups = OPTIONS.values()
    with collectd(scaled(INTERVAL), plain) as one:
        one.read()
        with collectd(scaled(INTERVAL), with_cgroups) as other:
            other.read()
            reads = [(one.read(), other.read()) for _ in range(READS)]
    for name, own_reads in zip(OPTIONS, zip(*reads)):
        costs[f"many{name}"] = mean(own_reads)
    report(f"{count:,} {case} with one ID each", costs,
           *(f"many{name}/one{name}" for name in OPTIONS))


def processes():
    compare_owners("crowd", scaled(3000), "processes")


def threads():
    compare_owners("threads", scaled(10000), "threads")


SCENES = [processes, threads]
