"""The real collectd, from start to shutdown, under valgrind."""
import pytest

from harness.lab import ADDRESS6


@pytest.mark.long
def test_no_error_and_no_leak(lab):
    rules = lab.write("rules", "rules: [{service: servers, role: server}]")
    report = lab.folder / "valgrind"
    lab.hold_state("connect", 7000, address=ADDRESS6)
    lab.hold_state("listen", 7001, address="0.0.0.0")
    many = lab.hold_ids("many", 3000)
    lab.move_to_cgroup(many, "job_1")
    daemon = lab.collectd(
        f'RulesFile "{rules}"\nReportQueuePairs true\nMaxPeers 2\n'
        'CgroupName "/(job_[0-9]+)"\nDevice "/^rxe/"\nAlwaysReport "rds"\n'
        'ForgetAfter 1',
        interval=1,
        wrapper=["valgrind", f"--log-file={report}", "--leak-check=full",
                 "--keep-debuginfo=yes", "--read-inline-info=no"])
    daemon.expect_problem(str(rules))
    assert daemon.next_read().value("cgroup-job_1") == 3000

    lab.add_device("rxe1", "198.51.100.1")
    rules.write_text("rules: [{service: jobs, cgroup: '/job_*'}]")
    assert daemon.fresh_read().value("service-jobs") == 3000
    rules.write_text("rules: [{service: broken, local_port: x}]")
    lab.kill(many)
    daemon.read_until(lambda r: "process-many" not in r)
    daemon.stop()

    assert "ERROR SUMMARY: 0 errors" in report.read_text(), report.read_text()
