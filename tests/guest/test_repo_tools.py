"""The repo tools that need no remote."""

import os

import pytest
from git_remotes import Origin, git


@pytest.fixture
def empty(box):
    box.sh("rm -rf harness && git init -q -b main harness")
    return box


@pytest.fixture
def repo(empty):
    empty.sh("cd harness && echo one > a.txt && echo two > b.txt && git add . && git commit -qm 1")
    return empty


def states(box):
    return {change["path"]: change["state"] for change in box.ok("repo_status")["changes"]}


def test_an_empty_repository_works_up_to_its_first_commit(empty):
    status = empty.ok("repo_status")
    assert (status["branch"], status["commit"], status["changes"]) == ("main", None, [])
    assert empty.ok("repo_log")["commits"] == []
    assert "no commits yet" in empty.error("repo_show")["message"]
    assert empty.ok("repo_commit", message="nothing")["committed"] is False
    empty.sh("echo new > harness/new.txt")
    assert "+new\n" in empty.ok("repo_diff")["diff"]
    assert empty.ok("repo_commit", message="start")["files"] == ["new.txt"]
    assert "+new\n" in empty.ok("repo_show")["diff"]


def test_the_target_of_a_diff_is_a_revision(repo):
    repo.sh("echo later > harness/a.txt")
    repo.ok("repo_commit", message="second")
    repo.sh("echo uncommitted > harness/a.txt")
    assert repo.ok("repo_diff", base="HEAD~1", target="HEAD")["diff"].endswith("+later\n")


def test_names_come_back_as_they_are_and_are_never_patterns(repo):
    names = ["año 1.txt", "-n", 'q"\tx\ny', "*.txt", ":(top)z", "deep/er/file"]
    repo.sh("mkdir -p harness/deep/er")
    for name in names:
        repo.sh('echo x > "./$NAME"', cwd="harness", env={"NAME": name})
    assert states(repo) == dict.fromkeys(names, "untracked")
    assert "+++ b/año 1.txt" in repo.ok("repo_diff")["diff"]
    for name in names[::-1]:
        assert repo.ok("repo_commit", message="add", paths=[name])["files"] == [name]


def test_status_tells_the_kinds_of_change_apart(repo):
    repo.sh("cd harness && git mv a.txt c.txt && rm b.txt && echo 3 > d && git add d")
    assert states(repo) == {"c.txt": "renamed", "b.txt": "deleted", "d": "added"}
    assert repo.ok("repo_commit", message="move", paths=["a.txt", "c.txt"])["committed"]
    assert states(repo) == {"b.txt": "deleted", "d": "added"}


def test_text_that_starts_with_a_dash_stays_text(repo):
    repo.sh("echo more >> harness/a.txt")
    repo.ok("repo_commit", message="--amend\n\n#1 is why")
    newest, oldest = repo.ok("repo_log")["commits"]
    assert (newest["subject"], newest["body"]) == ("--amend", "#1 is why")
    assert newest["parents"] == [oldest["id"]]
    option = "--output=/tmp/written"
    for tool, key in [("log", "ref"), ("show", "ref"), ("diff", "base"), ("checkout", "ref")]:
        assert "is no branch" in repo.error(f"repo_{tool}", **{key: option})["message"]
    assert repo.error("repo_branch", name="-D")["kind"] == "invalid_arguments"
    repo.sh("test ! -e /tmp/written")


def test_pages_of_a_long_diff_join_up_to_the_whole(repo):
    repo.sh("cd harness && seq 20000 > a.txt && printf 'é%.0s' $(seq 40000) > b.txt")
    pages = [repo.ok("repo_diff")]
    while pages[-1]["truncated"]:
        pages.append(repo.ok("repo_diff", offset=pages[-1]["next_offset"]))
    assert len(pages) > 4
    whole = repo.exec("git", "-C", "harness", "diff").stdout.decode()
    assert "".join(page["diff"] for page in pages) == whole


def test_long_lists_of_changes_and_commits_say_where_they_go_on(repo):
    repo.sh("cd harness && touch $(seq 1001)")
    assert len(repo.ok("repo_status", offset=repo.ok("repo_status")["next_offset"])["changes"]) == 1
    assert repo.ok("repo_commit", message="many")["omitted_files"] == 1
    rest = repo.ok("repo_log", offset=repo.ok("repo_log", limit=1)["next_offset"])
    assert [commit["subject"] for commit in rest["commits"]] == ["1"]


def test_a_diff_can_be_undone_and_applied_again(repo):
    repo.sh("cd harness && echo changed > a.txt && rm b.txt")
    patch = repo.ok("repo_diff")["diff"]
    assert repo.ok("repo_restore", paths=["."])["files"] == ["a.txt", "b.txt"]
    assert repo.ok("repo_apply", patch=patch, check=True)["files"] == ["a.txt", "b.txt"]
    assert states(repo) == {}
    repo.ok("repo_apply", patch=patch)
    assert repo.ok("repo_diff")["diff"] == patch
    assert repo.ok("repo_show", file="a.txt")["content"] == "one\n"


def test_a_patch_applies_whole_or_not_at_all_even_if_miscounted(repo):
    good = "--- a/a.txt\n+++ b/a.txt\n@@ -1,7 +1,9 @@\n-one\n+uno"
    bad = "--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-three\n+tres\n"
    both = good.replace("-1,7 +1,9", "-1 +1") + "\n" + bad
    assert "b.txt" in repo.error("repo_apply", patch=both)["message"]
    assert states(repo) == {}
    repo.ok("repo_apply", patch=good)
    assert repo.sh("cat harness/a.txt") == "uno\n"


def test_branching_loses_neither_changes_nor_commits(repo):
    assert repo.ok("repo_checkout", ref="fix/año", create=True)["branch"] == "fix/año"
    repo.sh("echo fix > harness/a.txt")
    fix = repo.ok("repo_commit", message="fix")["id"]
    repo.sh("echo unsaved > harness/a.txt")
    assert "a.txt" in repo.error("repo_checkout", ref="main")["message"]
    repo.ok("repo_restore", paths=["~/harness/a.txt"])
    repo.ok("repo_checkout", ref="main")
    assert "not fully merged" in repo.error("repo_branch", name="fix/año", delete=True)["message"]
    assert repo.ok("repo_branch", name="old")["branches"] == ["fix/año", "main", "old"]
    assert repo.ok("repo_branch", name="old", delete=True)["branches"] == ["fix/año", "main"]
    assert repo.ok("repo_checkout", ref=fix[:10]) == {"branch": None, "commit": fix}


def test_what_is_no_repository_is_named(box):
    assert "/tmp is not in a git checkout" in box.error("repo_status", path="/tmp")["message"]
    assert "/none is not a directory" in box.error("repo_log", path="/none")["message"]


def test_a_mounted_checkout_is_read_and_committed_to_as_its_owner(node, sandbox):
    work = Origin(node.dir, {"a.txt": "one\n"}).work
    (work / "new.txt").write_text("new\n")
    for path in [work, *work.rglob("*")]:
        os.chown(path, 4321, 4321)
    assert "+new\n" in sandbox("--harness", work).ok("repo_diff")["diff"]
    sandbox("--harness", f"{work}:rw").ok("repo_commit", message="from inside")
    assert {path.stat().st_uid for path in work.rglob("*")} == {4321}
    assert git(work, "--git-dir=.git", "log", "-1", "--format=%s") == "from inside"
