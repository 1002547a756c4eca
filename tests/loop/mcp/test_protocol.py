"""Both families of MCP over both transports, against a strict mock."""

import json
from pathlib import Path

import pytest
from loop.chat_server import answer, use
from loop.mcp.agents import PROVIDER, ephemeral_sandboxes, offered, results, server_id
from loop.mcp.mock_server import TOKEN, TOOLS, HttpServer
from node import Node, eventually

FAMILIES = ["stateless", "handshake"]
PONG = {"jsonrpc": "2.0", "id": "p", "result": {}}


def table(name, *lines):
    return "\n".join([f"[mcp.{server_id(name)}]", *lines, ""])


def stdio(name, manner, *lines):
    command = f'command = ["python3", "/mnt/mcp/mock_server.py", "{manner}"]'
    return table(name, command, f'mounts."/mnt/mcp" = "{Path(__file__).parent}"', *lines)


@pytest.fixture(scope="module")
def listener():
    with HttpServer() as running:
        yield running


@pytest.fixture(scope="module")
def node(server, listener):
    url, bearer = f'url = "{listener.url}"', 'secret_headers.Authorization = "Bearer {TOKEN}"'
    tables = [
        PROVIDER.format(url=server.url),
        '[secrets.TOKEN]\nenv = "MCP_TOKEN"\n[secrets.UNSET]\nenv = "UNSET"\n',
        table("http", url, bearer),
        table("hasty-http", url, bearer, "timeout = 1"),
        table("wrong", url, 'headers.Authorization = "Bearer wrong-token"'),
        table("unset", url, 'secret_headers.Authorization = "{UNSET}"'),
        table("absent", 'command = ["no-such-server"]'),
        table(
            "broken", 'command = ["sh", "-c", "echo bad $TOKEN >&2; exit 3"]', 'secrets = ["TOKEN"]'
        ),
        table("deaf", 'command = ["sh", "-c", "trap \'\' TERM; sleep 600"]'),
        stdio("hasty", "stateless", "timeout = 2"),
        *(stdio(manner, manner) for manner in (*FAMILIES, "late", "touchy", "future")),
    ]
    with Node("".join(tables), env={"MCP_TOKEN": TOKEN}) as running:
        yield running


@pytest.fixture
def http(listener):
    listener.become("stateless")
    yield listener
    eventually(lambda: not listener.sessions)
    assert not listener.protocol.faults


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_every_page_of_tools_is_offered_and_can_be_called(chat, http, node, transport, family):
    http.become(family)
    given = [{"region": " é\r\nX: y", "n": 2**70}, {"region": ""}, {"region": "eu"}]
    calls = [("echo", arguments) for arguments in given] + [("files.read", {"path": "a"})]
    echoed = results(chat, family if transport == "stdio" else "http", *calls)
    assert [json.loads(text) for text in echoed] == [*given, {"path": "a"}]
    assert len(offered(chat)) == len(TOOLS) and offered(chat)[1].startswith("files_read_")
    assert "Not [secret TOKEN]." in json.dumps(chat.server.requests[0]["tools"])
    eventually(lambda: not ephemeral_sandboxes(node))


def test_a_tool_with_alternative_arguments_is_offered_as_one_object_and_takes_either(chat, http):
    by_id, by_url, neither = results(
        chat, "http", ("find", {"id": "a"}), ("find", {"url": "b"}), ("find", {})
    )
    assert (json.loads(by_id), json.loads(by_url)) == ({"id": "a"}, {"url": "b"})
    assert "is required" in neither["message"]
    sent = chat.server.requests[0]["tools"][offered(chat).index("find")]
    assert sent["function"]["parameters"] == {
        "type": "object",
        "properties": {"id": {"type": "string"}, "url": {"type": "string"}},
        "description": 'Give at least the arguments ["id"] or ["url"].',
    }


@pytest.mark.parametrize("manner", ["late", "touchy"])
def test_a_server_that_is_slow_to_start_or_exits_when_probed_is_detected(chat, manner):
    assert results(chat, manner, ("echo", {})) == ["{}"]


