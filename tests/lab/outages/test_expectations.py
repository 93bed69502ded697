"""What the rules file asks for, and a rules file that is broken."""
from harness.lab import ADDRESS, shell
from harness.pager import Pager, assert_health


def with_rules(lab, text):
    return Pager(lab, f'RulesFile "{lab.write("rules.yaml", text)}"')


def test_an_expectation_is_told_beside_its_cause(lab):
    lab.shell("start_nvmeof --reconnect-delay=1", undo="stop_nvmeof")
    pager = with_rules(lab, f"""\
expect:
  - name: target-b
    service: nvmeof-host
    remote_address: {ADDRESS}
    min_up: 3
  - {{name: fabric, device: "rxe*", min_active_ports: 1}}
""")
    assert pager.first_read["expect-target-b"] == {"objects-unmet": 0}

    shell("stop_nvmeof_target")
    unmet = pager.page("unmet", "FAILURE", "^target-b: 0 of 3 connections",
                       ADDRESS)
    cause = pager.page("session_down", "FAILURE")
    read = pager.daemon.fresh_read()
    assert read["expect-target-b"] == {"objects-unmet": 1}
    assert read["expect-fabric"] == {"objects-unmet": 0}

    shell("resume_nvmeof_target")
    pager.okay(unmet, "target-b is met again")
    pager.okay(cause)
    assert pager.daemon.fresh_read()["expect-target-b"] == {"objects-unmet": 0}


def test_a_listener_that_never_came_up(lab):
    pager = with_rules(lab, """\
expect:
  - {name: store, process: stored, min_listeners: 1, severity: warning}
""")
    page = pager.page("unmet", "WARNING", "^store: 0 of 1 listener")
    assert assert_health(1, ["unmet"], "--rules", lab.folder / "rules.yaml"
                         ) == [page.message]

    lab.actor("stored", "serve", 7000)
    pager.okay(page, "store is met again")


def test_a_bad_edit_of_the_rules(lab):
    good = "expect:\n  - name: no-leak\n    max_ids: 10\n"
    pager = with_rules(lab, good)
    path = lab.folder / "rules.yaml"
    pager.daemon.expect_problem(f"{path}:3:")

    lab.write("new", good.replace("10", "ten")).replace(path)
    page = pager.page("rules_broken", "WARNING", f"{path}:3:14: ")
    assert pager.daemon.fresh_read()["expect-no-leak"] == {"objects-unmet": 0}

    lab.write("new", good).replace(path)
    pager.okay(page)
