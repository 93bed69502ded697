"""Many NVMe namespaces on four paths, with both ends on this host."""

import glob
import time

from measure import collectd, plain_read, steady
from report import compare
from stage import scaled, shell

HALF = "host"
GUEST_FLAG = "-d"
PATHS = 4
ANA_STATES = "/sys/class/nvme/nvme*/nvme*c*n*/ana_state"
# With no controller meanwhile, since each new namespace would start a scan.
GROW = """
disconnect_nvmeof
for ((i = 2; i <= {count}; i++)); do
  namespace=$CONFIGFS/nvmet/subsystems/$NVME_NQN/namespaces/$i
  [ ! -d $namespace ] || continue
  mkdir $namespace
  put /dev/ram0 $namespace/device_path
  put 1 $namespace/enable
done
connect_many_nvmeof {paths}"""


def grow_to(count):
    shell(GROW.format(count=count, paths=PATHS))
    while len(glob.glob(ANA_STATES)) < count * PATHS:
        time.sleep(5)
    return compare(f"{count:,} namespaces on {PATHS} paths", {
        "collectd": lambda: steady(collectd()),
        "plain": lambda: steady(plain_read(ANA_STATES)),
    }, "collectd/plain")["collectd"]


def many_volumes():
    shell("start_nvmeof")
    few, many = scaled(250), scaled(1000)
    cost_of_few = grow_to(few)
    print(f"    {grow_to(many) / cost_of_few:.2f} times the cost of {few}")


SCENES = [many_volumes]
