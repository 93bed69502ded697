"""A storage host and its target: two guests, each with its own collectd."""
from harness.cmstat import cmstat_ids
from harness.peer import FAR_ADDRESS, NEAR_ADDRESS

BY_ROLE = """\
rules:
  - {service: server, process: "*", role: server}
  - {service: client, process: "*", role: client}
"""


def services(read):
    return {name: read.states(f"service-{name}")
            for name in read.totals("service")}


def test_each_end_counts_its_own_ids_roles_and_peer(lab, peer):
    peer.lab.shell(f"RDMA_ADDR={FAR_ADDRESS} start_nvmeof_target",
                   undo="remove_nvmeof_target")
    lab.shell(f"RDMA_ADDR={FAR_ADDRESS} connect_nvmeof",
              undo="disconnect_nvmeof")
    # Each end serves the other, on the same port.
    lab.actor("store", "serve", 7000, address=NEAR_ADDRESS)
    peer.lab.actor("store", "serve", 7000, address=FAR_ADDRESS)
    caller = lab.actor("caller", "connect", 7000, 2, address=FAR_ADDRESS)
    peer.lab.actor("caller", "connect", 7000, 4, address=NEAR_ADDRESS)

    host, target = (
        end.collectd(f'MaxPeers 4\nRulesFile "{end.write("rules", BY_ROLE)}"',
                     interval=0.5)
        for end in (lab, peer.lab))

    near, far = host.next_read(), target.next_read()
    assert services(near) == {
        "nvmeof-host": {"connect": 3}, "client": {"connect": 2},
        "server": {"listen": 1, "connect": 4}}
    assert services(far) == {
        "nvmeof-target": {"listen": 1, "connect": 3}, "client": {"connect": 4},
        "server": {"listen": 1, "connect": 2}}
    assert near.totals("peer") == {"203_0_113_2": 9}
    assert far.totals("peer") == {"203_0_113_1": 9}
    assert near.totals("port") == {"rxe0-1": 0, "cable-1": 10}
    assert far.totals("port") == {"cable-1": 11}
    assert {(row["local_address"], row["remote_address"], row["remote_port"])
            for row in cmstat_ids("--role", "client")} == {
        (NEAR_ADDRESS, FAR_ADDRESS, 4420), (NEAR_ADDRESS, FAR_ADDRESS, 7000)}

    lab.kill(caller)

    target.read_until_value("service-server", "objects-total", 1)
    assert target.fresh_read().totals("peer") == {"203_0_113_1": 7}
    assert host.fresh_read().totals("peer") == {"203_0_113_2": 7}
