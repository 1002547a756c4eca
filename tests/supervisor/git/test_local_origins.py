"""--harness-git, pulls and pushes, with origins on the node's host."""

import os

import pytest
from git_remotes import Origin, git
from node import Node


@pytest.fixture(scope="module")
def node():
    config = """
        [node]
        git_push_limit = "16M"
        [remotes.shelf]
        url_prefix = "shelf"
    """
    with Node(config) as running:
        yield running


@pytest.fixture
def origin(node):
    return Origin(node.dir, {"a.txt": "one\n", "b.txt": "two\n"})


@pytest.fixture
def clone(sandbox, origin):
    return sandbox("--harness-git", origin.path)


def commit(box, name, text):
    box.sh('echo "$TEXT" > "$NAME"', cwd="harness", env={"NAME": name, "TEXT": text})
    return box.ok("repo_commit", message=f"write {name}")["id"]


def outcome(result):
    return result["status"], result["files"]


def test_the_checkout_has_a_tool_host_and_outlives_restarts(node, origin, sandbox):
    origin.commit({"tools/notes.py": 'def read() -> str:\n    """Read."""\n    return "old"\n'})
    box = sandbox("--harness-git", origin.path)
    assert box.ok("notes__read") == "old"
    box.sh("sed -i s/old/new/ harness/tools/notes.py")
    node.cli("shutdown", "--stop-sandboxes")
    node.process.wait(60)
    node.start()
    node.cli("sandbox", "start", box.name)
    assert box.ok("notes__read") == "new"
    box.ok("repo_commit", message="edit")
    assert outcome(box.ok("repo_push")) == ("pushed", ["tools/notes.py"])
    spec = node.json("sandbox", "inspect", box.name)["spec"]
    assert spec["harness_git"] == {"url": str(origin.path), "ref": ""}


def test_a_ref_is_a_branch_a_tag_or_a_commit(node, origin):
    first = git(origin.path, "rev-parse", "main")
    git(origin.path, "tag", "-am", "release", "v1")
    git(origin.work, "switch", "-qc", "next")
    second = origin.commit({"a.txt": "next\n"})
    script = "cd harness; git branch --show-current; git rev-parse HEAD"
    for ref, want in [("", f"main {first}"), ("#next", f"next {second}"), ("#v1", first)] + [
        (f"#{second[:9]}", second)
    ]:
        done = node.cli("exec", "--harness-git", f"{origin.path}{ref}", "--", "sh", "-c", script)
        assert done.stdout.decode().split() == want.split()


def test_a_failed_clone_leaves_no_sandbox(node, origin):
    for source, why in [
        (f"{origin.path}#nope", "Its branches: main"),
        (node.dir / "missing", "No such file"),
        (node.dir, "not appear to be a git repository"),
        ("ext::true", "https://"),
    ]:
        done = node.cli("sandbox", "create", "failed", "--harness-git", source, check=False)
        assert done.returncode == 1 and why in done.stderr.decode()
        assert "failed" not in [box["name"] for box in node.json("sandbox", "list")]


def test_an_empty_origin_gets_its_first_commit_on_its_own_branch(node, sandbox):
    origin = Origin(node.dir, branch="trunk")
    box = sandbox("--harness-git", origin.path)
    assert box.ok("repo_pull")["status"] == "up_to_date"
    commit(box, "a.txt", "start")
    assert outcome(box.ok("repo_push")) == ("pushed", ["a.txt"])
    assert origin.show("trunk:a.txt") == "start"


def test_a_conflict_names_its_files_and_loses_neither_side(clone, origin):
    ours = commit(clone, "año.txt", "ours")
    theirs = origin.commit({"año.txt": "theirs\n", "c.txt": "three\n"})
    rejected = clone.ok("repo_push")
    assert outcome(rejected) == ("rejected", ["año.txt", "c.txt"])
    assert "repo_pull" in rejected["next"]
    for _ in range(2):
        assert outcome(clone.ok("repo_pull")) == ("conflict", ["año.txt"])
    assert "año.txt" in clone.error("repo_commit", message="too early")["message"]
    commit(clone, "año.txt", "both")
    assert clone.ok("repo_push")["status"] == "pushed"
    assert git(origin.path, "log", "-1", "--format=%P").split() == [ours, theirs]
    assert clone.ok("repo_push")["status"] == "up_to_date"
    status = clone.ok("repo_status")
    assert (status["ahead"], status["behind"], status["merging"]) == (0, 0, False)


