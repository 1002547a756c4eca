"""An image means what its OCI config says."""

import os

import pytest
from archives import entry
from images.conftest import ImageNode
from node import Sandbox

WHO = 'echo "$(id -un) $(id -u) $(id -G) $HOME $PWD"'
TOOL = {"tools/where.py": "import os\ndef where() -> list: return [os.getuid(), os.getcwd()]"}


@pytest.mark.parametrize(
    ("config", "flags", "expected"),
    [
        ({}, [], "root 0 0 /root /"),
        ({"User": "shop", "WorkingDir": "/srv/shop"}, [], "shop 1000 1234 50 /home/shop /srv/shop"),
        ({"User": "shop:staff", "WorkingDir": "/new/dir"}, [], "shop 1000 50 /home/shop /new/dir"),
        ({"User": "shop", "env": ["HOME=/srv/shop"]}, [], "shop 1000 1234 50 /srv/shop /"),
        ({"User": "shop"}, ["--user", "root"], "root 0 0 /root /"),
        ({}, ["--user", "shop", "--workdir", "~"], "shop 1000 1234 50 /home/shop /home/shop"),
        ({"WorkingDir": "/srv"}, ["--user", "user"], "shop 1000 1000 /home/user /home/user"),
    ],
)
def test_commands_run_as_the_images_user_in_its_directory(node, config, flags, expected):
    node.add_shop("shop", **config)
    assert node.within("shop", WHO, *flags) == expected + "\n"


def test_an_id_without_an_account_gets_a_home_that_it_can_write(node):
    node.add_shop("shop", User="4321")
    assert node.within("shop", "id -u; id -g; touch ~/f; ls ~").split() == [
        "4321",
        "0",
        "f",
        "tools",
    ]


def test_an_unknown_or_too_large_user_is_refused_with_the_way_out(node):
    node.add_shop("shop", User="ghost")
    refusal = node.refusal("sandbox", "create", "x", "--image", "shop")
    assert 'the image\'s user "ghost"' in refusal and "--user" in refusal
    assert "65535" in node.refusal("sandbox", "create", "x", "--image", "shop", "--user", "70000")
    assert node.json("sandbox", "list") == []


def test_a_plain_archive_keeps_the_account_user(node):
    node.add("plain")
    assert node.within("plain", WHO) == "user 1000 1000 /home/user /home/user\n"


def test_file_tools_and_mounts_follow_the_user(node, sandbox, tmp_path):
    node.add_shop("shop", User="shop", WorkingDir="/srv/shop")
    box = sandbox("--image", "shop", "--mount", f"{tmp_path}:~/mine:rw")
    box.ok("compute_write_file", path="order", content="3 figs")
    assert "12 pears" in str(box.ok("compute_read_file", path="stock"))
    script = "stat -c %U:%G /srv/shop/order /home/shop/mine; ls ~/tools/catalog.json"
    assert box.sh(script).split() == ["shop:shop", "shop:shop", "/home/shop/tools/catalog.json"]
    assert box.ok("compute_shell", command="pwd")["stdout"].strip() == "/srv/shop"
    node.cli("cp", f"{box.name}:order", tmp_path / "copied")
    assert (tmp_path / "copied").read_text() == "3 figs"
    assert box.sh("sudo id -u; sudo pwd") == "0\n/srv/shop\n"


def test_the_harness_and_its_tools_follow_the_user_too(sandbox):
    box = sandbox("--user", "root", "--workdir", "/opt/work", harness=TOOL)
    assert box.ok("where__where") == [0, "/opt/work"]
    assert (
        box.sh("python3 -c 'import tools.compute, os; print(os.listdir(\"/root/harness\"))'")
        == "['tools']\n"
    )


def test_exec_takes_any_account_and_variables(node, sandbox):
    node.add_shop("shop")
    box = sandbox("--image", "shop")

    def run(*flags):
        return node.cli(
            "exec", "-s", box.name, *flags, "--", "sh", "-c", WHO + "$X"
        ).stdout.decode()

    assert run("--user", "shop", "--env", "X=!") == "shop 1000 1234 50 /home/shop /!\n"
    assert run("--user", "0:50") == "root 0 50 /root /\n"
    box.sh("echo later:x:2000:2000::/home/later: >> /etc/passwd")
    assert run("--user", "later") == "later 2000 2000 /home/later /\n"
    assert 'no user "ghost"' in node.refusal(
        "exec", "-s", box.name, "--user", "ghost", "--", "true"
    )


def test_the_config_is_kept_shown_and_run(node):
    health = {"Test": ["CMD", "true"], "Interval": 30_000_000_000}
    config = {"Entrypoint": ["echo", "from"], "Cmd": ["config"], "Healthcheck": health}
    node.add_shop("team/shop:latest", **config)
    image = node.json("image", "inspect", "team/shop")
    assert image["config"] == {"Env": [], **config}
    assert b'["echo","from"]' in node.cli("image", "inspect", "docker.io/team/shop").stdout
    for name in "team/shop", image["id"], image["id"][7:19]:
        assert node.cli("exec", "--image", name).stdout == b"from config\n"
    assert node.sandbox("--image", image["id"]).info()["spec"]["image"] == "team/shop:latest"
    assert "no image" in node.refusal("image", "inspect", image["id"][7:18])
    assert node.json("image", "inspect", "host")["config"] is None


def test_extended_attributes_and_files_in_tmp_stay(node, sandbox):
    marked = entry("srv/marked", pax_headers={"SCHILY.xattr.user.origin": "año"})
    node.add_shop("shop", marked, entry("tmp/seed", b"seed\n"))
    box = sandbox("--image", "shop")
    box.sh("echo more >> /srv/marked; touch /tmp/scratch")
    node.cli("sandbox", "commit", box.name, "next")
    assert node.within("next", "ls /tmp") == "seed\n"
    kept = list(node.state.glob("images/layers-1/*/root/srv/marked"))
    assert [os.getxattr(path, "user.origin") for path in kept] == ["año".encode()] * 2


def test_a_commit_and_an_export_keep_the_user(node, sandbox, tmp_path):
    node.add_shop("shop", Cmd=["echo", "hi"])
    box = sandbox("--image", "shop", "--user", "shop", "--workdir", "/srv/shop")
    box.sh("echo mine > ~/file")
    expected = "shop 1000 1234 50 /home/shop /srv/shop\nmine\n"
    node.cli("sandbox", "commit", box.name, "next")
    assert node.within("next", WHO + "; cat ~/file") == expected
    node.cli("sandbox", "export", box.name, tmp_path / "box")
    with ImageNode() as far:
        far.cli("sandbox", "import", "new", tmp_path / "box")
        assert Sandbox(far, "new").sh(WHO + "; cat ~/file") == expected
        assert far.cli("exec", "-s", "new").stdout == b"hi\n"
