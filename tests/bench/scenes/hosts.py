"""Whole hosts, with the default options. Each scene leaves its devices."""

from measure import RELEASED, cmstat, collectd, steady
from report import compare
from stage import (add_devices, add_wildcard_listeners, hold_connections,
                   hold_table, scaled, shell)

HALF = "host"
GUEST_FLAG = "-d"


def compare_with_released(case):
    no_errors = "ReportLinkErrors false"
    compare(case, {
        "collectd": lambda: steady(collectd(0.3), 5),
        "released": lambda: steady(collectd(0.3, build=RELEASED), 5),
        "without link errors": lambda: steady(collectd(0.3, no_errors), 5),
    }, "collectd/released", "collectd/without link errors")


def typical():
    shell("start_nvmeof; start_nfs; start_iser")
    hold_connections(20)
    compare_with_released(
        "A typical host: NVMe-oF, NFS, iSER and a program's 20 connections")
    compare("The same, rdma-cmstat", {
        "listing": cmstat,
        "--health": lambda: cmstat("--health"),
        "released listing": lambda: cmstat(build=RELEASED),
    }, "--health/listing", "listing/released listing")
    shell("stop_nvmeof; stop_nfs; stop_iser")


def peak_memory(**options):
    with collectd(**options) as program:
        program.reads(4)
        return program.memory("VmHWM")


def listeners():
    devices, count = scaled(30), scaled(1000)
    builds = {"collectd": {}, "released": {"build": RELEASED}}
    add_devices(devices)
    empty = {name: peak_memory(**builds[name]) for name in builds}
    add_wildcard_listeners(count)
    print(f"{devices} devices with {count:,} wildcard listeners")
    print("    peak RSS grows by, in bytes an ID: " + ", ".join(
        f"{name} {(peak_memory(**build) - empty[name]) / devices / count:.0f}"
        for name, build in builds.items()))


def devices():
    count = scaled(64)
    add_devices(count)
    compare_with_released(f"{count} idle devices")
    hold_table(500 - count)
    add_wildcard_listeners()
    compare_with_released(f"{count} devices and 500 IDs, with a wildcard "
                          "listener on each")


SCENES = [typical, listeners, devices]
