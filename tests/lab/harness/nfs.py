"""An NFS server in this guest, with a disk of its own, and mounts of it."""
from .disks import MKFS, Writer
from .lab import ADDRESS, shell

EXPORT = "/run/nfs/export"


class NfsServer:
    def __init__(self, lab, disk):
        self._lab, self._exports = lab, 0
        # As systemd does on a real host.
        lab.shell("mount -t debugfs debugfs /sys/kernel/debug",
                  undo="umount -l /sys/kernel/debug")
        lab.shell(f"mkdir -p {EXPORT} && {MKFS['ext4'].format(disk.path)} &&"
                  f" mount {disk.path} {EXPORT} && start_nfs_target {ADDRESS}",
                  undo="stop_nfs_target; exportfs -ua; exportfs -f;"
                  f" umount {EXPORT}")
        self.stop()
        self.resume()

    def stop(self):
        shell("stop_nfs_target")

    def resume(self, grace_seconds=0):
        """With threads to spare, so that a hung write stops no other."""
        if grace_seconds:
            shell(f"rpc.nfsd -N 3 --rdma=20049 -G {grace_seconds} 4")
        else:
            # The newest kernels refuse to end the grace period early.
            shell("rpc.nfsd -N 3 --rdma=20049 -G 10 4 &&"
                  " { put Y /proc/fs/nfsd/v4_end_grace || true; }")

    def withdraw(self):
        shell(f"exportfs -u {ADDRESS}:{EXPORT} && exportfs -f")

    def export(self):
        shell("exportfs -i -o rw,fsid=0,insecure,no_root_squash"
              f" {ADDRESS}:{EXPORT}")

    def add_export(self, folder, disk):
        """Another file system, which a mount names by `folder`."""
        path = f"{EXPORT}/{folder}"
        self._exports += 1
        self._lab.shell(
            f"mkdir {path} && {MKFS['ext4'].format(disk.path)} &&"
            f" mount {disk.path} {path} && exportfs -i {ADDRESS}:{path}"
            f" -o rw,fsid={self._exports},insecure,no_root_squash",
            undo=f"exportfs -u {ADDRESS}:{path}; exportfs -f;"
            f" umount -l {path}")

    def mount(self, point="/srv/pg", version="4.2", port=20049, folder="",
              timeout=60):
        options = f"vers={version},proto=rdma,port={port},timeo={timeout}0"
        return NfsMount(self._lab, point, f"{ADDRESS}:/{folder}", options)


class NfsMount:
    def __init__(self, lab, point, source, options):
        self.point = point
        self._lab, self._writers = lab, []
        self._source, self._options = source, options
        lab.callback(self.unmount)
        self.mount()

    def mount(self):
        shell(f"mkdir -p {self.point} && mount -t nfs -o {self._options}"
              f" {self._source} {self.point}")

    def writer(self):
        self._writers.append(Writer(self._lab, f"{self.point}/journal"))
        return self._writers[-1]

    def unmount(self):
        """A look may keep it busy for a moment."""
        for writer in self._writers:
            writer.stop()
        shell(f"while grep -q ' {self.point} ' /proc/mounts; do"
              f" umount -ci {self.point} || sleep 0.2; done")
