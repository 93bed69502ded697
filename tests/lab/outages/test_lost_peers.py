"""The peer is another machine, and nobody says goodbye."""
from harness.cmstat import cmstat
from harness.lab import run
from harness.pager import Pager, assert_health
from harness.peer import FAR_ADDRESS, FOLDER, NEAR_ADDRESS
from harness.wait import wait_until

AT_THE_PEER = f"RDMA_ADDR={FAR_ADDRESS};"


def test_the_targets_machine_loses_power(lab, peer):
    peer.lab.shell(f"{AT_THE_PEER} start_nvmeof_target")
    lab.shell(f"{AT_THE_PEER} connect_nvmeof --reconnect-delay=1",
              undo="disconnect_nvmeof")
    pager = Pager(lab)
    assert pager.first_read.value("service-nvmeof-host", "objects-up") == 3

    peer.cut_power()
    # An Identify command times out sooner than the lab's long keep-alive.
    lab.start("nvme", "admin-passthru", "/dev/nvme0", "--opcode=6",
              "--cdw10=1", "--data-len=4096", "--read", "--timeout=2000")

    page = pager.page("session_down", "FAILURE",
                      f"^nvmeof-host: 1 session to {FAR_ADDRESS}:4420 ",
                      "nvme0", "unreachable")
    read = pager.daemon.fresh_read()
    assert read.value("service-nvmeof-host", "objects-up") == 0
    assert read.value("port-cable-1", "gauge-active") == 1
    assert_health(2, ["session_down"])

    peer.power_on()
    peer.lab.shell(f"{AT_THE_PEER} start_nvmeof_target")
    pager.okay(page, FAR_ADDRESS, "up again")
    assert pager.daemon.fresh_read().value("host", "objects-up") == 3


def test_the_cable_is_pulled_under_nfs_and_iser(lab, peer):
    peer.lab.shell(f"{AT_THE_PEER} start_iser_target && silence_iser_target &&"
                   f" start_nfs_target {NEAR_ADDRESS}")
    # ARP fails about 3 seconds into the outage. If iSER has sent no ping by
    # then, it never does, and the session stays logged in. If its ping has
    # already timed out, it can hang.
    pings = ("-n 'node.conn[0].timeo.noop_out_interval' -v 1 "
             "-n 'node.conn[0].timeo.noop_out_timeout' -v 12")
    lab.shell(f"{AT_THE_PEER} connect_iser {pings} && connect_nfs",
              undo="disconnect_iser; disconnect_nfs")
    pager = Pager(lab)
    assert pager.first_read.value("host", "objects-up") == 2
    # ib_iser crashes the kernel if the target ever speaks on a connection that
    # the host has let go of. So the target, too, forgets it while cut off.
    peer.lab.shell("{ until rm /mnt/forget; do sleep 0.5; done;"
                   " stop_iser_target; resume_iser_target;"
                   " touch /mnt/forgotten; } &>/dev/null &")

    run("ip", "link", "set", "eth0", "down")
    try:
        lab.use_nfs()
        page = pager.page("port_down", "FAILURE", "iser-initiator",
                          "nfs-client", "port cable/1 .*is down", FAR_ADDRESS)
        read = pager.daemon.read_until_value(
            "host", "objects-sessions-down", 2)
        assert cmstat("--health", status=2).stdout.startswith("CRITICAL")
        assert read.value("host", "objects-up") == 0
        pager.stays_quiet()
    finally:
        (FOLDER / "forget").touch()
        wait_until((FOLDER / "forgotten").exists, "the target to forget")
        (FOLDER / "forgotten").unlink()
        run("ip", "link", "set", "eth0", "up")

    pager.okay(page, "cable/1 is active again")
    read = pager.daemon.fresh_read()
    assert read.value("host", "objects-sessions-down") == 0
    assert read.value("service-nfs-client", "objects-up") == 1
    # ib_iser keeps the old connection's ID in `connect` for a while.
    assert read.value("service-iser-initiator", "objects-up") in (1, 2)
