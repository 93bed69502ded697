"""Checking that a page, the metrics and a probe give one cause."""
import re

from .pager import Pager
from .storage import problems
from .wait import wait_until
from .watchers import MetricsService

# Long enough for each session to have tried again before its page.
AFTER = 5


def causes_of(found):
    return {name: problem["cause"] for name, problem in found.items()}


class Witnesses:
    def __init__(self, lab):
        self.pager = Pager(lab, after=AFTER)
        self.metrics = MetricsService(lab, after=AFTER)

    def pages(self, *paths):
        """One for each path, in their order."""
        pages = [self.pager.page("session_down", "FAILURE") for _ in paths]
        return [next(page for page in pages if path.controller in
                     re.findall(r"\w+", page.message)) for path in paths]

    def assert_causes(self, *expected):
        """Takes pairs of a page and its cause. Gives the probe's problems."""
        for page, cause in expected:
            self.metrics.await_sample("problem_info", id=page.type_instance,
                                      cause=cause)
        wanted = {page.type_instance: cause for page, cause in expected}
        # One look gives what collectd has found, and a probe starts from that.
        wait_until(lambda: causes_of(problems(status=2)) == wanted,
                   f"collectd to find {wanted}")
        found = problems(status=2, seconds=AFTER)
        assert causes_of(found) == wanted, found
        return found

    def okays(self, *pages):
        for page in pages:
            self.pager.okay(page, "up again")