@pytest.mark.parametrize("name", ["http", "handshake"])
def test_a_ping_is_answered_during_a_call(chat, http, name):
    http.become("handshake")
    assert json.loads(*results(chat, name, ("ping", {}))) == PONG


def test_only_named_tools_with_valid_arguments_that_the_hooks_allow_are_sent(chat, http):
    hook = "def before(t, call):\n if 'risky' in str(call): return t.Deny('no')"
    sources = [server_id("http").upper() + "#echo", server_id("http") + "#files.read, give"]
    chat.declare({"hooks/tools.py": hook}, tools=sources)
    chat.run(use(("die", {}), ("files.read", {}), ("echo", {"a": "risky"})), answer("done"))
    kinds = [event["error"]["kind"] for event in chat.seen("tool")]
    assert kinds == ["unknown_tool", "invalid_arguments", "denied"]
    assert len(offered(chat)) == 3 and "tools/call" not in http.protocol.methods()


def test_results_are_readable_and_failures_are_errors(chat, http):
    text, audio = {"type": "text", "text": "hi"}, {"type": "audio", "mimeType": "audio/wav"}
    given = [
        {"content": [text, {**audio, "data": "AAAA"}]},
        {"content": [text], "structuredContent": {"a": 1}},
        {"content": [text], "isError": True},
        {"resultType": "input_required"},
    ]
    got = results(chat, "http", *[("give", result) for result in given])
    assert got[:2] == ["hi\n[audio audio/wav: not shown]", {"text": "hi", "structured": {"a": 1}}]
    assert got[2] == {"kind": "failed", "message": "hi"} and "asks for input" in got[3]["message"]


@pytest.mark.parametrize("name", ["http", "stateless"])
def test_a_refusal_or_a_huge_reply_fails_only_its_call(chat, http, node, name):
    refused, huge, after = results(chat, name, ("refuse", {}), ("flood", {}), ("echo", {}))
    assert "(-32602): no use for [" in refused["message"] and "16 MiB" in huge["message"]
    assert after == "{}" and TOKEN not in f"{chat.events}{chat.server.requests}{node.log()}"


def test_an_expired_session_is_opened_again(chat, http):
    http.become("handshake")
    chat.declare(tools=[server_id("http")])
    chat.run(use(("echo", {}), before=[lambda _: http.sessions.clear()]), answer("done"))
    assert chat.server.results() == ["{}"]
    assert [http.protocol.methods().count(each) for each in ("initialize", "tools/call")] == [2, 1]


def test_a_call_whose_connection_dies_is_not_sent_again(chat, http):
    _, lost, after = results(chat, "http", ("echo", {}), ("die", {}), ("echo", {}))
    assert (lost["kind"], after) == ("crashed", "{}")
    assert http.protocol.methods().count("tools/call") == 3


def test_a_process_that_dies_is_reported_with_its_last_output(chat):
    for error in results(chat, "handshake", ("die", {}), ("echo", {})):
        assert error["kind"] == "crashed"
        assert "exit status 1" in error["message"] and "out of luck" in error["message"]


def test_a_call_that_times_out_is_cancelled(chat, http):
    late, after = results(chat, "hasty", ("hang", {}), ("echo", {}))
    assert late["kind"] == "timeout" and "the call was cancelled" in after["message"]
    assert results(chat, "hasty-http", ("hang", {}))[0]["kind"] == "timeout"


@pytest.mark.parametrize("family", FAMILIES)
def test_cancelling_the_run_cancels_the_call_as_its_family_defines(chat, http, node, family):
    http.become(family)
    chat.declare(tools=[server_id("http"), "system:compute"])
    chat.server.expect(use(("hang", {})))
    with node.spawn("run", "-s", chat.box.name, "--json", "go") as client:
        run = json.loads(client.stdout.readline())["run"]
        assert http.hanging.wait(60)
        node.cli("runs", "cancel", run)
    assert http.hung_up.wait(60)
    after = ["notifications/cancelled", "DELETE"] if family == "handshake" else []
    eventually(lambda: http.protocol.methods()[-1 - len(after) :] == ["tools/call", *after])
    if after:
        call, cancelled, _ = http.protocol.seen[-3:]
        assert cancelled["params"] == {"requestId": call["id"]}


