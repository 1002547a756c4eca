"""What `reload` reads, reports and refuses."""

import signal
import subprocess

import pytest
from node import Node, eventually
from supervisor.reload.reloading import append, reload, replace
from unprivileged import UnprivilegedNode

CONFIG = '[node]\npool = 0\nname = "first"\n'


@pytest.fixture
def node():
    with Node(CONFIG) as running:
        yield running


def name(node):
    return node.json("status")["name"]


def reloads(node):
    return [entry for entry in node.lines("audit") if entry["action"] == "reload"]


def test_it_names_what_has_changed_and_no_value(node):
    assert reload(node) == {}
    server = "mcp.7b0c1f5e-0000-4000-8000-00000000000b"
    table = f'[{server}]\nurl = "http://127.0.0.1:1/a-private-path"\n'
    node.config.write_text('[node]\nname = "second"\n' + table)
    said = node.cli("reload").stdout.decode()
    assert said.splitlines()[1:] == [f"Added: {server}", "Changed: node.name", "Removed: node.pool"]
    assert name(node) == "second"
    assert replace(node, "private", "secret") == {"changed": [f"{server}.url"]}
    assert [entry.get("changed") for entry in reloads(node)] == [None, "node.name", f"{server}.url"]
    assert [event["type"] for event in node.lines("events")].count("node.reloaded") == 3
    assert "private" not in node.log() + str(reloads(node))


def test_a_key_that_needs_a_restart_is_named_each_time_and_not_applied(node):
    more = '[capacity]\nreserve = "1000T"\n[fleet]\nurl = "nats://127.0.0.1:1"\nname = "n"'
    waiting = ["capacity.reserve", "fleet"]
    node.config.write_text(CONFIG.replace("first", "second") + more)
    assert reload(node) == {"changed": ["node.name"], "need_restart": waiting}
    assert reload(node) == {"need_restart": waiting}
    assert name(node) == "second" and node.sandbox().sh("echo made") == "made\n"
    assert "a tenant of the config" in node.refusal("sandbox", "create", "box@fleet")
    assert replace(node, more, "") == {}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[node]\nname = "second"\npol = 1', "config.toml:3: node.pol is not a known key"),
        ('[node]\nname = "second"\n[providers.ha', "config.toml:3: "),
        ("", "is empty"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_leaves_the_old_config_in_force(node, text, words):
    node.config.unlink()
    if text is not None:
        node.config.write_text(text)
    assert words in node.refusal("reload") and words in node.log()
    assert name(node) == "first" and words in reloads(node)[-1]["refused"]
    node.config.write_text(CONFIG)
    assert reload(node) == {}


def test_a_file_is_not_read_while_it_is_being_written(node):
    with node.config.open("w") as file:
        print('[node]\nname = "second"', file=file, flush=True)
        assert "still open for writing" in node.refusal("reload") and name(node) == "first"
        print("pool = 0", file=file)
    assert reload(node) == {"changed": ["node.name"]}


def test_sighup_reloads_and_a_bad_file_does_not_end_the_node(node):
    node.config.write_text("nonsense")
    node.process.send_signal(signal.SIGHUP)
    assert "config.toml:1" in eventually(lambda: reloads(node))[0]["refused"]
    node.config.write_text(CONFIG.replace("first", "second"))
    node.process.send_signal(signal.SIGHUP)
    eventually(lambda: name(node) == "second")
    assert reloads(node)[-1]["client"] == "signal"


def test_a_node_on_defaults_finds_a_file_that_was_made_since():
    node = UnprivilegedNode()
    del node.env["SPLOX_CONFIG"]
    with node:
        assert node.json("reload")["config_file"] is None
        place = node.dir / ".config/splox-node/config.toml"
        script = f"mkdir -p {place.parent} && cat > {place}"
        subprocess.run([*node.as_user, "sh", "-c", script], input=CONFIG.encode(), check=True)
        assert node.json("reload")["config_file"] == str(place) and name(node) == "first"


def test_limits_defaults_and_the_pool_follow(node):
    before = node.sandbox()
    append(node, '[sandbox]\nmemory = "200M"\n[capacity]\nsandboxes = 2')
    assert node.sandbox().info()["spec"]["memory_bytes"] == 200 << 20
    assert before.info()["spec"]["memory_bytes"] == 2 << 30
    assert "`splox-node reload`" in node.refusal("sandbox", "create", "third")
    for size in (2, 1):
        node.config.write_text(f"[node]\npool = {size}")
        reload(node)
        eventually(lambda size=size: node.json("status")["pooled"] == size)


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({}, "`splox-node shutdown`"),
        ({"RUNTIME_DIRECTORY": "/run/splox-node.service"}, "`systemctl restart splox-node`"),
    ],
)
def test_a_missing_variable_is_explained_for_the_way_the_node_was_started(env, words):
    with Node(CONFIG + '[secrets.TOKEN]\nenv = "TOKEN"', env) as node:
        said = node.refusal("exec", "--secret", "TOKEN", "--", "true")
        assert words in said and "`splox-node reload`" in said
