"""OCI layouts, `docker save` archives and registries."""

import contextlib
import gzip
import json
import os
import random
import re
import subprocess

import pytest
from archives import BUSYBOX, Layout, directory, entry, hard_link, symlink, tar
from node import eventually

BASE = tar(*BUSYBOX)


def run(*argv):
    subprocess.run(argv, check=True, capture_output=True)


@pytest.fixture(scope="module")
def by_umoci(tmp_path_factory):
    """A layout with the tags base and next, which is base and one layer."""
    work = tmp_path_factory.mktemp("umoci")
    layout, root = work / "layout", work / "bundle/rootfs"
    run("umoci", "init", "--layout", layout)
    run("umoci", "new", "--image", f"{layout}:base")
    run("umoci", "unpack", "--image", f"{layout}:base", work / "bundle")
    files = entry("srv/gone"), entry("srv/emptied/old"), entry("srv/stays", b"base\n")
    subprocess.run(["tar", "-xC", root], input=tar(*BUSYBOX, *files), check=True)
    run("umoci", "repack", "--refresh-bundle", "--image", f"{layout}:base", work / "bundle")
    (root / "srv/gone").unlink()
    (root / "srv/new").write_text("next\n")
    os.link(root / "srv/new", root / "srv/twin")
    os.chown(root / "srv/new", 33, 44)
    run("umoci", "repack", "--image", f"{layout}:next", work / "bundle")
    (work / "fresh").mkdir()
    (work / "fresh/only").write_text("odd size")
    run("umoci", "insert", "--opaque", "--image", f"{layout}:next", work / "fresh", "/srv/emptied")
    env = ["GREETING=hola año", "PATH=/opt/bin:/bin", "HOME=/root", "PYTHONPATH=/opt/lib"]
    run("umoci", "config", "--image", f"{layout}:next", *(f"--config.env={each}" for each in env))
    return layout


def check_next(node, name):
    script = "cd /srv; find . -type f | sort; stat -c '%u %g %h' twin"
    script += '; echo "$GREETING $PATH $HOME $PYTHONPATH"'
    assert node.within(name, script).splitlines() == [
        *("./emptied/only", "./new", "./stays", "./twin"),
        "33 44 2",
        "hola año /run/splox/bin:/opt/bin:/bin /root /run/splox/python:/opt/lib",
    ]


def test_layers_are_applied_in_order_and_stored_once(node, by_umoci):
    assert "--tag: base, next" in node.refusal("image", "import", "x", by_umoci)
    assert "tagged old, only base, next" in node.refusal(
        "image", "import", "x", by_umoci, "--tag", "old"
    )
    node.cli("image", "import", "base", by_umoci, "--tag", "base")
    node.cli("image", "import", "next", by_umoci, "--tag", "next")
    check_next(node, "next")
    assert node.within("next", "echo $GREETING", "--env", "GREETING=mine") == "mine\n"
    assert len(list(node.state.glob("images/layers-1/*/root/bin/busybox"))) == 1
    assert 0 < node.json("image", "rm", "base")["freed_bytes"] < len(BASE) / 10
    check_next(node, "next")


@pytest.mark.parametrize(
    "destination",
    [
        ["docker-archive:{}:example.test/app:1"],
        ["oci-archive:{}"],
        ["--dest-compress-format=zstd", "--dest-compress", "oci:{}:z"],
    ],
    ids=["docker", "archive", "zstd"],
)
def test_every_format_of_skopeo_gives_the_same_image(node, by_umoci, tmp_path, destination):
    plain = f"docker-archive:{tmp_path}/plain"
    run("skopeo", "copy", f"oci:{by_umoci}:base", plain)
    run("skopeo", "copy", plain, *(word.format(tmp_path / "copy") for word in destination))
    if "zstd" in destination[0]:
        assert any(
            blob.read_bytes()[:4] == b"(\xb5/\xfd" for blob in tmp_path.glob("copy/blobs/*/*")
        )
    made = node.json("image", "import", "copy", tmp_path / "copy")
    assert node.within("copy", "cat /srv/stays") == "base\n"
    assert made["id"] == node.json("image", "import", "base", by_umoci, "--tag", "base")["id"]


