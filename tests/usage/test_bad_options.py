"""A bad option stops collectd at its start, with a message that names it."""
import os

import pytest

from harness.collectd import Collectd
from harness.wait import PATIENCE

BAD_OPTIONS = """\
Frobnicate true
RulesFile 3
RulesFile ""
BuiltinRules "perhaps"
AlwaysReport 3
AlwaysReport ""
Device 3
Device "/(/"
IgnoreSelected 3
ReportPorts "perhaps"
ReportOwners true false
MaxProcesses "many"
MaxProcesses -1
MaxProcesses 1.5
MaxProcesses 1.0e30
ForgetAfter "soon"
ForgetAfter -1
StuckAfter true
StuckAfter -1
StuckAfter 1 2
ReportQueuePairs "perhaps"
CgroupName 3
CgroupName "("
CgroupName "no group"
MaxPeers -1
MaxPeers "all"
StateDir 3
RememberFor "a day"
RememberFor -1
ReportLinkErrors "perhaps"
""".splitlines()


@pytest.mark.parametrize("line", BAD_OPTIONS)
def test_refused_by_name(tmp_path, line):
    daemon = Collectd(tmp_path, os.environ["BUILD"], line)
    try:
        assert daemon.process.wait(PATIENCE) == 1
    finally:
        daemon.stop()
    option = line.split()[0]
    assert any(option in error for error in daemon.logged("[error]"))


def test_every_option_is_accepted_with_a_good_value(tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text("rules: []")
    daemon = Collectd(tmp_path, os.environ["BUILD"], f"""
        RulesFile "{rules}"
        BuiltinRules false
        AlwaysReport "one" "two"
        Device "/^no-such-device$/"
        IgnoreSelected false
        ReportPorts false
        ReportOwners false
        MaxProcesses 10
        ForgetAfter 0.5
        StuckAfter 120
        ReportQueuePairs true
        CgroupName "/(job_[0-9]+)"
        maxpeers 0
        StateDir "{tmp_path}"
        RememberFor 3600
        ReportLinkErrors false
        """)
    try:
        assert daemon.next_read().totals("service") == {"one": 0, "two": 0}
    finally:
        daemon.finish()
