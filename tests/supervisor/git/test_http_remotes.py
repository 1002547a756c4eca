"""Remotes behind a real `git http-backend` that asks for a token."""

import subprocess
from pathlib import Path

import pytest
from git_remotes import GitServer, Origin
from node import Node, eventually

TOKEN = "canary-7f3a9c"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with GitServer(tmp_path_factory.mktemp("served"), "bot", TOKEN) as serving:
        yield serving
        serving.shutdown()


def team(server):
    return f"""
        [remotes.team]
        url_prefix = "{server.url}/team/"
        username = "bot"
        token_env = "TEAM_TOKEN"
        push = true
    """


@pytest.fixture(scope="module")
def node(server):
    docs = Origin(server.root, {"README": "docs\n"})
    config = f"""
        [remotes.docs]
        url = "{server.url}/{docs.name}"
        username = "bot"
        token_file = "token"
    """
    with Node(team(server) + config, env={"TEAM_TOKEN": TOKEN}) as running:
        yield running


@pytest.fixture
def origin(server):
    made = Origin(server.root / "team", {"a.txt": "one\n"})
    made.url = f"{server.url}/team/{made.name}"
    return made


def test_history_goes_both_ways_and_the_token_stays_outside(node, server, origin, sandbox):
    box = sandbox("--harness-git", origin.url)
    origin.commit({"b.txt": "two\n"})
    box.sh("echo three > harness/c.txt")
    box.ok("repo_commit", message="ours")
    assert box.ok("repo_pull")["status"] == "merged"
    assert box.ok("repo_push")["status"] == "pushed"
    assert origin.show("main:c.txt") == "three"
    secrets = ["-e", TOKEN, "-e", server.authorization.split()[1]]
    assert box.exec("grep", "-r", *secrets, "harness", "/tmp", check=False).returncode == 1
    assert TOKEN not in box.sh("env") + node.log()
    assert subprocess.run(["grep", "-r", *secrets, node.state / "git"]).returncode == 1


def test_the_servers_refusal_is_a_result_in_its_own_words(origin, box):
    hook = origin.path / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho needs a review\nexit 1\n")
    hook.chmod(0o755)
    box.ok("repo_clone", url=origin.url, path="guarded")
    box.sh("echo 1 > guarded/a.txt")
    kept = box.ok("repo_commit", message="ours", path="guarded")["id"]
    result = box.ok("repo_push", path="guarded")
    assert (result["status"], result["files"]) == ("rejected", ["a.txt"])
    assert "needs a review" in result["remote_said"]
    assert box.ok("repo_status", path="guarded")["commit"] == kept


def test_a_token_file_is_read_for_each_call(node, box):
    (node.dir / "token").write_text("expired")
    assert "refused the token" in box.error("repo_clone", url="docs", path="docs")["message"]
    (node.dir / "token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    box.ok("repo_clone", url="docs", path="docs")
    assert box.sh("cat docs/README") == "docs\n"


def test_an_origin_without_a_token_says_where_one_goes(node, server):
    done = node.cli("exec", "--harness-git", f"{server.url}/x.git", "--", "true", check=False)
    assert b"asks for credentials" in done.stderr and b"[remotes.NAME]" in done.stderr


def test_what_only_looks_allowed_is_never_asked_for(server, box):
    asked = len(server.paths)
    for path in ["/teams/x", "/team/../x", "/team/%2e%2E/x", "/team/x?y", "/team/..%2fx"]:
        error = box.error("repo_clone", url=server.url + path, path="x")
        assert error["kind"] in ("denied", "invalid_arguments")
    assert len(server.paths) == asked


def test_a_password_in_a_url_is_refused_and_not_repeated(node, origin):
    url = origin.url.replace("//", f"//bot:{TOKEN}@")
    done = node.cli("sandbox", "create", "leaky", "--harness-git", url, check=False)
    assert b"user name or password" in done.stderr
    assert TOKEN not in done.stderr.decode() + node.log()


def test_a_redirect_is_not_followed(server, box):
    assert "redirects" in box.error("repo_clone", url=f"{server.url}/team/moved")["message"]
    assert not any("elsewhere" in path for path in server.paths)


def test_a_server_that_repeats_the_token_does_not_reveal_it(server, box):
    message = box.error("repo_clone", url=f"{server.url}/team/echo")["message"]
    assert "you sent Basic [token], which is [token]" in message


def descendants(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield child
            yield from descendants(child)


@pytest.mark.parametrize("how", ["call", "create"])
def test_git_is_unprivileged_and_ends_with_its_caller(node, server, box, how):
    server.stalled.clear()
    server.hung_up.clear()
    url = f"{server.url}/team/stall"
    if how == "call":
        client = node.spawn("call", "-s", box.name, "repo_clone", f'{{"url": "{url}"}}')
    else:
        client = node.spawn("exec", "--harness-git", url, "--", "true")
    eventually(server.stalled.is_set)
    assert box.sh("echo alive") == "alive\n"
    if how == "call":
        processes = [Path("/proc", pid) for pid in descendants(node.process.pid)]
        gits = [path for path in processes if b"stall" in (path / "cmdline").read_bytes()]
        assert gits
        for process in gits:
            assert TOKEN not in (process / "cmdline").read_text()
            assert "\nUid:\t0\t" not in (process / "status").read_text()
    client.kill()
    client.communicate()
    eventually(server.hung_up.is_set)


def test_a_silent_remote_is_given_up_on(server):
    with Node(team(server) + "[node]\ngit_timeout = 0.3", env={"TEAM_TOKEN": TOKEN}) as node:
        done = node.cli("exec", "--harness-git", f"{server.url}/team/stall", "true", check=False)
        assert b"git_timeout" in done.stderr
