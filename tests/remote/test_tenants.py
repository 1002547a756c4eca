"""What a tenant can see and use."""

import json

import pytest
from git_remotes import Origin
from node import write_tree
from remote.tls_node import TlsNode

CONFIG = """
    [node]
    pool = 1
    [providers.granted]
    api = "script"
    file = "replies.json"
    models = ["open-model"]
    [providers.withheld]
    models = ["private-model"]
    api = "script"
    file = "replies.json"
    [secrets.MINE]
    env = "MINE"
    [secrets.THEIRS]
    env = "THEIRS"
    [mcp.5d1f0c3a-8e52-4b7e-9a64-0c2f7b1d9e10]
    command = ["true"]
    [remotes.open]
    url_prefix = "open"
"""
ACME = """
    secrets = ["MINE"]
    providers = ["granted"]
    remotes = ["open"]
    sandbox = {memory = "256M", cpus = 1}
    capacity = {sandboxes = 2}
"""
DOWNLOAD = {"name": "compute_download", "arguments": {"path": "harness/programs/splox/main.py"}}


@pytest.fixture(scope="module")
def served():
    with TlsNode(CONFIG, ACME, env={"MINE": "my-value", "THEIRS": "their-value"}) as running:
        yield running


@pytest.fixture
def node(served):
    (served.dir / "replies.json").write_text(json.dumps([{"calls": [DOWNLOAD]}, {"text": "done"}]))
    yield served
    for box in served.json("sandbox", "list"):
        served.cli("sandbox", "rm", box["name"], check=False)


@pytest.fixture
def acme(node):
    return node.client("acme")


@pytest.fixture
def beta(node):
    return node.client("beta")


def harness(directory, provider="granted", tool="system:compute"):
    program = "from splox import agent\n"
    program += f"agent('Ada', model='m', provider='{provider}', tools=['{tool}'])\n"
    write_tree(directory, {"programs/splox/main.py": program})
    return "--harness-copy", directory


def names(client, *flags):
    return [box["name"] for box in client.json("sandbox", "list", *flags)]


def test_each_tenant_has_its_own_names_and_an_admin_sees_them_all(node, acme, beta):
    for client, word in [(node, "admin"), (acme, "acme"), (beta, "beta")]:
        client.cli("sandbox", "create", "dev")
        client.cli("exec", "-s", "dev", "--", "sh", "-c", f"echo {word} > who")
    assert names(node) == ["dev", "dev@acme", "dev@beta"]
    assert names(acme) == names(beta) == ["dev"]
    assert acme.cli("exec", "-s", "dev", "--", "cat", "who").stdout == b"acme\n"
    assert node.client("ops").cli("exec", "-s", "dev@beta", "--", "cat", "who").stdout == b"beta\n"
    status = acme.json("status")
    assert (status["sandboxes"], status["pid"], status["state_dir"]) == (1, 0, "")


def test_a_tenant_cannot_reach_or_learn_of_anothers_sandbox(node, acme, beta):
    node.cli("sandbox", "create", "private1")
    beta.cli("sandbox", "create", "private2")
    for name in ("private1", "private2", "private2@beta", "private", "private1@"):
        refusal = acme.refusal("sandbox", "rm", name)
        assert "there is no sandbox" in refusal and "Did you mean" not in refusal
    assert "cannot name a sandbox" in acme.refusal("sandbox", "create", "x@beta")
    assert not [event for event in acme.lines("events", "--from", "0") if "private" in str(event)]
    assert acme.lines("events", "-s", "private2@beta") == []
    assert beta.lines("events")[-1]["sandbox"] == "private2"


def test_runs_chats_and_artifacts_are_a_tenants_own(node, acme, beta, tmp_path):
    end = acme.sandbox(*harness(tmp_path)).run("a private message", "--chat", "shared")[-1]
    assert end["status"] == "completed"
    artifact = acme.json("artifact", "list")[-1]["id"]
    assert beta.json("runs", "list") == beta.json("artifact", "list") == []
    assert beta.json("runs", "list", "--chat", "shared") == []
    for verb in ("show", "cancel", "resume"):
        assert "there is no run" in beta.refusal("runs", verb, end["run"])
    assert "there is no artifact" in beta.refusal("artifact", "get", artifact, tmp_path / "got")
    assert "there is no artifact" in beta.refusal("artifact", "rm", artifact)
    assert node.json("runs", "list")[0]["sandbox"].endswith("@acme")

    hook = "def build(t):\n    print(len(t.messages))\n"
    write_tree(tmp_path, {"hooks/context.py": hook})
    events = node.sandbox(*harness(tmp_path)).run("hello", "--chat", "shared")
    assert "".join(event["text"] for event in events if event["type"] == "log").split()[0] == "1"


def test_an_agent_that_code_calls_has_only_the_tenants_providers(acme, tmp_path):
    box = acme.sandbox(*harness(tmp_path))
    code = (
        "import splox, sys; agent = splox.agent('B', model='m', provider=sys.argv[1])\n"
        "run = agent('go', wait=True); print(run.output()); sys.exit(run.error() or 0)"
    )
    assert box.exec("python3", "-c", code, "granted").stdout == b"done\n"
    refused = box.exec("python3", "-c", code, "withheld", check=False).stderr.decode()
    assert 'this tenant has no provider "withheld"' in refused


