"""Programs that know nothing of proxies reach allowed names, and host.internal."""

import json

import pytest
from lab import Lab

GET = """python3 - <<'PY'
import socket
try:
    with socket.create_connection(("{}", {})) as connection:
        connection.sendall(b"GET /hello HTTP/1.0\\r\\n\\r\\n")
        print(connection.makefile().read().split()[-1])
except OSError as error:
    print(type(error).__name__)
    exit(1)
PY"""
CUT = ("ConnectionResetError", "BrokenPipeError")


@pytest.fixture(scope="module")
def lab():
    with Lab() as made:
        yield made


@pytest.fixture(scope="module")
def node(lab):
    secret = '[secrets.KEY]\nenv = "VALUE"\nhosts = ["api.site.test"]'
    with lab.node(secret, env={"VALUE": "a-long-secret"}) as running:
        yield running


def get(box, host, port):
    result = box.ok("compute_exec", command=GET.format(host, port))
    return result["stdout"].strip(), result.get("message", "")


def test_an_allowed_name_is_reached_over_plain_tcp_under_the_same_checks(lab, node, sandbox):
    box = sandbox("--allow", "www.site.test:80", "--allow", "*.other.test", "--allow", "inner.test")
    assert get(box, "www.site.test", 80)[0] == get(box, "a.other.test", 8080)[0] == "hello"
    for host, port, why in (
        ("www.site.test", 8080, "no rule"),
        ("inner.test", 80, "private address"),
    ):
        said, message = get(box, host, port)
        assert said in CUT and why in message
    said, message = get(box, "data-4711.site.test", 80)
    assert said == "gaierror" and "--allow data-4711.site.test" in message
    assert "data-4711" not in lab.queries.read_text()
    refused = [entry["host"] for entry in node.lines("audit") if entry["action"] == "egress"]
    assert {"www.site.test:8080", "inner.test:80", "data-4711.site.test"} <= set(refused)


def test_a_looked_up_address_outlasts_the_supervisor_but_not_its_rule(node, sandbox):
    box = sandbox("--allow", "www.site.test")
    address = box.sh("getent hosts www.site.test").split()[0]
    node.kill()
    node.start()
    assert get(box, address, 80)[0] == "hello"
    node.cli("sandbox", "network", box.name, "--revoke", "www.site.test")
    assert get(box, address, 80)[0] in CUT


def test_nodes_fetch_connects_and_a_secret_is_still_filled_in(lab, sandbox):
    box = sandbox("--allow", "api.site.test", "--secret", "KEY")
    fetch = "fetch('https://api.site.test/hello', {headers: {Authorization: process.env.KEY}})"
    script = json.dumps(fetch + ".then(r => r.text()).then(console.log)")
    assert box.sh(f"env -u NODE_USE_ENV_PROXY node -e {script}") == "hello\n\n"
    assert lab.seen[-1][1]["Authorization"] == "a-long-secret"


@pytest.mark.parametrize("kind", ["allow", "routed"])
def test_host_internal_is_an_allowed_port_of_the_node_and_localhost_stays(sandbox, kind):
    box = sandbox("--net", kind, "--allow", "host.internal:80")
    assert get(box, "host.internal", 80)[0] == "hello"
    assert box.sh("curl -s http://host.internal/hello") == "hello\n"
    assert get(box, "localhost", 80)[0] == "ConnectionRefusedError"
    assert get(box, "host.internal", 81)[0] in CUT


@pytest.mark.parametrize(
    "flags", [["--allow", "*"], ["--allow", "*.internal"], ["--net", "routed"]]
)
def test_no_wildcard_covers_host_internal(sandbox, flags):
    box = sandbox(*flags)
    assert get(box, "host.internal", 80)[0] == "gaierror"
    assert box.sh("curl -s http://host.internal/hello; true") != "hello\n"
