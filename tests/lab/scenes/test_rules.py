"""Rules against real IDs, and a rules file that changes under collectd."""
import os
import signal

import pytest

from harness.lab import ADDRESS, ADDRESS6

BY_ROLE = """\
rules:
  - {service: server, role: server}
  - {service: client, role: client}
"""


def naming_all(service):
    return f"rules:\n  - service: {service}\n    process: '*'\n"


def with_rules(lab, text):
    return lab.collectd(f'RulesFile "{lab.write("rules.yaml", text)}"')


@pytest.mark.every_kernel
@pytest.mark.parametrize("address", [ADDRESS, ADDRESS6])
def test_a_server_stays_one_after_its_listener_has_closed(lab, address):
    pid = lab.hold_state("connect", 7000, address=address)
    daemon = with_rules(lab, BY_ROLE)
    read = daemon.next_read()
    assert read.states("service-server") == {"listen": 1, "connect": 1}
    assert read.states("service-client") == {"connect": 1}

    os.kill(pid, signal.SIGUSR1)

    daemon.read_until(lambda r: r.value("host") == 2)
    read = daemon.fresh_read()
    assert read.states("service-server") == {"connect": 1}
    assert read.states("service-client") == {"connect": 1}


@pytest.mark.every_kernel
def test_sharing_a_listeners_port_number_does_not_make_a_server(lab):
    lab.add_address("192.0.2.9")
    lab.hold_state("listen", 7000)
    lab.hold_ids("other-space", 1, "-s routed -P 7000 -p udp")
    lab.hold_ids("other-address", 1, "-s routed -P 7000", "192.0.2.9")

    read = with_rules(lab, BY_ROLE).next_read()

    assert read.states("service-server") == {"listen": 1}
    assert read.states("service-client") == {"route_resolved": 2}


def test_each_key_matches_and_the_first_rule_wins(lab):
    lab.add_device("rxe1", "198.51.100.1")
    lab.add_address("192.0.2.9")
    lab.hold_ids("a-very-long-program-name", 1)
    lab.move_to_cgroup(lab.hold_ids("x", 2), "system.slice/store.service")
    lab.hold_ids("x", 3, address="198.51.100.1")
    lab.hold_ids("x", 4, "-p udp")
    lab.hold_ids("x", 7, "-P 8000")
    lab.hold_ids("x", 6, address=ADDRESS6)
    lab.hold_state("addr", 9000)
    lab.hold_ids("x", 8, "-s resolved", "192.0.2.9")

    daemon = with_rules(lab, """\
rules:
  - {service: needs-both, process: x, local_port: 1}
  - {service: process, process: [nothing, a-very-long-program-name]}
  - {service: cgroup, cgroup: "/system.slice/*.service"}
  - {service: device, device: "rxe[1-9]"}
  - {service: port_space, port_space: UDP}
  - {service: local_port, local_port: 8001-8005}
  - {service: local_address, local_address: "2001:db8::/32"}
  - {service: remote_port, remote_port: 9000}
  - {service: remote_address, remote_address: 192.0.2.8/29}
  - {service: too-late, port_space: udp}
""")
    daemon.expect_problem("rules.yaml:11:5: warning: this rule never applies")

    assert daemon.next_read().totals("service") == {
        "needs-both": 0, "process": 1, "cgroup": 2, "device": 3,
        "port_space": 4, "local_port": 5, "local_address": 6, "remote_port": 1,
        "remote_address": 8, "too-late": 0, "other": 2}


def edit_in_place(path, text):
    """Leaves the size and the modification time as they were."""
    before = path.stat()
    with path.open("r+") as file:
        file.write(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def rename_over(path, text):
    new = path.with_name("new")
    new.write_text(text)
    new.replace(path)


def swap_symlink(path, text):
    target, link = path.with_name("second"), path.with_name("link")
    target.write_text(text)
    link.symlink_to(target)
    link.replace(path)


@pytest.mark.parametrize("change", [edit_in_place, rename_over, swap_symlink])
def test_a_changed_file_takes_effect_at_the_next_read(lab, change):
    path = lab.folder / "rules.yaml"
    path.symlink_to(lab.write("first", naming_all("old")))
    lab.hold_ids("holder", 2)
    daemon = lab.collectd(f'RulesFile "{path}"')
    assert daemon.next_read().totals("service") == {"old": 2}

    change(path, naming_all("new"))

    read = daemon.fresh_read()
    assert read.value("service-new") == 2
    assert not read.value("service-old")


def test_a_bad_edit_leaves_the_last_good_rules_in_force(lab):
    lab.hold_ids("holder", 2)
    path = lab.folder / "rules.yaml"
    daemon = with_rules(lab, naming_all("good"))
    daemon.expect_problem(f"{path}:3:5: ")
    assert daemon.next_read().value("host", "errors-rules") == 0

    rename_over(path, naming_all("bad").replace("process", "proces"))

    errors = daemon.fresh_read().value("host", "errors-rules")
    read = daemon.next_read()
    assert read.value("host", "errors-rules") == errors + 1 > 1
    assert read.totals("service") == {"good": 2}
    [line] = daemon.logged(f"{path}:3:5: ")
    assert "process" in line

    rename_over(path, naming_all("mended"))

    errors = daemon.fresh_read().value("host", "errors-rules")
    read = daemon.next_read()
    assert read.value("host", "errors-rules") == errors
    assert read.value("service-mended") == 2


@pytest.mark.parametrize("make", [lambda path: None, os.mkdir, os.mkfifo],
                         ids=["missing", "folder", "fifo"])
def test_an_unusable_file_does_not_stop_the_reads(lab, make):
    path = lab.folder / "rules.yaml"
    make(path)
    lab.hold_ids("holder", 2)
    daemon = lab.collectd(f'RulesFile "{path}"')
    daemon.expect_problem(str(path))

    for count in (1, 2, 3):
        read = daemon.next_read()
        assert read.value("host", "errors-rules") == count
        assert read.totals("service") == {"other": 2}
    assert len(daemon.logged(str(path))) == 1
