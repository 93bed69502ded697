"""The peer is another machine, and nobody says goodbye."""
from harness.cmstat import cmstat
from harness.lab import run
from harness.pager import Pager
from harness.peer import FAR_ADDRESS, FOLDER, NEAR_ADDRESS
from harness.wait import wait_until

AT_THE_PEER = f"RDMA_ADDR={FAR_ADDRESS};"


def test_the_cable_is_pulled_under_nfs_and_iser(lab, peer):
    peer.lab.shell(f"{AT_THE_PEER} start_iser_target && silence_iser_target &&"
                   f" start_nfs_target {NEAR_ADDRESS}",
                   undo="stop_nfs_target")
    # ARP fails about 3 seconds into the outage. If iSER has sent no ping by
    # then, it never does, and the session stays logged in. If its ping has
    # already timed out, it can hang.
    pings = ("-n 'node.conn[0].timeo.noop_out_interval' -v 1 "
             "-n 'node.conn[0].timeo.noop_out_timeout' -v 12")
    lab.shell(f"{AT_THE_PEER} connect_iser {pings} && connect_nfs",
              undo="disconnect_iser; disconnect_nfs")
    # Before the logout, for the reason that stop_iser gives.
    lab.callback(peer.lab.shell, "stop_iser_target")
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
    # Either may still hold the old connection's ID, in `connect`.
    print(run("rdma", "resource", "show", "cm_id"))
    assert read.value("service-nfs-client", "objects-up") == 1
    assert read.value("host", "objects-up") == 2
