"""Hundreds of NVMe-oF sessions, with both ends on this host."""

from pathlib import Path

from measure import RELEASED, collectd, steady
from report import compare
from stage import scaled, shell

HALF = "host"
GUEST_FLAG = "-d"
# Without a namespace to scan, and with as little of each queue as is allowed.
CONNECT = """
put 0 $CONFIGFS/nvmet/subsystems/$NVME_NQN/namespaces/1/enable
load nvme_rdma
for ((i = 0; i < {count}; i++)); do
  put "transport=rdma,traddr=$RDMA_ADDR,trsvcid=4420,nqn=$NVME_NQN,\\
nr_io_queues=1,queue_size=16,keep_alive_tmo=3000,duplicate_connect" \\
    /dev/nvme-fabrics
done"""


def grow_to(count):
    known = len(list(Path("/sys/class/nvme").glob("nvme*")))
    shell(CONNECT.format(count=count - known))
    return compare(f"{count} sessions", {
        "collectd": lambda: steady(collectd(0.5)),
        "released": lambda: steady(collectd(0.5, build=RELEASED)),
    }, "collectd/released")["collectd"]


def many_sessions():
    shell("start_nvmeof_target")
    few, many = scaled(125), scaled(500)
    cost_of_few = grow_to(few)
    print(f"    {grow_to(many) / cost_of_few:.2f} times the cost of {few}")


SCENES = [many_sessions]
