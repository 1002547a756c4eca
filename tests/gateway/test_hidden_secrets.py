"""Secrets that an agent can use, and not read."""

import base64
import json

import pytest
from node import Node

VALUE = "the-real-value"
CURL = 'curl -sS --max-time 20 -H "Authorization: Bearer $TOKEN"'

# Prints the opcode and the text of a WebSocket's first four messages.
LISTEN = """
import http.client, json, os

host = http.client.HTTPSConnection("127.0.0.1", 61080, timeout=60)
host.set_tunnel("api.site.test", 443)
host.request("GET", "/socket", headers={
    "Authorization": os.environ["TOKEN"],
    "Upgrade": "websocket",
    "Sec-WebSocket-Extensions": "permessage-deflate",
})
stream = host.sock.makefile("rb")
while stream.readline().strip():
    pass
messages = []
for _ in range(4):
    first, opcodes, text = 0, [], ""
    while first < 0x80:
        first, size = stream.read(2)
        if size >= 126:
            size = int.from_bytes(stream.read(2 if size == 126 else 8), "big")
        opcodes.append(first & 0x7F)
        text += stream.read(size).decode()
    assert not any(opcodes[1:])
    messages.append([opcodes[0], text])
print(json.dumps(messages))
"""


@pytest.fixture(scope="module")
def box(node):
    return node.sandbox("--allow", "*.site.test", "--secret", "TOKEN")


def sent(lab, box, command):
    """The command's output, and the headers that a server got."""
    lab.seen.clear()
    result = box.ok("compute_exec", command=command)
    return result["stdout"] + result["stderr"], [headers for _, headers, _ in lab.seen]


def test_its_host_gets_the_value_and_the_sandbox_never_does(lab, node, box):
    output, requests = sent(
        lab, box, f"{CURL} -i --compressed https://api.site.test/echo https://api.site.test/echo"
    )
    assert [each["Authorization"] for each in requests] == [f"Bearer {VALUE}"] * 2
    assert VALUE not in output and output.count("Bearer " + "*" * len(VALUE)) == 4
    assert "placeholder" in box.sh("echo $TOKEN")
    # The proxy's own key, by its last full line. Files in the host's /etc speak of other keys.
    key = (node.state / "proxy-authority.pem").read_text().split("PRIVATE KEY-----")[1].split()[-3]
    assert len(key) == 64
    search = f"cat /proc/*/environ | grep -c {VALUE}"
    search += f"; grep -rlF -e {VALUE} -e {key} /run/splox/*.* /etc"
    assert box.ok("compute_exec", command=search, user="root")["stdout"] == "0\n"


def test_a_value_that_comes_back_over_a_web_socket_is_masked(lab, box):
    lab.seen.clear()
    messages = json.loads(box.exec("python3", "-c", LISTEN).stdout)
    [(_, request, _)] = lab.seen
    assert (request["Authorization"], request["Sec-WebSocket-Extensions"]) == (VALUE, None)
    stars = "*" * len(VALUE)
    assert messages == [[1, stars], [9, stars], [1, stars], [2, "t" * 100_000 + stars + "t"]]


def test_it_works_as_a_basic_password(lab, box):
    output, [request] = sent(lab, box, 'curl -sS -u "me:$TOKEN" https://api.site.test/echo')
    encoded = base64.b64encode(f"me:{VALUE}".encode()).decode()
    assert request["Authorization"] == f"Basic {encoded}" and encoded not in output


@pytest.mark.parametrize(
    "target",
    [
        "https://www.site.test/echo",
        "http://api.site.test/echo",
        "--proxytunnel http://api.site.test:8080/echo",
        "--connect-to api.site.test:443:www.site.test:443 https://api.site.test/echo",
    ],
)
def test_other_hosts_and_plain_http_get_the_placeholder(lab, box, target):
    _, [request] = sent(lab, box, f"{CURL} {target}")
    assert "placeholder" in request["Authorization"]


def test_only_headers_get_it_and_no_other_site_of_the_same_server(lab, box):
    output, [request] = sent(
        lab, box, f'{CURL} -H "Host: www.site.test" -d "$TOKEN" https://api.site.test/echo'
    )
    assert request["Host"] == "api.site.test" and output.endswith(box.sh("echo -n $TOKEN"))
    output, requests = sent(lab, box, f"{CURL} -X TRACE https://api.site.test/echo")
    assert "TRACE would show" in output and not requests


def test_a_host_with_a_wrong_or_untrusted_certificate_gets_nothing(lab, node, box):
    lab.seen.clear()
    refused = box.ok("compute_exec", command=f"{CURL} -k https://misnamed.site.test/echo")
    assert "hostname mismatch" in refused["message"] and not lab.seen
    assert "hostname mismatch" in node.lines("audit", "-s", box.name)[-1]["failed"]
    with lab.node(node.config.read_text(), {"TOKEN": VALUE, "SSL_CERT_FILE": "/dev/null"}) as wary:
        other = wary.sandbox("--allow", "*", "--secret", "TOKEN")
        output, requests = sent(lab, other, f"{CURL} -kv https://api.site.test/echo")
    assert "not trusted" in output and not requests


def test_a_sandbox_without_the_secret_cannot_use_anothers_placeholder(lab, box, sandbox):
    other = sandbox("--allow", "*", "--env", "TOKEN=" + box.sh("echo -n $TOKEN"))
    _, [request] = sent(lab, other, f"{CURL} -k https://api.site.test/echo")
    assert "placeholder" in request["Authorization"]


def test_it_needs_a_rule_like_any_host_and_works_in_a_routed_sandbox(lab, node, sandbox):
    box = sandbox("--net", "allow", "--secret", "TOKEN")
    assert sent(lab, box, f"{CURL} https://api.site.test/echo")[1] == []
    node.cli("sandbox", "network", box.name, "--net", "routed")
    assert VALUE in sent(lab, box, f"{CURL} https://api.site.test/echo")[1][0]["Authorization"]


def test_placeholder_and_authority_outlive_the_supervisor(lab, node, box):
    box.sh("echo -n $TOKEN > token; cp $SSL_CERT_FILE trusted")
    node.kill()
    node.start()
    command = f"TOKEN=$(cat token); {CURL} --cacert trusted https://api.site.test/echo"
    assert VALUE in sent(lab, box, command)[1][0]["Authorization"]


@pytest.mark.parametrize(
    "hosts, cause", [("[]", "is empty"), ('["*"]', "anywhere"), ('["a b"]', "no rule")]
)
def test_bad_hosts_are_refused_with_their_line(hosts, cause):
    with Node(f'[secrets.KEY]\nenv = "KEY"\nhosts = {hosts}', serve=False) as node:
        refusal = node.refusal("serve")
    assert "config.toml:3" in refusal and cause in refusal