def test_a_tenant_gets_nothing_of_the_host(node, acme, tmp_path):
    for flags in (
        ("--mount", f"{tmp_path}:/mnt"),
        ("--harness", tmp_path),
        ("--mount", "/absent:/mnt"),
    ):
        assert "a tenant cannot mount" in acme.refusal("exec", *flags, "--", "true")
    assert "debugging" in acme.refusal("exec", "--debugging", "--", "true")
    closed = Origin(tmp_path)
    assert "not a remote that the node allows" in acme.refusal(
        "exec", "--harness-git", closed.path, "--", "true"
    )
    (node.dir / "open").mkdir()
    allowed = Origin(node.dir / "open", {"file": "granted\n"})
    cloned = acme.cli("exec", "--harness-git", allowed.path, "--", "cat", "harness/file")
    assert cloned.stdout == b"granted\n"


def test_an_admin_may_mount_for_a_tenant(node, acme, tmp_path):
    write_tree(tmp_path, {"file": "lent\n"})
    node.cli("sandbox", "create", "lent@acme", "--mount", f"{tmp_path}:/mnt/lent")
    assert acme.cli("exec", "-s", "lent", "--", "cat", "/mnt/lent/file").stdout == b"lent\n"
    assert "comes a tenant" in node.refusal("sandbox", "create", "lent@nobody")


def test_a_tenant_has_only_the_secrets_that_it_is_granted(acme, beta):
    assert acme.cli("exec", "--secret", "MINE", "--", "printenv", "MINE").stdout == b"my-value\n"
    assert "[clients.acme]" in acme.refusal("exec", "--secret", "THEIRS", "--", "true")
    assert "[clients.beta]" in beta.refusal("sandbox", "create", "dev", "--secret", "MINE")
    assert names(beta) == []


def test_redaction_does_not_confirm_a_guess_at_anothers_secret(acme, tmp_path):
    events = acme.sandbox(*harness(tmp_path)).run("my-value or their-value")
    said = next(event["text"] for event in events if event.get("role") == "user")
    assert said == "[secret MINE] or their-value"


def test_anothers_secret_changes_no_result_and_refuses_no_call(node, acme, tmp_path):
    command = "echo their-value '[secret THEIRS]' my-value"
    call = {"name": "compute_exec", "arguments": {"command": command}}
    (node.dir / "replies.json").write_text(json.dumps([{"calls": [call]}, {"text": "done"}]))
    events = acme.sandbox(*harness(tmp_path)).run("go")
    [result] = [event["result"] for event in events if event.get("role") == "tool"]
    assert result["stdout"] == "their-value [secret THEIRS] [secret MINE]\n"


def test_a_tenant_has_only_the_providers_and_servers_that_it_is_granted(node, acme, tmp_path):
    box = acme.sandbox(*harness(tmp_path, provider="withheld"))
    assert "[clients.acme], or use one of: granted." in box.run("go")[-1]["error"]["message"]
    assert "withheld" in node.lines("audit", "-s", f"{box.name}@acme")[-1]["refused"]
    assert box.run("go", "--provider", "granted")[-1]["status"] == "completed"
    box = acme.sandbox(*harness(tmp_path, tool="5d1f0c3a-8e52-4b7e-9a64-0c2f7b1d9e10"))
    assert "this tenant has no MCP server" in box.run("go")[-1]["error"]["message"]


def test_a_tenant_learns_only_the_models_of_its_providers(node, acme):
    box = acme.sandbox()
    assert json.loads(box.sh("cat tools/catalog.json"))["models"] == ["open-model"]
    assert "private-model" not in box.sh("cat /run/splox/tools/catalog.json")
    assert "private-model" in node.sandbox().sh("cat tools/catalog.json")


def test_a_tenants_limits_are_its_defaults_and_its_most(acme, beta):
    spec = acme.sandbox().info()["spec"]
    assert (spec["memory_bytes"], spec["cpus"]) == (256 << 20, 1)
    for flag, value in [
        ("--memory", "257M"),
        ("--cpus", "2"),
        ("--pids", "9999"),
        ("--disk", "1T"),
    ]:
        assert "[clients.acme.sandbox]" in acme.refusal("exec", flag, value, "--", "true")
    acme.sandbox("--memory", "64M")
    assert "this tenant is at its capacity: 2 of 2" in acme.refusal("exec", "--", "true")
    beta.cli("exec", "--", "true")


@pytest.mark.parametrize("command", [["shutdown"], ["drain"], ["drain", "--cancel"], ["audit"]])
def test_a_tenant_cannot_manage_the_node(node, acme, command):
    assert "only an admin" in acme.refusal(*command)
    entry = node.lines("audit")[-1]
    assert entry["client"] == "tls:acme" and "only an admin" in entry["refused"]


def test_a_grant_that_is_withdrawn_keeps_the_sandbox_from_starting():
    with TlsNode(CONFIG, ACME, env={"MINE": "my-value"}) as node:
        box = node.client("acme").sandbox("--secret", "MINE")
        node.kill()
        node.config.write_text(node.config.read_text().replace('secrets = ["MINE"]', ""))
        node.start()
        assert node.json("sandbox", "inspect", f"{box.name}@acme")["state"] == "stopped"
        assert "has no secret" in node.client("acme").refusal("exec", "-s", box.name, "--", "true")


def test_a_harnesss_defaults_are_within_the_tenants_limits_and_names(node, acme, tmp_path):
    given = harness(tmp_path)
    write_tree(tmp_path, {"sandbox.toml": "memory = '1G'\nkeep = 'kept'"})
    origin = Origin(node.dir / "open", {"sandbox.toml": "memory = '1G'"})
    for each in (given, ("--harness-git", origin.path)):
        assert "at most 256 MiB" in acme.refusal("run", *each, "go")
    acme.cli("run", *given, "--memory", "128M", "go")
    assert "kept@acme" in names(node)
