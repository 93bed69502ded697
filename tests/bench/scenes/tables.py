"""One device, with up to 20,000 IDs."""

from measure import (RELEASED, cmstat, collectd, first, plain_dump, rdma,
                     reader, steady)
from report import compare
from stage import (add_wildcard_listeners, hold_connections, hold_ids,
                   hold_steady_ids, hold_table, run_tool, scaled)

HALF = "reader"


def compare_steady(case, before_each=lambda: None, with_rdma=False):
    measures = {
        "collectd": lambda: steady(collectd(0.5), 3, before_each),
        "released": lambda: steady(collectd(0.5, build=RELEASED), 3,
                                   before_each),
        "plain": lambda: steady(plain_dump())}
    ratios = ["collectd/released", "plain/collectd"]
    if with_rdma:
        measures["rdma"] = rdma
        ratios.append("rdma/collectd")
    compare(case, measures, *ratios)


def compare_first(case):
    compare(f"{case}, first read", {
        "reader": lambda: first(reader()),
        "released": lambda: first(reader(RELEASED)),
        "plain": lambda: first(plain_dump()),
    }, "reader/released", "reader/plain")


def small():
    hold_table(500)
    compare_steady("500 IDs", with_rdma=True)
    compare_first("500 IDs")


def medium():
    size = scaled(10000)
    case = f"{size:,} IDs"
    hold_table(size)
    compare_steady(case, with_rdma=True)
    compare_first(case)
    compare(f"{case}, rdma-cmstat --json", {
        "command": lambda: cmstat("--json"),
        "released": lambda: cmstat("--json", build=RELEASED),
    }, "command/released")
    compare_steady(f"{case}, a new wildcard listener in each read",
                   add_wildcard_listeners)


def churn():
    case = f"{scaled(10000):,} IDs, 500 replaced a second"
    hold_ids(scaled(3000), "-r", 2000)
    hold_steady_ids(scaled(7000))
    compare_steady(case)
    compare_first(case)


def burst():
    size = scaled(20000)
    hold_steady_ids(size)

    with reader() as program:
        def read_after(count):
            """And the next read too, in case it pays some of the cost."""
            program.pause()
            if count:
                run_tool("lab/makeids", "burst", "burst", "192.0.2.1", 1024,
                         count)
            hold_ids(1)
            program.resume()
            return max(program.reads(2))

        program.reads(2)
        compare(f"{size:,} IDs; {size // 4:,} or {size:,} more come and go "
                "between two reads, and one stays", {
                    "quiet": lambda: read_after(0),
                    "burst": lambda: read_after(size // 4),
                    "long burst": lambda: read_after(size),
                }, "burst/quiet", "long burst/quiet")


def queue_pairs():
    pairs = scaled(500)
    option = "ReportQueuePairs true"
    hold_connections(pairs)
    compare(f"{2 * pairs:,} connected IDs", {
        "without QPs": lambda: steady(collectd(0.5)),
        "with": lambda: steady(collectd(0.5, option)),
        "released with": lambda: steady(collectd(0.5, option, RELEASED)),
    }, "with/without QPs", "with/released with")


SCENES = [small, queue_pairs, churn, medium, burst]
