"""What nothing passive shows: the peer of an idle connection has gone."""
import json
import shutil
import time

from harness.cmstat import PROGRAM, cmstat, cmstat_table
from harness.lab import ADDRESS, ADDRESS6, run
from harness.pager import Pager
from harness.peer import FAR_ADDRESS, FOLDER, NEAR_ADDRESS
from harness.rails import FAR_IPV4, FAR_LINK_LOCAL, NEAR_IPV4, add_rails


def ping(*arguments, status=0, **options):
    result = cmstat("--json", "--ping", *arguments, status=status, **options)
    pings = json.loads(result.stdout)["pings"]
    for each in pings:
        assert (each["seconds"] is not None) == each["answered"]
    return [(each["remote_address"], each["link"], each["answered"],
             each["cause"]) for each in pings]


def half_open(lab, peer):
    peer.lab.shell(f"{PROGRAM} --report >/mnt/report.json")
    near = lab.write("near.json", cmstat("--report").stdout)
    return cmstat_table("-H", "--half-open", "-o", "process,remote",
                        "--from", near, FOLDER / "report.json")


def test_a_programs_peer_is_walled_off_loses_power_and_reboots(lab, peer):
    add_rails(lab, peer)
    peer.lab.actor("store", "serve", 7000, address=FAR_ADDRESS)
    lab.actor("caller", "connect", 7000, 2, address=FAR_ADDRESS)
    pager = Pager(lab)
    assert half_open(lab, peer) == []

    assert ping() == [(FAR_ADDRESS, "cable/1", True, None)]
    assert ping(FAR_IPV4, FAR_LINK_LOCAL) == [
        (FAR_IPV4, "rail1/1", True, None), ("fe80::2", "rail2/1", True, None)]
    assert ping("fe80::2", "--device", "rail2") == [
        ("fe80::2", "rail2/1", True, None)]
    assert ping(FAR_IPV4, "--local-address", NEAR_IPV4)[0][1:3] == (
        "rail1/1", True)
    # No refusal is counted there, so pings cannot page that host.
    counts = "/sys/class/infiniband/cable/ports/1"
    peer.lab.shell(f"grep -x 0 {counts}/cm_tx_msgs/rej &&"
                   f" grep -vx 0 {counts}/cm_rx_msgs/sidr_req")

    peer.lab.shell("drop_roce iifname rail1")
    assert ping(FAR_IPV4, FAR_ADDRESS, status=1) == [
        (FAR_IPV4, "rail1/1", False, "no_answer"),
        (FAR_ADDRESS, "cable/1", True, None)]

    peer.cut_power()
    run("ip", "neighbour", "flush", "all")
    assert ping(status=1) == [(FAR_ADDRESS, "cable/1", False, "peer_absent")]
    assert cmstat_table("-H", "-o", "up,local_address") == [
        ["yes", NEAR_ADDRESS]] * 2
    pager.stays_quiet()

    peer.power_on()
    assert half_open(lab, peer) == [["caller", f"{FAR_ADDRESS}:7000"]] * 2


def test_ping_needs_no_root_and_says_why_it_cannot_ask(lab):
    lab.add_iwarp_device("siw0", "198.51.100.1")
    lab.shell("chmod a+rw /dev/infiniband/*")
    assert ping(ADDRESS, ADDRESS6, "198.18.0.1", status=1, user="nobody",
                executable=shutil.copy(PROGRAM, lab.folder)) == [
        (ADDRESS, "rxe0/1", True, None), (ADDRESS6, "rxe0/1", True, None),
        ("198.18.0.1", None, False, "no_route")]
    assert "iWARP" in cmstat("--ping", "198.51.100.1", status=1).stderr
    assert "no peer" in cmstat("--ping").stderr

    lab.shell("rmmod rdma_ucm", undo="modprobe rdma_ucm")
    assert "rdma_ucm" in cmstat("--ping", ADDRESS, status=1).stderr


def test_many_dead_peers_are_asked_at_once(lab):
    """One after another, they would take longer than the test may."""
    peers = [f"192.0.2.{number}" for number in range(2, 202)]
    began = time.monotonic()
    found = ping(*peers, ADDRESS, status=1)
    print(f"{len(found)} peers in {time.monotonic() - began:.1f} s")
    assert [answered for _, _, answered, _ in found] == [False] * 200 + [True]
