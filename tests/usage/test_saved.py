"""--from, on files that releases have saved, on a machine with no RDMA."""
import copy
import json
import os
import re
from pathlib import Path

import pytest

from harness.cmstat import cmstat, cmstat_ids, cmstat_table

RELEASED = Path(os.environ["SOURCE"], "tests/lab/released")
REPORT = RELEASED / "1.2/report.json"
LISTING = RELEASED / "1.1/listing.json"


def load(path):
    return json.loads(path.read_text())


@pytest.fixture
def save(tmp_path):
    def save(host, content):
        path = tmp_path / host
        path.write_text(json.dumps(content | {"host": host}))
        return path
    return save


def assert_kept(saved_rows, rows):
    assert saved_rows and len(rows) == len(saved_rows)
    for saved in saved_rows:
        assert any(row.items() >= saved.items() for row in rows), saved


@pytest.mark.parametrize("name, flag, key, status", [
    ("1.1/listing.json", "--json", "ids", 0),
    ("1.1/sessions.json", "--sessions", "sessions", 0),
    ("1.1/health.json", "--health", "problems", 2),
    ("1.2/report.json", "--explain", "ids", 0),
    ("1.2/report.json", "--sessions", "sessions", 0),
    ("1.2/report.json", "--volumes", "volumes", 0),
    ("1.2/report.json", "--health", "problems", 2)])
def test_what_a_release_saved_opens_whole(name, flag, key, status):
    path = RELEASED / name
    columns = [] if flag == "--health" else ["-o", "all"]
    result = cmstat("--json", flag, *columns, "--from", path, status=status)
    assert_kept(load(path)[key], json.loads(result.stdout)[key])


def test_filters_and_groups_work_across_hosts(save):
    files = [save(host, load(LISTING)) for host in ("a1", "a2", "b1")]
    assert cmstat_table(
        "-H", "--host", "a*", "--peer", "192.0.2.1:4420", "--state",
        "established", "--group-by", "host,service", "--from", *files) == [
        ["a1", "disks", "3"], ["a2", "disks", "3"]]


def test_problems_of_many_hosts_are_folded(save):
    well = load(REPORT) | {"status": "ok", "problems": [], "sessions": []}
    files = [save("well", well), save("new", load(REPORT)),
             save("old", load(RELEASED / "1.1/health.json"))]

    [problem] = json.loads(cmstat(
        "-j", "--health", "--kind", "session_down", "--from", *files,
        status=2).stdout)["problems"]

    assert problem["hosts"] == ["new", "old"]
    assert (problem["host"], problem["impact"]) == ("new", "stopped")
    cmstat("--health", "--host", "well", "--from", *files, status=0)
    assert cmstat_table("-H", "--sessions", "--state", "down", "-o", "host",
                        "--from", *files[:2]) == [["new"]]


def test_half_open_needs_the_peers_file(save):
    listing = load(LISTING)
    near = [row for row in listing["ids"] if row["service"] == "jobs"]
    far = [row for row in listing["ids"] if row["service"] == "store"]
    for row in near:
        row["remote_address"] = "192.0.2.7"
    for row in far:
        row["local_address"] = "192.0.2.7"
    client = save("client", listing | {"ids": near})

    def half_open(server_ids):
        server = save("server", listing | {"ids": server_ids})
        return [(row["host"], row["local_port"]) for row in
                cmstat_ids("--half-open", "--from", client, server)]

    port = near[0]["local_port"]
    assert half_open(far) == []
    assert half_open([row for row in far if row["remote_port"] != port]) == [
        ("client", port)]
    assert cmstat_ids("--half-open", "--from", client) == []


@pytest.mark.parametrize("spoil, advice", [
    (lambda text: text[:len(text) // 2], "cut short"),
    (lambda text: "", "cut short"),
    (lambda text: "ssh: no route to host\n", "no JSON"),
    (lambda text: "[1, 2]", "no report"),
    (lambda text: "[" * 100000, "no JSON"),
    (lambda text: json.dumps(json.loads(text) | {"format": 2}), "later"),
    (lambda text: json.dumps(json.loads(text) | {"ids": [1]}), "no object"),
    (lambda text: re.sub(r'(_port": ?)(\d+)', r'\1"\2"', text),
     "no whole number")],
    ids=["half", "empty", "words", "list", "deep", "later", "row", "port"])
def test_a_bad_file_is_named_and_the_others_are_read(tmp_path, spoil, advice):
    bad = tmp_path / "bad"
    bad.write_text(spoil(REPORT.read_text()))

    result = cmstat("--json", "--from", bad, LISTING, status=1)

    [line] = result.stderr.splitlines()
    assert str(bad) in line and advice in line
    assert len(json.loads(result.stdout)["ids"]) == len(load(LISTING)["ids"])


def test_a_file_that_is_too_large_or_missing_is_not_ok(tmp_path, save):
    well = save("well", load(REPORT) | {"status": "ok", "problems": []})
    large = tmp_path / "large"
    large.touch()
    os.truncate(large, 257 << 20)

    for path, advice in [(large, "256 MiB"), (tmp_path / "no", "No such")]:
        result = cmstat("--health", "--from", well, path, status=3)
        assert advice in result.stderr


def test_text_stays_text(save):
    evil = "a\x1b[2J\u202eb\nc"
    report = copy.deepcopy(load(REPORT))
    for key in ("ids", "sessions", "volumes", "problems"):
        for row in report[key]:
            row |= dict.fromkeys(
                ("process", "name", "target", "service", "message"), evil)
    path = save(evil, report)

    for view in ("--explain", "--summary", "--sessions", "--volumes",
                 "--health"):
        text = cmstat(view, "--from", path, status=None).stdout
        assert "\\x1b[2J" in text
        assert text.replace("\n", "").isprintable() and "\nc" not in text
