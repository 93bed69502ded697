"""Setting scenes in the guest: devices, and processes that hold IDs."""
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .collectd import Collectd
from .iproute2 import kernel_totals
from .wait import PATIENCE, wait_until

ADDRESS = "192.0.2.1"
ADDRESS6 = "2001:db8::1"
DEVICES = Path("/sys/class/infiniband")
# The build's programs, where any user can reach them.
PROGRAMS = Path("/run/programs")
STATE = Path("/var/lib/rdma_cm")
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


def run(*command):
    words = [str(word) if isinstance(word, int) else word for word in command]
    return subprocess.run(words, stdout=subprocess.PIPE, check=True,
                          timeout=PATIENCE, errors="replace").stdout


def shell(script):
    """Runs bash with fabric.sh and consumers.sh."""
    lab = shlex.quote(str(Path(__file__).parents[1]))
    functions = f". {lab}/fabric.sh; . {lab}/consumers.sh"
    # A file, since daemons that the script starts would hold a pipe open.
    with tempfile.TemporaryFile("w+") as output:
        status = subprocess.call(
            ["bash", "-c", f"{functions}; {script}"],
            stdout=output, stderr=output, timeout=3 * PATIENCE)
        output.seek(0)
        assert status == 0, f"{script}: {output.read()}"


def prepare_guest():
    if "LAB_KERNEL" not in os.environ:
        raise RuntimeError("scenes change the kernel: use `tests/run lab`")
    PROGRAMS.mkdir()
    build = Path(os.environ["BUILD"])
    for program in [*build.glob("*.so"), *build.glob("tests/lab/*")]:
        if program.is_file() and os.access(program, os.X_OK):
            shutil.copy(program, PROGRAMS)
    os.environ["PATH"] += f":{PROGRAMS}"
    Path("/etc/collectd/rdma_cm.yaml").unlink(missing_ok=True)


def forget_state():
    """No test inherits what another's watcher kept, whoever ran that."""
    shutil.rmtree(STATE, ignore_errors=True)
    STATE.mkdir(exist_ok=True)
    STATE.chmod(0o777)


def link_of(device):
    path = DEVICES / device / "ports/1/gid_attrs/ndevs/0"
    return path.read_text().strip()


def has_exited(pid):
    try:
        stat = Path(f"/proc/{pid}/stat").read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return True
    return stat.rpartition(b") ")[2].startswith(b"Z")


class Lab(contextlib.ExitStack):
    """One test's scene. Closing it undoes all that was made through it."""

    def __init__(self):
        super().__init__()
        self.folder = self._new_folder()
        self._holders = set()
        self._links = {}
        self.callback(self._clear)
        forget_state()

    def _new_folder(self):
        folder = Path(tempfile.mkdtemp(dir="/run"))
        folder.chmod(0o777)
        return folder

    def _clear(self):
        # Removing a device blocks until every process has closed it.
        self.kill_all()
        for name in list(self._links):
            self.remove_device(name)
        if (DEVICES / "rxe0").exists():
            wait_until(lambda: kernel_totals()["cm_id"] == 0, "an empty table")

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path

    def collectd(self, *blocks, **options):
        daemon = Collectd(self._new_folder(), PROGRAMS, *blocks, **options)
        self.callback(daemon.finish)
        return daemon

    def shell(self, script, undo=None):
        """Runs `script` now, and `undo` when the scene ends."""
        if undo:
            self.callback(shell, undo)
        shell(script)

    def add_iwarp_device(self, name, address):
        """On Linux 6.12 only."""
        shell(f"add_iwarp_device {name} {address}/24")
        self._links[name] = link_of(name)

    def add_device(self, name, address):
        shell(f"add_device {name} {address}/24")
        self._links[name] = link_of(name)

    def rename_device(self, old, new):
        run("rdma", "dev", "set", old, "name", new)
        self._links[new] = self._links.pop(old)

    def remove_device(self, name):
        """By its network link, so that its address is free again."""
        folder = DEVICES / name.replace("/", "!")
        run("ip", "link", "delete", self._links.pop(name))
        wait_until(lambda: not folder.exists(), f"{name} to go")

    def set_link(self, name, state):
        """Takes a device's network link "down" or "up"."""
        run("ip", "link", "set", self._links[name], state)

    def set_carrier(self, name, is_on):
        """As if a device's cable were plugged in or pulled."""
        run("ip", "link", "set", self._links[name], "carrier",
            "on" if is_on else "off")

    def use_nfs(self, mount="/run/nfs/mount"):
        """Sends a request, which waits for as long as the server is away."""
        user = self.start("stat", "-f", mount, stdout=subprocess.DEVNULL)
        self.callback(self.kill, user.pid)

    def add_address(self, address):
        """One more for rxe0."""
        run("ip", "address", "add", f"{address}/24", "dev", "lab0")
        self.callback(run, "ip", "address", "del", f"{address}/24", "dev",
                      "lab0")

    def start(self, *command, **options):
        process = subprocess.Popen(command, **options)
        self.adopt(process.pid)
        return process

    def adopt(self, pid):
        self._holders.add(pid)
        return pid

    def hold_ids(self, name, count, options="", address=ADDRESS, wrapper=()):
        """Runs holdids as a process called `name`, and gives its pid."""
        return self.adopt(int(run(*wrapper, "holdids", "-c", name,
                                  *options.split(), address, str(count))))

    def hold_state(self, state, port, options="", address=ADDRESS):
        """Runs holdstate, and gives its pid."""
        process = self.start("holdstate", *options.split(), state, address,
                             str(port), stdout=subprocess.PIPE)
        with process.stdout:
            assert process.stdout.readline().startswith(b"ready")
        return process.pid

    def actor(self, name, part, port, *number, address=ADDRESS, wrapper=()):
        """Runs a part of actor.c that stays, and gives its pid."""
        return self.adopt(int(run(*wrapper, "actor", name, part, address, port,
                                  *number)))

    def rping(self, daemon, address=ADDRESS):
        """Gives the server, the client, and a read that has their IDs."""
        server = self.start("rping", "-s", "-a", address, "-p", "7174")
        daemon.read_until(lambda r: r.states("process-rping") == {"listen": 1})
        client = self.start("rping", "-c", "-a", address, "-p", "7174")
        return server, client, daemon.read_until(
            lambda r: r.states("process-rping") == {"listen": 1, "connect": 2})

    def knock(self, name, port, count, address=ADDRESS):
        """Tries connections in turn. Gives (established, failed)."""
        return tuple(map(int, run("actor", name, "knock", address, port,
                                  count).split()))

    def hoard(self, name, qps, mrs, mr_bytes=4096, wrapper=()):
        """Holds verbs objects and no ID, and gives the holder's pid."""
        return self.adopt(int(run(*wrapper, "actor", name, "hoard", qps, mrs,
                                  mr_bytes)))

    def make_ids(self, name, mode, count, *extra, port=10000, address=ADDRESS):
        """Runs makeids. Gives the pid that stays, or None for a burst."""
        pid = run("makeids", name, mode, address, port, count, *extra)
        return self.adopt(int(pid)) if pid else None

    def move_to_cgroup(self, pid, path, hierarchy="/sys/fs/cgroup"):
        cgroup = Path(hierarchy, path)
        cgroup.mkdir(parents=True, exist_ok=True)
        (cgroup / "cgroup.procs").write_text(str(pid))

    def kill_all(self):
        self.kill(*self._holders)

    def kill(self, *pids):
        """Returns once they have exited, and so their IDs are gone."""
        for pid in pids:
            self._holders.remove(pid)
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_until(lambda: all(map(has_exited, pids)), "processes to exit")
