"""--net routed."""

import os
import re
import signal
import socket
import subprocess

import pytest
from lab import NODE, PRIVATE, PUBLIC, make_in_network_of
from node import Sandbox, eventually
from remote.tls_node import TlsNode

SERVE = "echo hello > hello; python3 -m http.server 8000"


def reaches(box, address):
    result = box.ok("compute_exec", command=f"curl -s --noproxy '*' -m 5 {address}/hello")
    assert result["exit_code"] in (0, 7), "a refusal is prompt"
    return result["stdout"] == "hello\n"


def serving(sandbox):
    box = sandbox("--net", "routed")
    box.ok("compute_exec", command=SERVE, background=True)
    eventually(lambda: reaches(box, "localhost:8000"))
    return box, box.info()["address"]


def test_public_hosts_are_reached_by_name_from_the_nodes_address(lab, node, sandbox):
    box = sandbox("--net", "routed")
    assert "proxy" not in box.sh("env") and reaches(box, "site.test")
    assert lab.seen[-1][2].endswith(NODE)
    box.sh("python3 -c 'import socket; socket.socket(socket.AF_INET, socket.SOCK_DGRAM, 1)'")
    assert box.sh("RES_OPTIONS=use-vc getent ahostsv4 over-tcp.test").startswith(PUBLIC)
    assert (
        node.cli("exec", "--net", "routed", "--", "curl", "-s", "site.test/hello").stdout
        == b"hello\n"
    )


def test_the_host_private_ranges_and_other_sandboxes_need_a_rule(lab, node, sandbox):
    other, address = serving(sandbox)
    box = sandbox("--net", "routed", "--allow", "0.0.0.0/0")
    targets = {f"{PRIVATE}:8080": "10.0.0.0/8:8080", f"{address}:8000": address, NODE: f"{NODE}:80"}
    for target, rule in targets.items():
        assert not reaches(box, target)
        node.cli("sandbox", "network", box.name, "--allow", rule)
        assert reaches(box, target)
        assert target.startswith(address) or not reaches(other, target)
    node.cli("sandbox", "network", box.name, "--allow", "10.0.0.0/8", "--revoke", address)
    assert not reaches(box, f"{address}:8000") and not reaches(box, "10.213.0.0")
    changed = box.ok("compute_exec", command="ip address add 10.1.1.1/32 dev eth0", user="root")
    assert "not permitted" in changed["stderr"]


def test_the_host_reaches_a_sandbox_and_the_world_does_not(lab, sandbox):
    _, address = serving(sandbox)
    assert lab.home.sh(f"curl -s --max-time 20 {address}:8000/hello") == "hello\n"
    lab.world.sh(f"ip route replace {address} via {NODE}")
    with pytest.raises(TimeoutError):
        lab.world.make(lambda: socket.create_connection((address, 8000), 0.3))


def test_the_rules_outlive_the_supervisor_and_a_flush_of_the_firewall(lab, node, sandbox):
    box = sandbox("--net", "routed", "--allow", f"{PRIVATE}:80")
    before = lab.home.sh("ip -o link; nft list ruleset")
    node.kill()
    assert lab.home.sh("ip -o link; nft list ruleset") == before
    node.start()
    assert lab.home.sh("ip -o link; nft list ruleset") == before
    for flush in "nft flush ruleset", "nft flush $(nft list tables)":
        lab.home.sh(flush)
        eventually(lambda: lab.home.sh("ip -o link; nft list ruleset") == before)
    assert reaches(box, "inner.test") and not reaches(box, "inner.test:8080")


