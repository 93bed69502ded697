"""What rdma-cmstat does before it asks the kernel anything."""
import os
import re
from pathlib import Path

import pytest

from harness.cmstat import cmstat

SOURCE = Path(os.environ["SOURCE"])
FLAGS = """json output noheadings summary watch qp explain rules check help
version service state pid id port module process cgroup device port-space role
local-port remote-port local-address remote-address no-builtin-rules
""".split()


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--([a-z][a-z-]*)", text))


def test_help_and_the_manual_page_name_every_flag():
    manual = (SOURCE / "contrib/cmstat/rdma-cmstat.8").read_text()
    assert flags_in(cmstat("--help").stdout) == set(FLAGS)
    assert flags_in(manual.replace("\\-", "-").replace("\\fB", " ")) >= set(
        FLAGS)


def test_version():
    assert re.fullmatch(r"rdma-cmstat \(collectd-rdma-cm\) \d+\.\d+\.\d+\n",
                        cmstat("--version").stdout)


@pytest.mark.parametrize("call, advice", [
    ("--frobnicate", "--help"),
    ("-Z", "--help"),
    ("stray", "--help"),
    ("--state", "needs a value"),
    ("--state conect", '"connect"'),
    ("--role sever", '"server"'),
    ("--port-space tpc", '"tcp"'),
    ("--output link,onwer", '"OWNER"'),
    ("--output qp_state", "--qp"),
    ("--summary --output link", "--output"),
    ("--pid -1", "number"),
    ("--id 4294967296", "number"),
    ("--port one", '"any"'),
    ("--local-port 65536", "--local-port"),
    ("--remote-port 9-1", "--remote-port"),
    ("--local-address 192.0.2.0/33", "--local-address"),
    ("--remote-address example.org", "--remote-address"),
    ("--watch 0", "seconds"),
    ("--watch nan", "seconds"),
])
def test_a_wrong_call_gets_one_line_of_advice(call, advice):
    result = cmstat(*call.split(), status=2)
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    assert advice in line


def test_a_wrong_value_is_not_echoed_raw():
    message = cmstat("--state", "\x1b[2J\n", status=2).stderr
    assert message.removesuffix("\n").isprintable()


@pytest.mark.parametrize("name", ["builtin-rules.yaml", "example-rules.yaml"])
def test_check_accepts_the_shipped_rules(name):
    assert cmstat("--check", SOURCE / "collectd.conf.d" / name).stderr == ""


@pytest.mark.parametrize("flag", ["--check", "--rules"])
def test_a_broken_rules_file_is_reported_by_place(tmp_path, flag):
    path = tmp_path / "rules.yaml"
    path.write_text("rules:\n  - service: a\n    role: sever\n")
    [line] = cmstat(flag, path, status=1).stderr.splitlines()
    assert line.removeprefix("rdma-cmstat: ").startswith(f"{path}:3:11: ")
    assert '"server"' in line


def test_check_fails_for_a_missing_file(tmp_path):
    path = tmp_path / "missing"
    assert str(path) in cmstat("--check", path, status=1).stderr
