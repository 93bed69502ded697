"""What is behind a target, what sits on a volume, and the program on top.

A scene must end with I/O that works or fails: nothing can undo one that hangs.
"""
import contextlib
import os
import time
from pathlib import Path

from .lab import shell
from .wait import wait_until

MKFS = {"ext4": "mkfs.ext4 -qF -b 4096 -J size=4 -N 64 -E nodiscard {} 48M",
        "xfs": "mkfs.xfs -qfK {}",
        "btrfs": "mkfs.btrfs -qfK {}"}


class Disk:
    """A disk for a target to offer, which can hang, fail or be slow."""

    def __init__(self, lab, name="shelf"):
        self.name, self.path = name, f"/dev/mapper/{name}"
        lab.shell(f"add_disk {name}", undo=f"remove_disk {name}")

    def hang(self):
        shell(f"hang_disk {self.name}")

    @contextlib.contextmanager
    def hanging(self):
        self.hang()
        try:
            yield time.time()
        finally:
            self.mend()

    def fail(self):
        shell(f"fail_disk {self.name}")

    def slow(self, milliseconds):
        shell(f"slow_disk {self.name} {milliseconds}")

    def mend(self):
        shell(f"mend_disk {self.name}")


class Writer:
    """The judge of a scene: writer.c, on a file or a disk."""

    def __init__(self, lab, path):
        self._log = lab.folder / f"writer-{time.monotonic_ns()}"
        with self._log.open("w") as log:
            self.process = lab.start("writer", path, stdout=log)
        lab.callback(self.stop)
        self.await_success()

    def writes(self, since=0):
        """When each ended, and its errno."""
        lines = self._log.read_text().split("\n")[:-1]
        return [(float(end), int(error))
                for end, error in map(str.split, lines) if float(end) > since]

    def _await(self, is_wanted, what):
        """The first write to end after this call may have begun before it."""
        now = time.time()
        return wait_until(lambda: next(
            (end for end, error in self.writes(now)[1:] if is_wanted(error)),
            None), what)

    def await_success(self):
        return self._await(lambda error: error == 0, "a write to work")

    def await_failure(self):
        return self._await(lambda error: error != 0, "a write to fail")

    def assert_never_failed(self):
        self.await_success()
        assert not any(error for _, error in self.writes())

    def hangs_since(self, moment):
        return self.process.poll() is None and not self.writes(moment)

    def stop(self):
        self.process.kill()
        wait_until(lambda: self.process.poll() is not None, "the writer's end")


class Mount:
    """A new file system on `device`."""

    def __init__(self, lab, device, kind="ext4", point="/srv/pg",
                 options="rw"):
        self.point = point
        self._lab, self._kind, self._options = lab, kind, options
        self._writers = []
        shell(f"mkdir -p {point} && {MKFS[kind].format(device)}")
        lab.callback(self.unmount)
        self.mount(device)

    def mount(self, device):
        shell(f"mount -t {self._kind} -o {self._options} {device}"
              f" {self.point}")

    def writer(self):
        self._writers.append(Writer(self._lab, f"{self.point}/journal"))
        return self._writers[-1]

    def commit(self):
        """On a disk that fails, this is what makes the file system give up.
        A failed write of data alone does not."""
        shell(f"touch {self.point}/mark; sync -f {self.point}; :")

    def stop_writers(self):
        for writer in self._writers:
            writer.stop()

    def unmount(self):
        self.stop_writers()
        shell(f"! grep -q ' {self.point} ' /proc/mounts"
              f" || umount -c {self.point}")


def add_partition(device):
    partition = device + ("p1" if device[-1].isdigit() else "1")
    shell(f"echo , | sfdisk -q {device}")
    wait_until(Path(partition).exists, partition)
    return partition


class LogicalVolume:
    """data/pg, mirrored if it has several devices. LVM is shown only those,
    since a target in this guest has the same labels on its own disk."""

    device = "/dev/mapper/data-pg"

    def __init__(self, lab, *devices):
        mirror = "--type raid1 -m1 --nosync" if devices[1:] else ""
        lab.callback(self.deactivate)
        shell("load dm_raid raid1" if mirror else ":")
        self._lvm(devices, f"vgcreate -q data {' '.join(devices)}")
        self._lvm(devices, f"lvcreate -qy -Zn -L64M -n pg {mirror} data")

    def _lvm(self, devices, command):
        shell(f"lvm {command} --devices {','.join(devices)} --config"
              " 'activation { udev_sync=0 udev_rules=0 monitoring=0 }"
              " backup { backup=0 archive=0 }'")

    def activate(self, *devices):
        self._lvm(devices, "vgchange -qay data")

    def deactivate(self):
        shell("for map in /dev/mapper/data-pg{,_*}; do [ ! -e $map ]"
              " || dmsetup remove --retry ${map##*/}; done; rm -rf /dev/data")


def add_mirror(lab, *devices):
    lab.shell("load md_mod raid1 && mdadm --create /dev/md0 -qR -l1"
              f" -n{len(devices)} --assume-clean --bitmap=none --size=56M"
              f" {' '.join(devices)}", undo="mdadm -q --stop /dev/md0")
    return "/dev/md0"


class Multipath:
    """The map that multipathd would make of these disks. It fails I/O when it
    has no path, and reinstates one only when told to."""

    name, device = "mpatha", "/dev/mapper/mpatha"

    def __init__(self, lab, *devices):
        folder = Path("/sys/block", os.path.basename(devices[0]))
        size = (folder / "size").read_text().strip()
        wwid = (folder / "device/wwid").read_text().strip()
        paths = " ".join(f"{device} 1" for device in devices)
        lab.shell(
            f"load dm_multipath dm_round_robin && dmsetup create {self.name}"
            f" --uuid mpath-{wwid.replace('naa.', '3')} --table '0 {size}"
            f" multipath 0 0 1 1 round-robin 0 {len(devices)} 1 {paths}'",
            undo=f"dmsetup remove --retry {self.name}")

    def fail(self, device):
        shell(f"dmsetup message {self.name} 0 fail_path {device}")

    def reinstate(self, device):
        shell(f"dmsetup message {self.name} 0 reinstate_path {device}")