def test_a_layer_sees_those_below_it(node, tmp_path):
    lower = directory("var/tmp", 0o1777), symlink("lib", "usr/lib"), entry("usr/lib/a", b"a\n")
    lower += entry("was-file"), entry("was-dir/x"), entry("box/old"), entry("box/sub/old")
    upper = entry("var/tmp/file"), entry("lib/b", b"b\n"), hard_link("twin", "usr/lib/a")
    upper += directory("was-file"), entry("was-dir", b"c\n"), entry(".wh.never-there")
    upper += entry("box/sub/new"), entry("box/.wh..wh..opq"), entry("same"), entry(".wh.same")
    layout = Layout(tmp_path)
    node.cli(
        "image", "import", "both", layout.tag(layout.manifest(BASE, tar(*lower), b"", tar(*upper)))
    )
    script = "stat -c %a /var/tmp; readlink /lib; cat /twin /usr/lib/b /was-dir /same"
    script += "; test -d /was-file; find /box -type f"
    assert node.within("both", script).split() == ["1777", "usr/lib", "a", "b", "c", "/box/sub/new"]


def test_random_layers_give_what_umoci_unpacks(node, tmp_path):
    chosen = random.Random(6)
    folders = ["t", "t/a", "t/b", "t/a/c"]

    def layer(number):
        entries = []
        for folder in folders:
            entries += [directory(folder, chosen.choice([0o755, 0o711]))]
            entries += [entry(f"{folder}/.wh..wh..opq")] * (chosen.random() < 0.1)
            for name in chosen.sample("uvwxyz", 3):
                path = f"{folder}/{name}"
                kinds = [entry(f"{folder}/.wh.{name}")], [entry(path, bytes(number), uid=number)]
                kinds += [symlink(path, "u")], [directory(path), entry(f"{path}/{number}")]
                entries += chosen.choice(kinds)
        return tar(*entries)

    layout = Layout(tmp_path / "layout")
    source = layout.tag(layout.manifest(BASE, *map(layer, range(12))))
    node.cli("image", "import", "random", source)
    run("umoci", "raw", "unpack", "--image", f"{source}:latest", tmp_path / "root")
    listing = (
        "find t -type f -exec stat -c '%n %s %u' {} +; find t ! -type f -exec stat -c '%n %A' {} +"
    )
    expected = subprocess.check_output(listing, shell=True, cwd=tmp_path / "root", text=True)
    found = node.within("random", f"cd /; {listing}", "--user", "root")
    assert sorted(found.splitlines()) == sorted(expected.splitlines()) and found.count("\n") > 15


def test_an_index_gives_this_machines_platform(node, tmp_path):
    layout = Layout(tmp_path / "several")
    others = [layout.manifest(tar(entry("x")), architecture=name) for name in ("s390x", "unknown")]
    layout.file_of(others[0]).unlink()
    source = layout.tag(layout.index(*others, layout.manifest(BASE, env=["WHICH=ours"])))
    node.cli("image", "import", "several", source)
    assert node.within("several", "echo $WHICH") == "ours\n"

    layout = Layout(tmp_path / "foreign")
    source = layout.tag(layout.index(layout.manifest(BASE, architecture="s390x")))
    assert node.refusal("image", "import", "x", source).endswith("only for linux/s390x\n")


