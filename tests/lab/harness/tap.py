"""A pytest plugin that prints TAP, line by line, in place of the usual report.

A test passes only if its set-up, its body and its clean-up all do: the checks
that hold for every test are made in the clean-up.
"""
import os

import pytest

KERNEL = os.environ.get("LAB_KERNEL")


class Reporter:
    def __init__(self):
        self.phases = []

    def pytest_collection_finish(self, session):
        print(f"1..{len(session.items)}", flush=True)

    def pytest_collectreport(self, report):
        if report.failed:
            self.report(report.nodeid, [report])

    def pytest_runtest_logreport(self, report):
        self.phases.append(report)

    def pytest_runtest_logfinish(self, nodeid):
        self.report(nodeid, self.phases)
        self.phases = []

    def pytest_sessionfinish(self, session, exitstatus):
        # SCENES may match nothing here; tests/run fails a suite with no test.
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK

    def report(self, nodeid, phases):
        name = nodeid.split("/test_", 1)[-1].replace(".py::test_", ": ")
        where = f"Linux {KERNEL}: " if KERNEL else ""
        failures = [phase for phase in phases if not phase.passed]
        seconds = sum(getattr(phase, "duration", 0) for phase in phases)
        verdict = "not ok" if failures else "ok"
        print(f"{verdict} - {where}{name} ({seconds:.1f} s)", flush=True)

        notes = [phase.longreprtext for phase in failures]
        notes += [phases[-1].capstdout, phases[-1].capstderr * bool(failures)]
        for line in "\n".join(filter(None, notes)).splitlines():
            print(f"#   {line}", flush=True)


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    # pytest 8 asks for this whenever it explains a failed comparison.
    writer = config.get_terminal_writer()
    config.get_terminal_writer = lambda: writer
    config.pluginmanager.unregister(name="terminalreporter")
    config.pluginmanager.register(Reporter())
