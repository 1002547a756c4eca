"""--mount, as people use it."""

import os

from node import write_tree


def test_a_file_and_a_directory_are_live_views(sandbox, tmp_path):
    write_tree(tmp_path, {"one": "1", "dir/two": "2"})
    box = sandbox("--mount", f"{tmp_path}/one:/etc/new/one", "--mount", f"{tmp_path}/dir:~/d:ro")
    assert box.sh("cat /etc/new/one d/two") == "12"
    write_tree(tmp_path, {"one": "3", "dir/later": "4"})
    assert box.sh("cat /etc/new/one d/later") == "34"


def test_the_owners_private_files_can_be_changed_and_stay_theirs(sandbox, tmp_path):
    write_tree(tmp_path, {"dir/private": "a", "dir/gone": "", "file": "b"})
    for path in tmp_path.rglob("*"):
        os.chown(path, 4321, 4321)
        path.chmod(0o700)
    box = sandbox("--mount", f"{tmp_path}/dir:~/d:rw", "--mount", f"{tmp_path}/file:~/f:rw")
    box.sh("set -e; sed -i s/a/A/ d/private; rm d/gone; mkdir d/new; printf B >> f")
    assert (tmp_path / "dir/private").read_text() + (tmp_path / "file").read_text() == "AbB"
    assert sorted(os.listdir(tmp_path / "dir")) == ["new", "private"]
    assert {path.stat().st_uid for path in tmp_path.rglob("*")} == {4321}


def test_mounts_nest_in_either_order_each_with_its_own_mode(node, tmp_path):
    write_tree(tmp_path, {"src/main": "m", "src/out/hidden": "", "out/made": ""})
    outer, inner = f"--mount={tmp_path}/src:~/p", f"--mount={tmp_path}/out:~/p/out:rw"
    script = "cd p; cat main; ls out; printf x >> out/made && ! touch main"
    for flags in ((outer, inner), (inner, outer)):
        assert node.cli("exec", *flags, "--", "sh", "-c", script).stdout == b"mmade\n"
    assert (tmp_path / "out/made").read_text() == "xx"


def test_a_relative_source_may_hold_spaces_colons_and_accents(node, tmp_path):
    write_tree(tmp_path, {"a b:c,é/f": "found"})
    words = ("exec", "--mount", "a b:c,é:~/my files:rw", "--", "cat", "my files/f")
    assert node.spawn(*words, cwd=tmp_path).communicate()[0] == b"found"


def test_a_missing_source_is_named(node, tmp_path):
    done = node.cli("exec", "--mount", f"{tmp_path}/absent:/mnt", "--", "true", check=False)
    assert done.returncode == 125 and bytes(tmp_path / "absent") in done.stderr
