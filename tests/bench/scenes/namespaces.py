"""Hundreds of network namespaces in exclusive mode. The last has a device."""

import subprocess

from measure import BUILD, cmstat, collectd, steady
from report import in_turns, report
from stage import scaled, shell

HALF = "host"
KERNEL = "newest"


def measure_behind(empty, already):
    shell(f"""seq -f 'netns add empty%g' {already + 1} {empty} | ip -batch -
        ip netns add pod
        ip netns exec pod bash -ec '. "$SOURCE/tests/lab/fabric.sh"
            add_device inside 203.0.113.1/24'
        rdma dev set inside netns pod""")
    listing = subprocess.check_output([f"{BUILD}/rdma-cmstat", "--json"])
    if b'"inside"' not in listing or b'"pod"' not in listing:
        raise RuntimeError(f"the pod's device was not found: {listing}")
    costs = in_turns({"steady": lambda: steady(collectd(0.3), 5),
                      "search": cmstat})
    shell("ip netns exec pod rdma link delete inside; ip netns delete pod")
    return costs


def many_namespaces():
    shell("rdma system set netns exclusive")
    half, full = scaled(250), scaled(500)
    costs = {0: measure_behind(0, 0), half: measure_behind(half, 0),
             full: measure_behind(full, half)}

    for kind, case in [("steady", "collectd's steady read"),
                       ("search", "rdma-cmstat, which searches them all")]:
        report(f"Behind empty namespaces: {case}",
               {f"behind {empty}": costs[empty][kind] for empty in costs},
               f"behind {full}/behind 0", f"behind {full}/behind {half}")


SCENES = [many_namespaces]
