"""--ok-to-stop and the tree of --volumes, on the reports of made-up hosts. The
lab shows that a real host's report gives the same answers as the host."""
import json
import os
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from harness.cmstat import cmstat, cmstat_table

OLD_REPORT = Path(os.environ["SOURCE"], "tests/lab/released/1.2/report.json")
A, B = "192.0.2.7", "2001:db8::8"


def path(peer, device="mlx5_0", reason=None, transport="rdma"):
    return {"name": "nvme0", "transport": transport, "up": reason is None,
            "state": "live", "reason": reason, "remote_address": peer,
            "remote_port": 4420, "device": device, "port": device and 1,
            "port_state": "active"}


def volume(*paths, name="nvme0n1", **more):
    return {"name": name, "state": "ok", "mounts": ["/srv/pg"],
            "layers": ["vg-pg"], "names": [name, "vg-pg", "/srv/pg"],
            "path_list": paths} | more


@pytest.fixture
def save(tmp_path):
    def save(*volumes, host="db1", **more):
        file = tmp_path / host
        file.write_text(json.dumps({
            "format": 2, "host": host, "version": "2.0.0", "volumes": volumes,
            "devices": [{"name": f"mlx5_{n}", "ports": [{"port": 1}]}
                        for n in range(3)]} | more))
        return file
    return save


@pytest.mark.parametrize("other, names, words", [
    (path(B), [A], None),
    (path(B), [A + ":4420"], None),
    (path(B), [A, "2001:DB8:0::8"], "would stop"),
    (path(B), ["192.0.2.0/24,2001:db8::/32"], "would stop"),
    (path(B), ["mlx5_0"], "would stop"),
    (path(B, "mlx5_1"), ["mlx5_0/1"], None),
    (path(B, "mlx5_1"), ["mlx5_0/1", B], "would stop"),
    (path(B, reason="down"), [A], "would stop"),
    (path(B, reason="failed"), [A], "would stop"),
    (path(B, reason="standby"), [A], "takes no I/O"),
    (path(B, reason="unknown"), [A], "not known"),
    (path(B, None), ["mlx5_0"], "same way"),
    (path(None, None, transport="tcp"), [A], "same way"),
    (path(None, None, transport="fc"), [A], None)])
def test_a_second_path_counts_only_if_it_is_sure(save, other, names, words):
    file = save(volume(path(A), other))

    first, *rest = cmstat("--ok-to-stop", *names, "--from", file,
                          status=1 if words else 0).stdout.splitlines()

    if words:
        assert first.startswith("NOT OK: 1 volume ")
        assert rest[0].startswith("db1: /srv/pg (nvme0n1) ")
        assert words in rest[0]
    else:
        assert first == "OK: I/O on 1 volume would go on (1 host read)"
        assert rest == []


def test_one_host_of_many_says_no(save):
    files = [save(volume(path(A), path(B))), save(volume(path(A)), host="db2")]

    answer = json.loads(cmstat("--from", *files, "--ok-to-stop", A, "mlx5_2",
                               "--json", status=1).stdout)

    assert (answer["ok"], answer["unused"]) == (False, ["mlx5_2"])
    assert [(each["host"], each["mounts"]) for each in answer["volumes"]] == [
        ("db2", ["/srv/pg"])]
    cmstat("--ok-to-stop", A, "--host", "db1", "--from", *files, status=0)


def test_a_mirror_may_lose_one_leg(save):
    def leg(peer, reason=None):
        return volume(path(peer, reason=reason), name=peer, array="md0",
                      spare_legs=1)

    files = [save(leg(A), leg(B), host=host) for host in ("db1", "db2")]
    cmstat("--ok-to-stop", A, "--from", *files, status=0)
    cmstat("--ok-to-stop", A, B, "--from", *files, status=1)
    cmstat("--ok-to-stop", A, "--from", save(leg(A), leg(B, "down")), status=1)


def test_only_volumes_that_it_touches_and_that_are_wanted_count(save):
    file = save(volume(path(A), let_go=True),
                volume(path(B, reason="down"), name="sda", state="stopped"))

    cmstat("--ok-to-stop", A, "--from", file, status=0)
    assert "stopped already" in cmstat("--ok-to-stop", B, "--from", file,
                                       status=1).stdout
    assert "no volume uses 192.0.2.99" in cmstat(
        "--ok-to-stop", "192.0.2.99", "--from", file, status=0).stdout


def test_what_is_in_doubt_is_not_ok(save, tmp_path):
    well = save(volume(path(A), path(B)))
    blind = save(host="blind", faults=["cannot read /sys"])

    for call, words in [
            (["array-a.example.org", "--from", well], "is not an address"),
            (["192.0.2.99", "--from", well, blind], "could not read"),
            (["192.0.2.99", "--from", well, tmp_path / "no"], "1 file could"),
            (["192.0.2.99", "--from", OLD_REPORT], "version 2.0"),
            ([A, "--host", "db9", "--from", well], "such a host")]:
        text = cmstat("--ok-to-stop", *call, status=1).stdout
        assert text.startswith("NOT OK") and words in text


@pytest.mark.parametrize("hours_east", [-8, 0, 5.5])
def test_a_report_must_be_fresh_in_any_time_zone(save, hours_east):
    zone = timezone(timedelta(hours=hours_east))

    def answer(minutes, status):
        then = datetime.now(zone) - timedelta(minutes=minutes)
        file = save(volume(path(A), path(B)),
                    time=then.isoformat(timespec="milliseconds"))
        return cmstat("--ok-to-stop", A, "--from", file, status=status).stdout

    assert answer(10, status=0).startswith("OK")
    assert "save a new --report" in answer(20, status=1)


def test_the_tree_goes_from_mount_to_port(save):
    file = save(volume(path(A), path(B, "mlx5_1", "failed")))

    lines = cmstat_table("--volumes", "-H", "--peer", B, "--volume", "vg-pg",
                         "--from", file, env={"LC_ALL": "C"})

    assert [line[:4] for line in lines] == [
        ["/srv/pg"],
        ["`-vg-pg"],
        ["db1", "`-nvme0n1", "ok", "-"],
        ["|-nvme0", "live", f"{A}:4420"],
        ["|", "`-mlx5_0/1", "active"],
        ["`-nvme0", "live", "failed", f"[{B}]:4420"],
        ["`-mlx5_1/1", "active"]]
