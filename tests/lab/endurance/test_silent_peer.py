"""The kernel takes over a minute to give up on a peer that never answers."""


def test_an_attempt_with_no_answer_ends_as_unreachable(lab):
    daemon = lab.collectd("ReportEvents true", interval=1)
    daemon.expect_problem("stuck")
    daemon.next_read()
    client = lab.actor("hopeful", "wait", 7000, 2, address="192.0.2.99")
    daemon.read_until(
        lambda read: read.value("host", "connections-failed-unreachable") == 2)
    assert daemon.read.value("host", "objects-up") == 0

    lab.kill(client)
    assert daemon.fresh_read().value("host", "connections-failed") == 2
