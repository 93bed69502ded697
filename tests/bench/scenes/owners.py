"""Thousands of owners, beside as many IDs under one on a second device."""

from contextlib import ExitStack
from statistics import mean
from time import sleep

from measure import collectd
from report import report
from stage import add_devices, hold, hold_steady_ids, scaled

HALF = "host"
OPTIONS = {"": "", " with CgroupName": 'CgroupName "/(job_[0-9]+)"'}
DEVICES = {"many": "rxe1", "one": "rxe0"}
# Owners are looked at again by the clock, so a read's share of that depends on
# the interval. Five reads at the usual one cover a whole turn.
INTERVAL = 10
READS = 5


def compare_owners(mode, count, case):
    add_devices(2)
    hold_steady_ids(count)
    hold("lab/makeids", "job", mode, "198.51.100.1", 1024, count)

    with ExitStack() as stack:
        programs = {}
        for suffix, options in OPTIONS.items():
            for name, device in DEVICES.items():
                program = stack.enter_context(collectd(
                    scaled(INTERVAL), f'{options}\nDevice "{device}"'))
                programs[name + suffix] = program
                program.read()
                sleep(1)  # so that they read one after another

        def turn():
            reads = [[program.read() for program in programs.values()]
                     for _ in range(READS)]
            return dict(zip(programs, map(mean, zip(*reads))))

        # In the first, the kernel has yet to make the files of /proc.
        for which in "the first minute", "later":
            report(f"{count:,} {case} with one ID each, {which}", turn(),
                   *(f"many{suffix}/one{suffix}" for suffix in OPTIONS))


def processes():
    compare_owners("crowd", scaled(3000), "processes")


def threads():
    compare_owners("threads", scaled(10000), "threads")


SCENES = [processes, threads]