def test_a_pull_keeps_uncommitted_work(clone, origin):
    clone.sh("echo unsaved > harness/a.txt")
    origin.commit({"b.txt": "2\n"})
    assert outcome(clone.ok("repo_pull")) == ("fast_forward", ["b.txt"])
    origin.commit({"a.txt": "1\n"})
    assert outcome(clone.ok("repo_pull")) == ("blocked", ["a.txt"])
    assert clone.sh("cat harness/a.txt") == "unsaved\n"
    clone.ok("repo_restore", paths=["a.txt"])
    commit(clone, "c.txt", "3")
    assert outcome(clone.ok("repo_pull")) == ("merged", ["a.txt"])


def test_branches_come_and_go_with_the_remote(clone, origin):
    clone.ok("repo_checkout", ref="topic", create=True)
    assert outcome(clone.ok("repo_push")) == ("pushed", [])
    assert clone.ok("repo_status")["upstream"] == "origin/topic"
    clone.sh("git branch -m topic mine", cwd="harness")
    git(origin.path, "branch", "-m", "topic", "topic/new")
    assert clone.ok("repo_pull", branch="main")["status"] == "up_to_date"
    assert clone.ok("repo_branch")["remote_branches"] == ["origin/main", "origin/topic/new"]
    assert clone.ok("repo_checkout", ref="topic/new")["branch"] == "topic/new"


def test_a_pull_brings_only_what_is_new(origin, sandbox):
    origin.commit({"big": os.urandom(1 << 20)})
    box = sandbox("--harness-git", origin.path)
    origin.commit({"a.txt": "1\n"})
    box.ok("repo_pull")
    assert int(box.sh("cat harness/.git/objects/pack/*.pack | wc -c")) < 1.1 * (1 << 20)


def test_pushed_files_belong_to_the_origins_owner_and_no_hook_runs(clone, origin):
    hook = origin.path / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    for path in [origin.path, *origin.path.rglob("*")]:
        os.chown(path, 4321, 8765)
    pushed = commit(clone, "c.txt", "3")
    assert clone.ok("repo_push")["status"] == "pushed"
    assert (origin.path / "refs/heads/main").read_text().strip() == pushed
    assert {(p.stat().st_uid, p.stat().st_gid) for p in origin.path.rglob("*")} == {(4321, 8765)}


def test_a_checked_out_branch_is_not_pushed_over(origin, sandbox):
    box = sandbox("--harness-git", origin.work)
    commit(box, "c.txt", "3")
    rejected = box.ok("repo_push")
    assert outcome(rejected) == ("rejected", ["c.txt"])
    assert "checked out" in rejected["remote_said"]
    assert box.ok("repo_push", branch="agent")["status"] == "pushed"
    assert git(origin.work, "show", "agent:c.txt") == "3"


def test_the_origin_is_the_specs_whatever_the_checkout_says(node, clone, origin):
    other = Origin(node.dir)
    clone.sh(f"cd harness; git remote set-url origin {other.path}; git remote add o {other.path}")
    commit(clone, "c.txt", "3")
    clone.ok("repo_push")
    assert origin.show("main:c.txt") == "3"
    assert clone.error("repo_push", remote="o")["kind"] == "denied"
    assert clone.error("repo_clone", url=str(other.path), path="other")["kind"] == "denied"
    assert git(other.path, "for-each-ref") == ""


def test_a_prefix_allows_fetching_below_it_and_no_more(node, box, origin):
    shelved = Origin(node.dir / "shelf", {"x": "x\n"})
    assert box.ok("repo_clone", url=f"file://{shelved.path}", path="x")["branch"] == "main"
    assert "not empty" in box.error("repo_clone", url=str(shelved.path), path="x")["message"]
    assert "push = true" in box.error("repo_push", path="x")["message"]
    box.error("repo_clone", url=str(shelved.path), path="y", ref="nope")
    (node.dir / "shelf/link").symlink_to(origin.path)
    assert "leads out" in box.error("repo_clone", url=f"{node.dir}/shelf/link", path="y")["message"]
    box.sh("test ! -e y && test -e x/x")


def test_malformed_and_oversized_commits_do_not_reach_the_origin(clone, origin):
    before = git(origin.path, "rev-parse", "main")
    clone.sh(
        "git update-ref HEAD $(git cat-file commit HEAD | sed '1a parent '$(git rev-parse HEAD) |"
        " sed '/^author/s/<.*>//' | git hash-object -t commit -w --literally --stdin)",
        cwd="harness",
    )
    assert "missingEmail" in clone.error("repo_push")["message"]
    clone.sh(f"git reset -q {before} && head -c 18M /dev/urandom > big", cwd="harness")
    clone.ok("repo_commit", message="big")
    assert "exceeds maximum" in clone.error("repo_push")["message"]
    assert git(origin.path, "rev-parse", "main") == before
