"""Runs and sandboxes across a reload."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from git_remotes import Origin
from loop.chat_server import ChatServer, answer, refuse, shell
from loop.mcp.agents import server_id
from loop.mcp.mock_server import TOKEN, HttpServer
from node import Node, write_tree
from supervisor.reload.reloading import append, harness, midway, provider, reload, replace
from supervisor.ssh.sshd import Sshd

NO_POOL = "[node]\npool = 0\n"


@pytest.fixture
def node(server):
    with Node(NO_POOL + provider(server.url)) as running:
        yield running


def keys(server):
    return [headers["Authorization"] for _, headers, _ in server.envelopes]


def catalog(box):
    return json.loads(box.sh("cat ~/tools/catalog.json"))


def test_a_run_in_mid_request_uses_the_new_address_and_key_from_its_next_one(node, server):
    box = node.sandbox(harness=harness())
    (node.dir / "key").write_text("new-key")
    with ChatServer() as other:

        def move():
            replace(node, f'{server.url}"', f'{other.url}"\napi_key_file = "key"')

        def rotate():
            (node.dir / "key").write_text("newer-key")
            reload(node)

        server.expect(midway(move, "compute_exec", command="echo one"))
        other.expect(midway(rotate, "compute_exec", command="echo two"), answer("done"))
        assert box.run("go")[-1]["status"] == "completed"
        assert keys(server) == [None] and keys(other) == ["Bearer new-key", "Bearer newer-key"]
        assert "one" in other.results()[0] and "two" in other.results()[1]


def test_a_request_that_fails_with_the_old_key_is_sent_again_with_the_new_one(node, server):
    def refuse_after_the_reload(handler):
        (node.dir / "key").write_text("new-key")
        append(node, 'api_key_file = "key"')
        refuse(401, "that key is revoked")(handler)

    server.expect(refuse_after_the_reload, answer("done"))
    assert node.sandbox(harness=harness()).run("go")[-1]["status"] == "completed"
    assert keys(server) == [None, "Bearer new-key"]


def test_a_removed_provider_is_asked_nothing_more_and_the_error_says_what_to_do(node, server):
    box = node.sandbox(harness=harness())
    remove = lambda: replace(node, provider(server.url), "")  # noqa: E731
    server.expect(midway(remove, "compute_exec", command="true"), answer("again"))
    assert "`splox-node reload`" in box.run("go")[-1]["error"]["message"]
    assert len(server.requests) == 1
    append(node, provider(server.url))
    assert box.run("go")[-1]["status"] == "completed"


def test_runs_and_commands_go_on_through_many_reloads(node, server):
    replace(node, "pool = 0", "pool = 1")
    boxes = [node.sandbox(harness=harness()) for _ in range(3)]
    plain = node.config.read_text()

    def go_on(handler):
        rounds = sum(message["role"] == "tool" for message in handler.body["messages"])
        (shell(f"echo {rounds}") if rounds < 9 else answer("done"))(handler)

    server.expect(*[go_on] * 30)
    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(box.run, "go") for box in boxes]
        count = 0
        while count < 10 or not all(run.done() for run in runs):
            count += 1
            more = f'stall_timeout = {100 + count}\n[clients.c{count}]\nrole = "tenant"'
            node.config.write_text(plain + more)
            list(threads.map(reload, [node, node]))
            assert node.cli("exec", "--", "echo", "here").stdout == b"here\n"
    assert [run.result()[-1]["status"] for run in runs] == ["completed"] * 3
    assert len(server.requests) == 30 and not server.faults


def test_a_secrets_old_values_stay_redacted_after_it_is_rotated_and_removed(node, server):
    table = '[secrets.TOKEN]\nfile = "token"'
    (node.dir / "token").write_text("value-number-one")
    assert append(node, table) == {"added": ["secrets.TOKEN"]}
    box = node.sandbox("--secret", "TOKEN", harness=harness())
    keep = 'echo "<$TOKEN>" >> /tmp/seen'
    box.sh(keep)
    (node.dir / "token").write_text("value-number-two")
    reload(node)
    box.sh(keep)
    remove = lambda: replace(node, table, "")  # noqa: E731
    server.expect(midway(remove, "compute_exec", command=f"{keep}; cat /tmp/seen"), answer("done"))
    events = box.run("go")
    assert box.sh("cat /tmp/seen").split() == ["<value-number-one>", "<value-number-two>", "<>"]
    assert events[-1]["status"] == "completed" and server.results()[0].count("[secret TOKEN]") == 2
    assert "value-number" not in json.dumps([events, server.requests])


def test_a_run_follows_its_mcp_server_to_a_new_address_and_loses_a_removed_one(node, server):
    with HttpServer() as first, HttpServer() as second:
        first.become("stateless")
        second.become("stateless")
        table = f'[mcp.{server_id("one")}]\nheaders = {{Authorization = "Bearer {TOKEN}"}}\nurl = '
        append(node, f'{table}"{first.url}"')
        changes = [
            lambda: replace(node, "pool = 0", "pool = 1"),
            lambda: replace(node, first.url, second.url),
            lambda: replace(node, f'{table}"{second.url}"', ""),
        ]
        server.expect(*[midway(change, "echo") for change in changes], answer("done"))
        assert node.sandbox(harness=harness(server_id("one"))).run("go")[-1]["text"] == "done"
        assert first.protocol.methods().count("server/discover") == 1
        assert [each.protocol.methods().count("tools/call") for each in (first, second)] == [1, 1]
        assert "does not know the MCP server" in server.results()[2]


def test_a_running_sandbox_gains_and_loses_a_remote(node):
    origin, box = Origin(node.dir / "origins", {"a.txt": "a"}), node.sandbox()
    table = f'[remotes.ours]\nurl = "{origin.path}"'
    assert "`splox-node reload`" in box.error("repo_clone", url=str(origin.path))["message"]
    append(node, table)
    box.ok("repo_clone", url=str(origin.path))
    replace(node, table, "")
    assert box.error("repo_clone", url=str(origin.path))["kind"] == "denied"


def test_an_ssh_connection_lasts_until_its_own_table_changes(node):
    with Sshd() as sshd:
        box = node.sandbox(f"--allow=127.0.0.1:{sshd.port}")
        append(node, sshd.table("build"))
        assert box.sh("echo $USER", target="ssh:build") == "deploy\n"
        replace(node, "pool = 0", "pool = 1")
        assert box.sh("echo $USER", target="ssh:build") == "deploy\n" and sshd.logins() == 1
        replace(node, sshd.table("build"), sshd.table("build", "bare"))
        assert box.sh("echo $USER", target="ssh:build") == "bare\n"
        replace(node, sshd.table("build", "bare"), "")
        assert (
            "[ssh.ID]" in box.error("compute_exec", command="true", target="ssh:build")["message"]
        )


def test_a_running_sandbox_follows_a_package_and_its_settings(node):
    (node.dir / "token").write_text("a-secret-value")
    append(node, '[secrets.TOKEN]\nfile = "token"')
    boxes = node.sandbox(), node.sandbox("--secret", "TOKEN")
    code = "from splox import service\ndef word(): return service.settings()['word']"
    manifest = '[settings.word]\ntype = "text"\nrequired = true'
    files = {"INDEX.md": "# Words", "package.toml": manifest, "word.py": code}
    write_tree(node.dir / "packages/words", files)
    replace(node, "pool = 0", 'pool = 0\npackages_dir = "packages"')
    table = '[packages.words]\nword = "one"'
    append(node, table)
    for box in boxes:
        assert box.ok("word") == "one" and box.sh("ls ~/tools/words/word.py")
        assert "words" in [package["key"] for package in catalog(box)["servers"]]
    assert catalog(boxes[1])["env_secrets"] == ["TOKEN"]
    replace(node, '"one"', '"two"')
    assert boxes[0].ok("word") == "two"
    replace(node, table.replace("one", "two"), "")
    assert "`splox-node reload`" in boxes[0].error("word")["message"]
    replace(node, 'packages_dir = "packages"', "")
    assert "there is no tool" in boxes[0].error("word")["message"]
    assert "words" not in boxes[1].sh("ls ~/tools; cat ~/tools/catalog.json")