def test_cancelling_the_run_ends_a_command_that_ignores_its_input_and_signals(chat, node):
    chat.declare(tools=[server_id("deaf")])
    with node.spawn("run", "-s", chat.box.name, "--json", "go") as client:
        run = json.loads(client.stdout.readline())["run"]
        eventually(lambda: ephemeral_sandboxes(node))
        node.cli("runs", "cancel", run)
    assert node.json("runs", "show", run)["status"] == "cancelled"
    eventually(lambda: not ephemeral_sandboxes(node))


@pytest.mark.parametrize(
    "sources, said",
    [
        ([server_id("other")], f"Add [mcp.{server_id('other')}]"),
        ([server_id("wrong")], "refused the node (HTTP 401)"),
        ([server_id("unset")], "[secrets.UNSET] needs UNSET"),
        ([server_id("absent")], "no-such-server"),
        ([server_id("broken")], "(exit status 3). Its last output:\nbad [secret TOKEN]"),
        ([server_id("future")], 'speaks MCP ["2031-01-01"]'),
        ([server_id("http") + "#ecko"], 'has no tool "ecko". It has: echo, '),
        ([server_id("http") + "#"], "at least one tool"),
        ([server_id("http"), server_id("stateless")], 'are called "echo"'),
    ],
)
def test_a_server_that_cannot_be_used_fails_the_run_with_the_cause(chat, http, node, sources, said):
    chat.declare(tools=sources)
    assert said in chat.failure()
    assert "wrong-token" not in f"{chat.events}{node.log()}"
    eventually(lambda: not ephemeral_sandboxes(node))


def test_paging_is_bounded(chat, http):
    http.become("endless")
    chat.declare(tools=[server_id("http")])
    assert "1,000 pages" in chat.failure()


@pytest.mark.parametrize(
    "config, said",
    [
        ("[mcp.github]", ":1: mcp.github must be named by a uuid"),
        (table("a"), ":1: mcp.ID needs either url or command"),
        (table("a", 'url = "ftp://a"'), ":2: mcp.ID.url must start with http"),
        (table("a", 'command = "a b"'), ":2: mcp.ID.command must be a list"),
        (table("a", 'command = ["a"]', 'headers.A = "b"'), ":1: mcp.ID mixes keys"),
        (table("a", r'headers.A = "b\nC: d"'), ":2: mcp.ID.headers.A must be one line"),
        (table("a", 'secret_headers.A = "b"'), ":2: mcp.ID.secret_headers.A must name a secret"),
        (
            table("a", 'secret_headers.A = "{B}"'),
            ':2: mcp.ID.secret_headers.A names the secret "B"',
        ),
    ],
)
def test_a_bad_table_is_refused_with_its_line(config, said):
    with Node(config, serve=False) as node:
        refusal = node.cli("serve", check=False).stderr.decode()
    assert said in refusal.replace(server_id("a"), "ID")


def test_an_agents_limit_and_exclusions_hold_for_a_servers_tools(chat, http):
    chat.declare(tools=[server_id("hasty-http")], tool_timeout=1.3, exclude_tools=["die"])
    assert chat.run(use(("hang", {}), ("die", {})), answer("done"))["status"] == "completed"
    late, refused = (event["error"] for event in chat.seen("tool"))
    assert late["kind"] == "timeout" and "1.3 s" in late["message"] and http.hung_up.wait(60)
    assert refused["kind"] == "unknown_tool" and "die" not in offered(chat)


def test_the_harness_package_lists_a_servers_tools_outside_any_run(node, box, http):
    for name in "http", "handshake":
        tools = box.ok("harness_mcp_tools", mcp_server_id=server_id(name).upper())["tools"]
        assert [tool["name"] for tool in tools] == [tool["name"] for tool in TOOLS]
        assert (
            tools[0]["input_schema"]["properties"]["region"]["description"] == "Not [secret TOKEN]."
        )
    error = box.error("harness_mcp_tools", mcp_server_id=server_id("broken"))
    assert "bad [secret TOKEN]" in error["message"]
    eventually(lambda: not ephemeral_sandboxes(node))
