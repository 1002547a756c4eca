"""Building a Dockerfile: the cache, failures, the network, tenants, and several builds at once."""

import functools
import hashlib
import http.server
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from archives import BUSYBOX, tar
from images.dockerfile.conftest import Project
from node import eventually
from remote.tls_node import TlsNode

RANDOM = "head -c 9 /dev/urandom | base64"


def cached(progress):
    return [line.split()[1] for line in progress.splitlines() if line.endswith(" (cached)")]


def test_a_step_is_run_again_only_if_what_it_depends_on_has_changed(project):
    steps = f"FROM shop\nRUN {RANDOM} > /first\nCOPY a /\nARG WORD\nRUN {RANDOM} > /second\n"
    project.write(steps, {"a": "1", "other": "1"})
    assert cached(project.build()) == []
    made, files = (
        project.node.json("image", "inspect", "app")["id"],
        project.sh("cat /first /second"),
    )
    project.write(steps, {"a": "1", "other": "2"})
    assert cached(project.build()) == ["RUN", "COPY", "RUN"]
    assert project.node.json("image", "inspect", "app")["id"] == made
    assert cached(project.build("--build-arg", "WORD=x")) == ["RUN", "COPY"]
    (project.path / "a").chmod(0o700)
    assert cached(project.build()) == ["RUN"]
    first, second = project.sh("cat /first /second").split()
    assert first in files and second not in files
    assert cached(project.build("--no-cache")) == []
    anew = project.sh("cat /first")
    assert anew not in files and cached(project.build()) == ["RUN", "COPY", "RUN"]
    assert project.sh("cat /first") == anew


def test_heredocs(project):
    project.write(
        "FROM shop\nARG WORD=año\nRUN <<EOF\necho one > /out\n# kept\necho $WORD >> /out\nEOF\n"
        "RUN cat <<-'A' >> /out && cat <<B >> /out\n\t$WORD\n\tA\n$WORD\nB\n"
        'RUN <<EOF\n#!/bin/awk -f\nBEGIN { print 6 * 7 >> "/out" }\nEOF\n'
        "COPY <<one <<\"two\" /texts/\n'$WORD' \\$WORD\none\n$WORD\ntwo\n"
        "RUN echo $(( 1 << 2 )) >> /out\n"
    )
    project.build()
    lines = project.sh("cat /out /texts/one /texts/two; ls /dev/shm").splitlines()
    assert lines == ["one", "año", "$WORD", "año", "42", "4", "'año' $WORD", "$WORD"]


@pytest.mark.parametrize("start, end", [("\ufeff", "\r\n"), ("# escape=`\n", "\n")])
def test_a_file_as_people_save_it_builds(project, start, end):
    more = "`" if "escape" in start else "\\"
    lines = ["from shop", f"run echo café {more} ", "  # why", "", "  au lait > /out", "copy . /c"]
    ignore = "\ufeffsecret\r\nDockerfile\r\n.dockerignore\r\n".encode()
    project.write(
        (start + end.join(lines)).encode(), {".dockerignore": ignore, "secret": "", "ñ": ""}
    )
    project.build()
    assert project.sh("cat /out; echo /c/*") == "café au lait\n/c/ñ\n"


def test_a_cache_mount_lasts_between_builds_and_stays_out_of_the_image(project, node):
    project.write("FROM shop\nRUN --mount=type=cache,target=/c echo x >> /c/log; cp /c/log /log")
    project.build()
    project.build("--no-cache")
    assert project.sh("cat /log; ls /c 2>&1 || true").split()[:3] == ["x", "x", "ls:"]
    [cache] = node.json("volume", "list")
    node.cli("volume", "rm", cache["name"])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("RUNN true", 'Did you mean "RUN"'),
        ("ONBUILD RUN true", "ONBUILD is not supported"),
        ("RUN --network=host true", "--network is not supported"),
        ("RUN --mount=type=secret,id=x true", "only type=cache"),
        ("RUN <<EOF", "no line ends"),
        ("COPY missing /", 'no file "missing"'),
        ("COPY secret /", '.dockerignore leaves out "secret"'),
        ("COPY to-secret /", "to-secret"),
        ("COPY ../outside /", "no file"),
        ("COPY to-outside /", "no file"),
        ("COPY --chmod=u+x Dockerfile /", "octal"),
        ("COPY --chown=ghost Dockerfile /", 'no user "ghost"'),
        ("COPY Dockerfile .dockerignore /file", "only into a directory"),
        ("COPY --from=nowhere / /", 'no image "nowhere"'),
        ("ADD git@example.test:a/b.git /b", "git"),
        ("ENV A=${B:?say why}", "B: say why"),
        ('ENV A="open', "closing"),
        ("SHELL /bin/sh -c", "JSON list"),
        ("FROM --platform=linux/s390x shop", "platform"),
        ("RUN --mount=type=cache,target=/c exit 3", "status 3"),
    ],
)
def test_a_failure_names_its_line_and_leaves_nothing(project, node, line, words):
    project.write(
        f"FROM shop\n\nRUN echo > /made\n{line}\n", {".dockerignore": "secret", "secret": ""}
    )
    (project.path.parent / "outside").write_text("")
    (project.path / "to-outside").symlink_to(project.path.parent / "outside")
    (project.path / "to-secret").symlink_to("secret")
    eventually(lambda: len(node.stored()) == 2)
    refusal = project.refusal()
    assert refusal.startswith("splox-node: Dockerfile:4: ") and words in refusal
    eventually(lambda: len(node.stored()) == 2 and not node.json("volume", "list"))
    assert node.json("sandbox", "list") == [] and ("app", False) not in node.images()


