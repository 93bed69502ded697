"""Seeded faults on a volume's two paths. `dd` judges what is told of it.

A failure prints the seed's history.
"""
import itertools
import random

import pytest

from harness.lab import shell
from harness.storage import Target, problems, start_dd
from harness.watchers import crash

AFTER = 2
STEPS = 25
FIRST_NUMBERS = itertools.count(100, 100)
ADDRESSES = {"rxe1": "198.51.100.1", "rxe2": "203.0.113.1"}


class Faulty:
    """A path, with the faults and repairs that its state allows."""

    def __init__(self, lab, target, number, device):
        lab.add_device(device, ADDRESSES[device])
        self.path = target.connect(ADDRESSES[device])
        self.device, self.link = device, f"lab{number}"
        self.is_inaccessible = False

    def moves(self):
        if self.path.state == "live":
            return [self.stop, self.toggle_ana, self.reset_device]
        if self.path.state:
            return [self.resume, self.path.give_up]
        return [self.reconnect]

    def stop(self):
        self.path.stop()
        self.path.await_state("connecting")

    def resume(self):
        self.path.resume()
        self.path.await_state("live")

    def toggle_ana(self):
        self.is_inaccessible ^= True
        self.path.set_ana_state(
            "inaccessible" if self.is_inaccessible else "optimized")

    def reset_device(self):
        shell(f"rdma link delete {self.device} &&"
              f" rdma link add {self.device} type rxe netdev {self.link}")

    def reconnect(self):
        self.is_inaccessible = False
        self.path.at_the_target("set_ana_state optimized")
        self.path.at_the_target("stop_nvmeof_target || true")
        # The host refuses a number that a reconnecting controller still has.
        self.path.at_the_target(
            f"put {next(FIRST_NUMBERS)} "
            "$CONFIGFS/nvmet/subsystems/*/attr_cntlid_min")
        self.path.resume()
        self.path.connect()

    def mend(self):
        if self.path.state == "connecting":
            self.resume()
        elif not self.path.state:
            self.reconnect()
        if self.is_inaccessible:
            self.toggle_ana()


class Watcher:
    """collectd, and the pages of all its runs."""

    def __init__(self, lab):
        self._lab, self._daemons = lab, []
        self._start()

    def _start(self):
        self.daemon = self._lab.collectd(f"Notify true\nProblemAfter {AFTER}",
                                         interval=0.4)
        self._daemons.append(self.daemon)
        self.daemon.next_read()

    def restart(self):
        self.daemon.stop()
        self._start()

    def crash(self):
        crash(self.daemon)
        self._start()

    def open_pages(self):
        pages = {}
        for daemon in self._daemons:
            for notification in daemon.notifications():
                if notification.severity == "OKAY":
                    del pages[notification.type_instance]
                else:
                    pages[notification.type_instance] = notification.message
        return pages

    def settle(self):
        """Gives a read by which all that is wrong or mended has been told."""
        start = self.daemon.fresh_read().time
        return self.daemon.read_until(lambda r: r.time > start + AFTER + 2)


def judge(lab, watcher, paths):
    present = [faulty.path for faulty in paths if faulty.path.state]
    dd = start_dd(lab, (present or [paths[0].path])[0].volume)
    read = watcher.settle()
    has_stopped = dd.poll() != 0
    found = problems(status=None)
    pages = watcher.open_pages()

    assert pages.keys() == found.keys()
    assert read.value("host", "objects-volumes-stopped") == has_stopped
    assert has_stopped == any(problem["impact"] == "stopped"
                              for problem in found.values()), found
    assert has_stopped == any("has stopped" in message
                              for message in pages.values()), pages
    return pages


@pytest.mark.parametrize("seed", [1, 2])
def test_dd_and_the_pages_agree(lab, seed):
    chance = random.Random(seed)
    target = Target(lab)
    paths = [Faulty(lab, target, number, device)
             for number, device in enumerate(ADDRESSES, 1)]
    watcher = Watcher(lab)

    for _ in range(STEPS):
        faulty = chance.choice(paths)
        moves = [chance.choice(faulty.moves())]
        if chance.random() < 0.25:
            moves.append(chance.choice([watcher.restart, watcher.crash]))
        for move in moves:
            print(faulty.device, move.__name__)
            move()
        pages = judge(lab, watcher, paths)
        if any(other.path.state != "live" for other in paths):
            assert pages

    for faulty in paths:
        faulty.mend()
    assert judge(lab, watcher, paths) == {}