@pytest.mark.parametrize(
    "damage, cause",
    [
        (
            lambda layer, config: layer.write_bytes(gzip.compress(tar(entry("y")))),
            "layer 2 of 2: it is damaged",
        ),
        (
            lambda layer, config: layer.write_bytes(layer.read_bytes()[:-9]),
            "layer 2 of 2: it is cut short",
        ),
        (lambda layer, config: layer.unlink(), "lacks the file blobs/sha256/"),
        (
            lambda layer, config: config.write_text(config.read_text() + " "),
            "does not match its digest",
        ),
        (
            lambda layer, config: (layer.parents[2] / "index.json").write_text("{"),
            "index.json is not JSON",
        ),
        (
            lambda layer, config: (layer.parents[2] / "index.json").write_text(
                '{"manifests": [1]}'
            ),
            "malformed",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_layout_leaves_no_layer(node, tmp_path, damage, cause):
    layout = Layout(tmp_path)
    layout.tag(layout.manifest(BASE, tar(entry("x"))))
    damage(layout.file_of(layout.layers[1]), layout.file_of(layout.config))
    assert cause in node.refusal("image", "import", "x", tmp_path)
    assert not node.stored()


def test_the_limit_counts_all_layers_together(node, tmp_path):
    layout = Layout(tmp_path)
    source = layout.tag(layout.manifest(*(tar(entry(name, bytes(9 << 20))) for name in "abc")))
    assert "image_limit" in node.refusal("image", "import", "x", source)
    linked = [tar(entry("0", bytes(9 << 20))), tar(hard_link("1", "0")), tar(hard_link("2", "1"))]
    layout.tag(layout.manifest(*linked), "linked")
    assert "image_limit" in node.refusal("image", "import", "x", source, "--tag", "linked")


def test_a_tag_chooses_one_image_and_artifacts_are_none(node, tmp_path):
    layout = Layout(tmp_path)
    empty = {**layout.blob("empty", {}), "mediaType": "application/vnd.oci.empty.v1+json"}
    layout.tag(layout.blob("manifest.v1+json", {"config": empty, "layers": []}), "signature")
    layout.tag(layout.manifest(BASE, env=["IS=a"]), "a:1")
    node.cli("image", "import", "x", tmp_path)
    layout.tag(layout.manifest(BASE, env=["IS=b"]), "team/b:1")
    assert "several images" in node.refusal("image", "import", "x", tmp_path, "--tag", "1")
    layout.tag(layout.manifest(BASE, env=["IS=c"]), "1")
    for tag, expected in ("1", "c\n"), ("b:1", "b\n"):
        node.cli("image", "import", "x", tmp_path, "--tag", tag)
        assert node.within("x", "echo $IS") == expected


@contextlib.contextmanager
def registry(work):
    settings = {"version": "0.1", "http": {"addr": "127.0.0.1:0"}}
    settings["storage"] = {"filesystem": {"rootdirectory": str(work / "registry")}}
    (work / "registry.yml").write_text(json.dumps(settings))
    with open(work / "registry.log", "w") as log:
        argv = ["docker-registry", "serve", work / "registry.yml"]
        server = subprocess.Popen(argv, stdout=log, stderr=log)
    try:
        listening = r"listening on (127.0.0.1:\d+)"
        yield eventually(lambda: re.search(listening, (work / "registry.log").read_text()))[1]
    finally:
        server.kill()
        server.wait()


def test_an_image_is_pulled_from_a_registry(node, by_umoci, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setitem(node.env, "TMPDIR", str(tmp_path / "scratch"))
    with registry(tmp_path) as address:
        reference = f"{address}/team/app:2"
        run(
            "skopeo",
            "copy",
            "--dest-tls-verify=false",
            f"oci:{by_umoci}:next",
            f"docker://{reference}",
        )
        assert "HTTP response to HTTPS client" in node.refusal("image", "pull", reference)
        missing = node.refusal("image", "pull", "--insecure", f"{address}/team/app:3")
        assert "manifest unknown" in missing and "splox-node: skopeo failed" in missing
        assert node.json("image", "pull", "--insecure", reference)["name"] == reference
        inspect = ["skopeo", "inspect", "--tls-verify=false", f"docker://{reference}"]
        digest = json.loads(subprocess.check_output(inspect))["Digest"]
        node.cli("image", "pull", "--insecure", f"{reference}@{digest}", "--name", "pinned")
    check_next(node, reference)
    assert not list((tmp_path / "scratch").iterdir())


def test_a_pull_skips_known_layers_and_a_build_pulls_its_base(node, by_umoci, tmp_path):
    def downloads():
        return re.findall(r'"GET /v2/\S+/blobs/(\S+)', (tmp_path / "registry.log").read_text())

    with registry(tmp_path) as address:
        for tag in "base", "next":
            places = f"oci:{by_umoci}:{tag}", f"docker://{address}/app:{tag}"
            run("skopeo", "copy", "--dest-tls-verify=false", *places)
        inspect = ["skopeo", "inspect", "--tls-verify=false", f"docker://{address}/app:next"]
        shared, *own = json.loads(subprocess.check_output(inspect))["Layers"]
        (tmp_path / "context").mkdir()
        (tmp_path / "context/Dockerfile").write_text(f"FROM {address}/app:base\nRUN cat /srv/stays")
        assert b"\nbase\n" in node.cli("image", "build", tmp_path / "context", "--insecure").stderr
        node.cli("image", "pull", "--insecure", f"{address}/app:next", "--name", "next")
        eventually(lambda: set(own) <= set(downloads()))
        assert downloads().count(shared) == 1
    check_next(node, "next")
