"""rdma-cmstat --metrics, on stdout and as a file that is kept current."""
import os
import re
import signal
import subprocess
import time

from harness.cmstat import PROGRAM, cmstat
from harness.lab import run
from harness.wait import PATIENCE, wait_until

LAST_READ = "rdma_cm_last_read_timestamp_seconds"


def samples(text):
    pairs = [line.rsplit(" ", 1) for line in text.split("\n")
             if line and not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series is repeated"
    return {name: float(value) for name, value in pairs}


def test_each_kind_of_subject_has_its_own_family(lab):
    lab.hold_state("connect", 7000, "-n pair")
    lab.hold_ids("holder", 2)
    rules = lab.write("rules.yaml", """\
rules: [{service: my pairs/1, process: pair}]
expect: [{name: pairs, service: my pairs/1, min_up: 2}]
""")
    began = time.time()

    found = samples(cmstat("--metrics", "--rules", rules, "--set",
                           "MaxPeers=5").stdout)

    assert began <= found[LAST_READ] <= time.time()
    assert 0 < found["rdma_cm_read_seconds"] < PATIENCE
    assert found.items() >= {
        'rdma_cm_ids{state="connect"}': 2,
        'rdma_cm_port_ids{device="rxe0",port="1",state="addr_bound"}': 2,
        'rdma_cm_service_ids{service="my pairs/1",state="connect"}': 2,
        'rdma_cm_process_all_ids{process="holder"}': 2,
        'rdma_cm_peer_up{peer="192.0.2.1"}': 2,
        "rdma_cm_read_errors_total": 0, "rdma_cm_problems": 0}.items()
    for family in ("ids", "port_ids", "service_ids", "process_ids"):
        assert sum(value for name, value in found.items()
                   if name.startswith(f"rdma_cm_{family}{{")) == 5


def test_any_name_stays_a_label(lab):
    for name in (b'"\\\n}', b"\xff", b"\\xff", b"\x1b[2J", "é".encode()):
        lab.hold_ids(name, 1)

    text = cmstat("--metrics").stdout

    assert {re.fullmatch(r'.*?"(.*)"}', name)[1]: value
            for name, value in samples(text).items()
            if name.startswith("rdma_cm_process_all_ids")} == {
        r'\"\\\n}': 1, r"\\xff": 2, r"\\x1b[2J": 1, "é": 1}


def test_a_full_disk_leaves_the_last_good_file(lab):
    def value(name):
        return path.exists() and samples(path.read_text())[name]

    disk, log = lab.folder / "disk", lab.folder / "log"
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk)
    lab.callback(run, "umount", "--lazy", disk)
    path = disk / "rdma_cm.prom"
    lab.hold_ids("holder", 1)
    with log.open("w") as stderr:
        writer = lab.start(PROGRAM, "--metrics", "--watch", "0.05", "--to",
                           path, stderr=stderr, umask=0o077)
    wait_until(lambda: value("rdma_cm_all_ids") == 1, "the first file")
    assert path.stat().st_mode & 0o777 == 0o644

    def fill():
        """A replacement that was under way frees some room again."""
        subprocess.run(["sh", "-c", f"cat /dev/zero >>{disk}/filler"],
                       stderr=subprocess.DEVNULL)
        return "No space left" in log.read_text()

    wait_until(fill, "the disk to be full")
    last_good = path.read_text()
    lab.hold_ids("holder", 1)
    cmstat("--metrics", "--to", path, status=1)
    assert path.read_text() == last_good

    (disk / "filler").unlink()

    wait_until(lambda: value("rdma_cm_all_ids") == 2, "a new file")
    wait_until(lambda: "written again" in log.read_text(), "the good news")
    writer.send_signal(signal.SIGTERM)
    assert writer.wait(PATIENCE) == 0
    assert os.listdir(disk) == [path.name]
    assert len(log.read_text().splitlines()) == 2
