"""Hundreds of network namespaces in exclusive mode."""

import re
import subprocess

from measure import BUILD, cmstat, collectd, steady
from report import in_turns, report
from stage import scaled, shell

HALF = "host"
GUEST_FLAG = "-knewest"


def measure(interval):
    return in_turns({"steady": lambda: steady(collectd(interval), 5),
                     "search": cmstat})


def report_sizes(case, costs):
    *smaller, largest = costs
    for kind, program in [("steady", "collectd's steady read"),
                          ("search", "rdma-cmstat, which searches them all")]:
        report(f"{case}: {program}",
               {f"at {size}": costs[size][kind] for size in costs},
               *(f"at {largest}/at {size}" for size in smaller))


def measure_behind(empty, already):
    """The last namespace has a device."""
    shell(f"""seq -f 'netns add empty%g' {already + 1} {empty} | ip -batch -
        ip netns add pod
        ip netns exec pod bash -ec '. "$SOURCE/tests/lab/fabric.sh"
            add_device inside 203.0.113.1/24'
        rdma dev set inside netns pod""")
    listing = subprocess.check_output([f"{BUILD}/rdma-cmstat", "--json"])
    if b'"inside"' not in listing or b'"pod"' not in listing:
        raise RuntimeError(f"the pod's device was not found: {listing}")
    costs = measure(0.3)
    shell("ip netns exec pod rdma link delete inside; ip netns delete pod")
    return costs


def empty_namespaces():
    shell("rdma system set netns exclusive")
    half, full = scaled(250), scaled(500)
    report_sizes("Namespaces without a device", {
        0: measure_behind(0, 0), half: measure_behind(half, 0),
        full: measure_behind(full, half)})
    shell("ip -all netns delete")


def measure_pods(pods, already):
    def batch(program, *lines):
        subprocess.run([program, "-b", "-"], text=True, check=True,
                       input="".join(f"{line.format(i)}\n" for line in lines
                                     for i in range(already, pods)))

    batch("ip", "netns add pod{0}", "link add vf{0} type dummy")
    batch("rdma", "link add vf{0} type rxe netdev vf{0}")
    batch("rdma", "dev set vf{0} netns pod{0}")
    metrics = subprocess.check_output([f"{BUILD}/rdma-cmstat", "--metrics"])
    if not re.search(rb"^rdma_cm_devices %d$" % (pods + 1), metrics, re.M):
        raise RuntimeError("not every pod's device was found")
    return measure(1)


def occupied_namespaces():
    shell("rdma system set netns exclusive")
    sizes = [scaled(size) for size in (125, 250, 500)]
    report_sizes("Namespaces with a device each", {
        size: measure_pods(size, already)
        for already, size in zip([0, *sizes], sizes)})


SCENES = [empty_namespaces, occupied_namespaces]