def test_a_killed_client_or_supervisor_leaves_nothing(project, node):
    project.write("FROM shop\nRUN echo > /made\nRUN echo waiting; sleep 600")
    for kills_node in False, True:
        with node.spawn("image", "build", project.path, stderr=-1) as client:
            assert b"waiting\n" in client.stderr
            [step] = node.json("sandbox", "list")
            assert "step of an image's build" in node.refusal("sandbox", "fork", step["name"], "x")
            if kills_node:
                node.kill()
                node.start()
            client.kill()
        eventually(lambda: not node.json("sandbox", "list") and len(node.stored()) == 2)


def test_builds_of_one_name_at_once_each_give_a_whole_image(project):
    cache = "--mount=type=cache,target=/c"
    project.write(
        f"FROM shop\nARG N\nRUN {cache} mkdir /c/lock; echo $N > /a; sleep .2; rmdir /c/lock\n"
        "RUN echo $N > /b"
    )
    with ThreadPoolExecutor() as threads:
        progress = list(threads.map(lambda n: project.build("--build-arg", f"N={n}"), range(4)))
    assert len(set(project.sh("cat /a /b").split())) == 1 and "exists" not in "".join(progress)
    [cache] = project.node.json("volume", "list")
    project.node.cli("volume", "rm", cache["name"])


def test_run_and_add_have_only_the_callers_network(project, tmp_path):
    (tmp_path / "data.txt").write_text("served\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        place = f"host.internal:{server.server_port}"
        digest = hashlib.sha256(b"served\n").hexdigest()
        url = f"http://{place}/data.txt"
        project.write(
            f"FROM shop\nRUN wget -qO /got {url}\nADD --checksum=sha256:{digest} {url} /added/"
        )
        assert "Dockerfile:2" in project.refusal() and "--allow" in project.refusal()
        project.build("--allow", place)
        assert (
            project.sh(
                "cat /got /added/data.txt; stat -c %a /added/*; env | grep -ci proxy || true"
            )
            == "served\nserved\n600\n0\n"
        )
        assert cached(project.build()) == ["RUN", "ADD"]
        (tmp_path / "data.txt").write_text("other\n")
        assert "has the checksum" in project.refusal("--allow", place, "--no-cache")
        server.shutdown()


def test_the_host_image_and_scratch_are_bases_too(project):
    project.write(
        "FROM host AS tools\n"
        "RUN echo 'int main() { return 7; }' | cc -static -xc - -o /usr/local/seven\n"
        'FROM scratch\nCOPY --from=tools /usr/local/seven /\nENTRYPOINT ["/seven"]'
    )
    assert "no /bin/sh" in project.build()
    assert project.node.cli("exec", "--image", "app", check=False).returncode == 7
    project.build("--target", "tools")
    assert project.sh("/usr/local/seven || echo $?") == "7\n"


def test_a_tenant_builds_with_a_grant_and_within_its_quota(tmp_path):
    with TlsNode("[node]\npool = 0", acme='builds = "16M"\nimages = ["base"]') as node:
        for name in "base", "private":
            node.cli("image", "import", name, "-", stdin=tar(*BUSYBOX))
        acme, beta = (Project(node.client(name), tmp_path) for name in ("acme", "beta"))
        acme.write("FROM base\nRUN busybox head -c 9000000 /dev/zero > /big")
        assert "builds in [clients.beta]" in beta.refusal()
        acme.build()
        assert cached(acme.build()) == ["RUN"] and acme.sh("ls /big") == "/big\n"
        assert [image["name"] for image in acme.node.json("image", "list")] == [
            "host",
            "app",
            "base",
        ]
        assert "app@acme" in [image["name"] for image in node.json("image", "list")]
        assert "no image" in beta.node.refusal("exec", "--image", "app@acme", "--", "true")
        assert b"take at most 16 MiB" in acme.attempt("--no-cache", name="second").stderr
        assert "may not allow" in acme.refusal("--allow", "example.test")
        assert "only an admin" in acme.node.refusal("image", "rm", "base")
        acme.node.cli("image", "rm", "app")
        acme.build(name="second")
        acme.write("FROM private")
        assert 'no image "private"' in acme.refusal()
