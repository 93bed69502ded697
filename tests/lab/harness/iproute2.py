"""What iproute2's `rdma` sees: the independent witness."""
import collections
import json
import subprocess


def rdma(*arguments):
    return json.loads(subprocess.check_output(["rdma", "-j", *arguments]))


def kernel_ids():
    """By a plain dump."""
    return [row for row in rdma("resource", "show", "cm_id") if "state" in row]


def kernel_totals(device="rxe0"):
    return rdma("resource", "show", device)[0]


def subjects_of(row):
    yield "host"
    yield f"port-{row['ifname']}-{row.get('port', 'any')}"
    yield f"{'process' if 'pid' in row else 'module'}-{row['comm']}"


def assert_agrees_with_iproute2(read):
    states = collections.defaultdict(collections.Counter)
    for row in kernel_ids():
        for subject in subjects_of(row):
            states[subject][row["state"].lower()] += 1
    assert states == {
        subject: read.states(subject) for subject in read
        if read.states(subject) and not subject.startswith("service-")}