def datagram_socket(pid):
    made = make_in_network_of(pid, lambda: socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    made.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    made.settimeout(60)
    made.bind(("0.0.0.0", 0))
    return made


@pytest.mark.parametrize("flush", ["nft flush ruleset", "nft flush $(nft list tables)"])
def test_without_the_firewall_no_packet_passes_until_the_node_is_back(lab, node, sandbox, flush):
    box = sandbox("--net", "routed", "--allow", NODE, "--allow", PRIVATE)
    address = box.info()["address"]
    pids = box.info()["pid"], lab.home.holder.pid, lab.world.holder.pid
    inside, host, world = map(datagram_socket, pids)
    lab.world.sh(f"ip route replace {address} via {NODE}")

    def send(words, source, target, *addresses):
        for each in addresses:
            source.sendto(words, (each, target.getsockname()[1]))

    with inside, host, world:
        node.kill()
        lab.home.sh(flush)
        send(b"early", inside, host, NODE, "10.213.0.0", "203.0.113.255", "255.255.255.255")
        send(b"early", inside, host, "224.0.0.1")
        send(b"early", inside, world, PRIVATE, PUBLIC)
        send(b"early", world, inside, address)
        node.start()
        assert reaches(box, "site.test")
        late = b"late" * 2000  # It travels in fragments.
        routes = (inside, host, NODE), (inside, world, PRIVATE), (host, inside, address)
        for source, target, to in routes:
            send(late, source, target, to)
            assert target.recv(1 << 16) == late


def test_an_outdated_copy_of_the_table_is_replaced(lab, node, sandbox):
    box = sandbox("--net", "routed", "--allow", PRIVATE)
    saved = lab.work / "nftables.conf"
    saved.write_text("flush ruleset\n" + lab.home.sh("nft list ruleset"))
    node.cli("sandbox", "network", box.name, "--revoke", PRIVATE)
    current = lab.home.sh("nft list ruleset")
    lab.home.sh(f"nft --file {saved}")
    eventually(lambda: lab.home.sh("nft list ruleset") == current)
    assert reaches(box, "site.test") and not reaches(box, "inner.test")


@pytest.mark.parametrize("change", ["revoked", "another sandbox", "nothing"])
def test_a_saved_table_opens_only_an_unchanged_link_while_the_node_is_down(
    lab, node, sandbox, change
):
    box = sandbox("--net", "routed", "--allow", PRIVATE)
    address, saved = box.info()["address"], lab.work / "nftables.conf"
    saved.write_text("flush ruleset\n" + lab.home.sh("nft list ruleset"))
    if change == "revoked":
        node.cli("sandbox", "network", box.name, "--revoke", PRIVATE)
    elif change == "another sandbox":
        node.cli("sandbox", "rm", box.name)
        box = sandbox("--net", "routed")
        # Whichever address it got, the saved table is made to be of that address and link.
        [old_link] = set(re.findall(r'"spx\w+"', saved.read_text()))
        [link] = set(re.findall(r'"spx\w+"', lab.home.sh("nft list ruleset")))
        text = saved.read_text().replace(old_link, link)
        saved.write_text(text.replace(f": {address} ", f": {box.info()['address']} "))
    inside, world = map(datagram_socket, (box.info()["pid"], lab.world.holder.pid))
    port = world.getsockname()[1]
    with inside, world:
        node.kill()
        lab.home.sh(f"nft --file {saved}")
        inside.sendto(b"early", (PRIVATE, port))
        node.start()
        assert reaches(box, "site.test")
        inside.sendto(b"late", (PUBLIC, port))
        assert world.recv(16) == (b"early" if change == "nothing" else b"late")


def test_a_withdrawn_grant_is_taken_from_existing_sandboxes(lab):
    granted = 'allow = ["site.test", "inner.test", "10.0.0.0/8"]\nrouted = true\ndebugging = true'
    with lab.node(kind=lambda _, env: TlsNode("[node]\npool = 0", granted)) as node:
        acme = node.client("acme")
        rules = [f"--allow={rule}" for rule in ("site.test", "inner.test", PRIVATE)]
        made = [acme.sandbox(*rules), acme.sandbox(*rules, "--debugging")]
        made += [acme.sandbox("--net=routed", f"--allow={PRIVATE}")]
        adopted, debugged, routed = (Sandbox(node, f"{box.name}@acme") for box in made)
        node.cli("sandbox", "network", adopted.name, "--allow=a.test")
        fetch = "for h in site inner a; do curl -fs $h.test/hello || echo refused; done"
        assert adopted.sh(fetch).split() == ["hello"] * 3 and reaches(routed, PRIVATE)
        pids = adopted.info()["pid"], debugged.info()["pid"]
        node.kill()
        node.config.write_text(node.config.read_text().replace(granted, 'allow = ["site.test"]'))
        node.start()
        node.cli("sandbox", "fork", adopted.name, "fork@acme")
        for box in adopted, Sandbox(node, "fork@acme"):
            assert box.sh(fetch).split() == ["hello", "refused", "hello"]
        assert debugged.sh(fetch).split() == ["hello", "refused", "refused"]
        assert adopted.info()["pid"] == pids[0] and debugged.info()["pid"] != pids[1]
        assert not debugged.info()["spec"]["debugging"]
        assert not reaches(routed, PUBLIC) and routed.info()["spec"]["net"] == "none"


def test_a_firewall_that_cannot_be_restored_at_once_is_restored_later(lab, node, sandbox):
    box = sandbox("--net", "routed")
    table = lab.home.sh("nft list tables").strip()
    # Nobody else may change a table with an owner, and it goes when its owner does.
    argv = [*lab.home.enter, "nft", "--interactive"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as owner:
        owner.stdin.write(f"flush ruleset; add {table} {{ flags owner; }}\n".encode())
        owner.stdin.flush()
        eventually(lambda: node.log().count("cannot restore the firewall") > 1)
    eventually(lambda: "masquerade" in lab.home.sh("nft list ruleset"))
    assert reaches(box, "site.test")


@pytest.mark.parametrize("end", ["stop", "rm", "none", "died", "swept"])
def test_nothing_is_left_behind(lab, node, sandbox, end):
    eventually(lambda: not lab.leftovers())
    box = sandbox()
    node.cli("sandbox", "network", box.name, "--net", "routed")
    assert len(lab.leftovers()) == 2 and reaches(box, "site.test")
    if end == "none":
        node.cli("sandbox", "network", box.name, "--net", "none")
        assert not reaches(box, PUBLIC)
    elif end == "died":
        os.kill(box.info()["pid"], signal.SIGKILL)
        eventually(lambda: not lab.leftovers())
    elif end == "swept":
        client = node.spawn("exec", "--net", "routed", "--", "sh", "-c", "echo; sleep 60")
        client.stdout.readline()
        node.cli("sandbox", "stop", box.name)
        node.kill()
        client.wait()
        node.start()
    else:
        node.cli("sandbox", end, box.name)
    assert not lab.leftovers()


def test_one_of_several_leaves_the_network_and_comes_back(node, sandbox):
    box, other = sandbox("--net", "routed"), sandbox("--net", "routed")
    for kind in "none", "routed", "allow", "routed":
        node.cli("sandbox", "network", box.name, "--net", kind)
        assert reaches(box, PUBLIC) == (kind == "routed")
        assert reaches(other, PUBLIC)


def test_a_host_that_does_not_forward_is_told_how_to(lab, node, box, sandbox):
    sandbox("--net", "routed")
    lab.home.sh("echo 0 > /proc/sys/net/ipv4/ip_forward")
    try:
        assert "ip_forward=1" in node.refusal("exec", "--net", "routed", "--", "true")
        assert "ip_forward=1" in node.refusal("sandbox", "network", box.name, "--net", "routed")
        assert "ip_forward=1" in str(node.json("status")["shortfalls"])
    finally:
        lab.home.sh("echo 1 > /proc/sys/net/ipv4/ip_forward")
    assert box.info()["spec"]["net"] == "none"
