"""The values of one read, and the promises that every read must keep."""
import collections
import re

SUBJECT = re.compile(r"[A-Za-z0-9_-]{1,63}")
TOTAL = "objects-total"
UP = "objects-up"
COUNTERS = ("connections-", "errors-", "packets-", "total_time_in_ms-")
FLAGS = ("gauge-active", "objects-unmet")
SERVER_VALUES = {"objects-sessions", "objects-sessions-down",
                 "objects-volumes-stopped"}
PARTITIONS = (("port-",), ("service-",), ("module-", "process-"))


class Read(dict):
    """Maps each subject to its values, by TYPE-INSTANCE."""

    def __init__(self, time):
        super().__init__()
        self.time = time

    def add(self, subject, name, number):
        values = self.setdefault(subject, {})
        assert name not in values, f"{subject}/{name} was sent twice"
        values[name] = number

    @property
    def began(self):
        """No later than the moment when the kernel was first asked."""
        return self.time - self["host"]["duration-read"] - 0.001

    def value(self, subject, name=TOTAL):
        """None for a series that was not sent."""
        return self.get(subject, {}).get(name)

    def totals(self, kind):
        """objects-total of each subject KIND-NAME, by NAME."""
        return {
            subject.removeprefix(f"{kind}-"): values[TOTAL]
            for subject, values in self.items()
            if subject.startswith(f"{kind}-")
        }

    def family(self, subject, prefix):
        """The values under a prefix that are not zero, by the rest."""
        return {
            name.removeprefix(prefix): number
            for name, number in self.get(subject, {}).items()
            if name.startswith(prefix) and number
        }

    def states(self, subject):
        return self.family(subject, "current_connections-")

    def port_spaces(self, subject):
        return self.family(subject, "objects-ps-")

    def qp_states(self, subject):
        return self.family(subject, "objects-qp-")

    def problems(self):
        """How many are open, by kind."""
        return self.family("host", "objects-problem-")

    def check(self, previous):
        """The sums agree, names are safe, and no counter falls."""
        sums = collections.Counter()
        for subject, values in self.items():
            assert SUBJECT.fullmatch(subject)
            for name, number in values.items():
                assert number >= 0, (subject, name)
                if name.startswith(COUNTERS):
                    before = previous.value(subject, name) or 0
                    assert number >= before, (subject, name)
                if name in FLAGS:
                    assert number in (0, 1), (subject, name)
            assert values.get("objects-sessions-down", 0) <= values.get(
                "objects-sessions", 0), subject
            if subject.startswith("expect-"):
                assert list(values) == ["objects-unmet"], subject
            elif subject.startswith("server-"):
                assert set(values) == SERVER_VALUES, subject
            elif not subject.startswith("device-"):
                total = values[TOTAL]
                assert sum(self.states(subject).values()) == total, subject
                assert sum(self.port_spaces(subject).values()) == total
                up = values.get(UP, 0)
                assert up <= self.states(subject).get("connect", 0), subject
                for kinds in PARTITIONS:
                    if subject.startswith(kinds):
                        sums[kinds, TOTAL] += total
                        sums[kinds, UP] += up
        for (kinds, name), number in sums.items():
            assert number == self["host"].get(name, 0), (kinds, name)
        assert sum(self.problems().values()) == self["host"].get(
            "objects-problems", 0)
