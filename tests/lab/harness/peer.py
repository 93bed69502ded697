"""The second guest. It runs this file, and obeys the first over a cable."""
import errno
import functools
import traceback
from multiprocessing.connection import Client, Listener
from pathlib import Path

from .collectd import Collectd
from .lab import Lab, prepare_guest, run, shell
from .wait import PATIENCE, wait_until

NEAR_ADDRESS = "203.0.113.1"
FAR_ADDRESS = "203.0.113.2"
CONTROL = (FAR_ADDRESS, 7)
# Shared with the program `pair`, and with the second guest as its /mnt.
FOLDER = Path("/mnt/peer")
SCRIPT = """cd "$SOURCE/tests/lab" &&
exec python3 -X "pycache_prefix=$BUILD/bytecode" -m harness.peer
"""


class Remote:
    """Stands for an object in the second guest, and has its methods."""

    def __init__(self, connection, number):
        self._connection, self._number = connection, number

    def __getattr__(self, name):
        return functools.partial(self._call, name)

    def _call(self, name, *arguments, **options):
        self._connection.send((self._number, name, arguments, options))
        assert self._connection.poll(4 * PATIENCE), f"no answer to {name}"
        kind, result = self._connection.recv()
        assert kind != "failure", f"in the second guest: {result}"
        return Remote(self._connection, result) if kind == "object" else result


def call_peer():
    """None while the link, which has only just come up, carries nothing."""
    try:
        return Client(CONTROL)
    except OSError as error:
        if error.errno != errno.EHOSTUNREACH:
            raise
        return None


class Peer:
    """`lab` is a new Lab in the second guest, while that guest is on.

    A boot is slow, so the guest stays on for the next test.
    """

    def __init__(self, near_lab):
        self.lab = None
        shell(f"add_cabled_device cable {NEAR_ADDRESS}/24")
        near_lab.callback(self._unplug, near_lab)
        self.power_on()

    def _unplug(self, near_lab):
        try:
            near_lab.kill_all()
            if self.lab:
                self.lab.close()
        except BaseException:
            self.cut_power()
            raise
        finally:
            run("rdma", "link", "delete", "cable")
            run("ip", "link", "delete", "cable0")

    def power_on(self):
        ready = FOLDER / "ready"
        if not (FOLDER / "power").exists():
            ready.unlink(missing_ok=True)
            (FOLDER / "script").write_text(SCRIPT)
            (FOLDER / "power").touch()
        wait_until(ready.exists, "the second guest", patience=3 * PATIENCE)
        self.lab = Remote(wait_until(call_peer, "the cable to work"), 0)

    def cut_power(self):
        (FOLDER / "power").unlink(missing_ok=True)
        wait_until(lambda: not (FOLDER / "running").exists(), "it to be off")
        self.lab = None


def obey(connection):
    """For one test, which ends by closing its Lab."""
    objects = [Lab()]
    name = None
    while name != "close":
        number, name, arguments, options = connection.recv()
        try:
            result = getattr(objects[number], name)(*arguments, **options)
        except Exception:
            connection.send(("failure", traceback.format_exc()))
            continue
        if isinstance(result, Collectd):
            objects.append(result)
            connection.send(("object", len(objects) - 1))
        else:
            connection.send(("value", result))


def serve():
    prepare_guest()
    shell(f"add_cabled_device cable {FAR_ADDRESS}/24")
    with Listener(CONTROL) as listener:
        Path("/mnt/ready").touch()
        while True:
            with listener.accept() as connection:
                obey(connection)
            # The next test gets no IDs or counts from this one.
            shell("rdma link delete cable &&"
                  " rdma link add cable type rxe netdev cable0")


if __name__ == "__main__":
    serve()
