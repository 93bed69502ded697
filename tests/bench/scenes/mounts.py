"""Many mounts: of others, and of NVMe namespaces."""

import ctypes
import os
import subprocess
import time

from measure import BUILD, RELEASED, collectd, steady
from report import compare
from stage import scaled, shell

HALF = "host"
GUEST_FLAG = "-d"
libc = ctypes.CDLL(None, use_errno=True)
ADD_NAMESPACES = """
for ((i = {first}; i <= {last}; i++)); do
  namespace=$CONFIGFS/nvmet/subsystems/$NVME_NQN/namespaces/$i
  mkdir $namespace
  put /dev/ram0 $namespace/device_path
  put 1 $namespace/enable
done"""


def mount(source, point, kind):
    """With no process for each, which would take most of the time."""
    os.makedirs(point, exist_ok=True)
    if libc.mount(source.encode(), point.encode(), kind.encode(), 0, None):
        raise OSError(ctypes.get_errno(), f"cannot mount {source}")
    return point


def unmount(points):
    for point in points:
        libc.umount(point.encode())


def cost(case, interval):
    return compare(case, {
        "collectd": lambda: steady(collectd(interval)),
        "released": lambda: steady(collectd(interval, build=RELEASED)),
    }, "collectd/released")["collectd"]


def other_mounts():
    shell("start_nvmeof; start_nfs; mkfs.ext4 -q /dev/nvme0n1")
    points = [mount("/dev/nvme0n1", "/run/volume", "ext4")]
    alone = cost("A mounted namespace, and NFS", 0.3)
    count = scaled(2000)
    points += [mount("tmpfs", f"/run/others/{i}", "tmpfs")
               for i in range(count)]
    beside = cost(f"The same, beside {count:,} other mounts", 0.3)
    print(f"    {beside / alone:.2f} times the cost without them")
    unmount(points)
    shell("stop_nvmeof; stop_nfs")


def cost_with_nfs_in_use(case):
    shell("start_nfs")
    user = subprocess.Popen(
        [f"{BUILD}/tests/lab/writer", "/run/nfs/mount/journal"],
        stdout=subprocess.DEVNULL)
    result = cost(case, 0.3)
    user.kill()
    user.wait()
    shell("stop_nfs")
    return result


def busy_nfs():
    """Its counters come in one list of all mounts, from the oldest."""
    alone = cost_with_nfs_in_use("An NFS mount in use")
    count = scaled(2000)
    points = [mount("tmpfs", f"/run/older/{i}", "tmpfs") for i in range(count)]
    behind = cost_with_nfs_in_use(f"The same, behind {count:,} older mounts")
    print(f"    {behind / alone:.2f} times the cost without them")
    unmount(points)


def mount_namespaces(served, count):
    """They share one disk, to which nothing writes. The host connects last,
    since each new namespace would start a scan."""
    shell(ADD_NAMESPACES.format(first=served + 1, last=count)
          + "; connect_many_nvmeof 1")
    while not os.path.exists(f"/dev/nvme0n{count}"):
        time.sleep(1)
    points = [mount(f"/dev/nvme0n{i}", f"/run/volumes/{i}", "ext4")
              for i in range(1, count + 1)]
    result = cost(f"{count:,} mounted namespaces", 1)
    unmount(points)
    shell("disconnect_nvmeof")
    return result


def mounted_volumes():
    shell("start_nvmeof_target; mkfs.ext4 -qF -O ^has_journal /dev/ram0")
    few, many = scaled(250), scaled(1000)
    cost_of_few = mount_namespaces(1, few)
    print(f"    {mount_namespaces(few, many) / cost_of_few:.2f} times the cost"
          f" of {few}")


SCENES = [other_mounts, busy_nfs, mounted_volumes]
