"""requirements.txt, pyproject.toml and setup.sh, with the real pip and a mirror on loopback."""

import functools
import json
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from debs import make_mirror
from loop.chat_server import answer, use
from loop.conftest import Chat
from node import Node, eventually, write_tree

LOG = "/tmp/splox-harness-deps.log"
TALLY = "echo x >> ~/tally\n"
USES = "import {0}\ndef version(): return {0}.VERSION"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def publish(root, name, version, needs=""):
    (root / name).mkdir()
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}/__init__.py": f"VERSION = {version!r}",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(root / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """Its address. A sandbox keeps only 127.0.0.1 from the proxy."""
    root = tmp_path_factory.mktemp("mirror")
    publish(root, "abacus", "1.2", "Requires-Dist: beads\n")
    publish(root, "beads", "3.0")
    publish(root, "yaml", "99.0")  # Debian's Python has an older module of this name.
    make_mirror(root / "debian", "greet", {"usr/bin/greet": "#!/bin/sh\necho from apt\n"})
    with ThreadingHTTPServer(("127.0.0.2", 0), functools.partial(Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"127.0.0.2:{server.server_port}"
        server.shutdown()


def index(mirror):
    return "--env", f"PIP_INDEX_URL=http://{mirror}/"


def windows(text, encoding="utf-8-sig"):
    return text.replace("\n", "\r\n").encode(encoding)


def logged(chat):
    return "".join(event["text"] for event in chat.seen("log"))


def test_the_three_files_are_applied_in_order_before_anything_is_imported(sandbox, server, mirror):
    script = """
        set -eu
        cd "$(dirname "${BASH_SOURCE[0]}")"; test -f "$(dirname "$0")/pyproject.toml"
        (cd; python3 -c 'import beads, yaml; print("été", beads.VERSION, yaml.VERSION)') >> ~/tally
    """
    project = '[build-system]\nrequires = ["absent"]\n[project]\ndependencies = ["yaml>=99"]\n'
    files = {
        "requirements.txt": windows("# Für sums.\nabacus==1.2\n"),
        "pyproject.toml": windows(project, "utf-16"),
        "setup.sh": windows(script),
        "types.py": "1 / 0",
        "tools/t.py": USES.format("yaml"),
        "programs/splox/main.py": """
            import abacus, splox
            splox.agent("A", model=abacus.VERSION, provider="mock", tools=["t"])
        """,
    }
    chat = Chat(sandbox(*index(mirror), "--allow", mirror, harness=files), server)
    assert chat.run(use(("t__version", {})), answer("ok"))["status"] == "completed", logged(chat)
    last = server.requests[-1]
    assert (last["model"], last["messages"][-1]["content"]) == ("1.2", "99.0")
    assert logged(chat) == "Applying the harness's requirements.txt, pyproject.toml, setup.sh.\n"
    transcript = chat.box.sh(f"cat {LOG}")
    steps = (
        "==> requirements.txt",
        "installed abacus-1.2 beads-3.0",
        "installed yaml",
        "==> setup.sh",
    )
    places = [transcript.index(step) for step in steps]
    assert places == sorted(places)
    assert "abacus" in chat.box.sh("ls .local/lib/python3*/site-packages")

    for step in "stop", "start":
        chat.box.node.cli("sandbox", step, chat.box.name)
    chat.run(answer("ok"))
    assert (logged(chat), chat.box.sh("cat tally")) == ("", "été 3.0 99.0\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_included_file_is_applied_once_it_is_there(sandbox, mirror, encoding):
    files = {
        "requirements.txt": windows("-r deps/all.txt  # The rest.\n", encoding),
        "deps/all.txt": windows("--requirement=more.txt\n", encoding),
        "tools/t.py": "def version():\n import beads\n return beads.VERSION",
    }
    box = sandbox(*index(mirror), "--allow", mirror, harness=files)
    assert "beads" in box.error("t__version")["message"]
    box.edit({"deps/more.txt": "beads\n"})
    assert box.ok("t__version") == "3.0"


def test_setup_sh_runs_again_when_what_it_reads_changes_and_only_then(sandbox):
    files = {
        "setup.sh": TALLY + "sh scripts/more.sh\nif [ -f extra ]; then cp extra ~; fi",
        "scripts/more.sh": "cat parts/* > ~/whole",
        "parts/a": "1",
        "README.md": "",
        "tools/t.py": "def f(): return 1",
        "programs/splox/main.py": "",
    }
    box = sandbox(harness=files)
    assert (box.ok("t__f"), box.sh("cat tally whole")) == (1, "x\n1")
    box.edit({"README.md": "New.", "tools/t.py": "def f(): return 2", "tools/u.py": ""})
    box.edit({"programs/splox/main.py": "# New.", "parts/.a.swp": "", "parts/a": "1"})
    assert (box.ok("t__f"), box.sh("cat tally whole")) == (2, "x\n1")
    edits = [
        ({"parts/a": "2"}, "2"),
        ({"parts/b": "3"}, "23"),
        ({"scripts/more.sh": "cat parts/b parts/a > ~/whole"}, "32"),
        ({"parts/a": "1"}, "31"),
        ({"extra": ""}, "31"),
    ]
    for installs, (edit, whole) in enumerate(edits, 2):
        box.edit(edit)
        assert box.sh("cat tally whole") == box.sh("cat tally whole") == "x\n" * installs + whole


def test_an_input_stays_one_until_it_has_changed_and_is_not_read(sandbox):
    script = TALLY + "[ -e ~/once ] || cat a b > ~/once"
    box = sandbox(harness={"setup.sh": script, "a": "", "b": ""})
    assert box.sh("cat tally") == "x\n"
    for name, text, installs in ("a", "1", 2), ("a", "2", 2), ("b", "1", 3):
        box.edit({name: text})
        assert box.sh("cat tally") == "x\n" * installs


def test_an_edit_during_the_install_is_applied(sandbox):
    script = "cp list ~/copy; until [ -e ~/go ]; do sleep 0.02; done"
    box = sandbox(harness={"setup.sh": script, "list": "old"})
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(box.sh, "true")
        eventually(lambda: box.exec("cat", "copy", check=False).stdout == b"old")
        box.edit({"list": "newer"})
        box.exec("touch", "go")
        first.result()
    assert box.sh("cat copy") == "newer"


def test_a_script_that_rewrites_its_own_input_does_not_run_for_ever(node, tmp_path):
    write_tree(tmp_path, {"setup.sh": TALLY + "echo $(cat count)x > count", "count": ""})
    box = node.sandbox("--harness", f"{tmp_path}:rw")
    box.sh("true")
    assert box.sh("cat tally") == box.sh("cat tally") == "x\nx\n"


def test_an_edit_of_an_input_ends_the_wait_after_a_failure(sandbox):
    box = sandbox(harness={"setup.sh": TALLY + "grep -q good word", "word": "bad"})
    for installs, word in enumerate(["bad", "worse", "good"], 1):
        box.edit({"word": word})
        assert box.sh("cat tally") == box.sh("cat tally") == "x\n" * installs


def test_a_blocked_install_names_the_rule_and_is_made_once_that_exists(sandbox, server, mirror):
    files = {"requirements.txt": "beads", "setup.sh": TALLY, "tools/t.py": USES.format("beads")}
    chat = Chat(box := sandbox(*index(mirror), harness=files), server)
    chat.declare()
    advice = f"`splox-node sandbox network {box.name} --allow {mirror}`"
    for _ in range(2):
        assert chat.run(answer("ok"))["status"] == "completed"
        assert logged(chat).count(advice) == 1 and "requirements.txt failed" in logged(chat)
    assert "Applying" not in logged(chat) and box.sh("ls tally || true") == ""
    headline = box.error("t__version")["message"].partition("\n")[0]
    assert "No module named 'beads'" in headline and LOG in headline and advice in headline

    box.node.cli("sandbox", "network", box.name, "--allow", "other.test")
    message = box.error("t__version")["message"]
    assert f"refused a connection to {mirror}" in message and advice in message

    box.node.cli("sandbox", "network", box.name, "--allow", mirror)
    assert (box.ok("t__version"), box.sh("cat tally")) == ("3.0", "x\n")


def test_setup_sh_installs_an_apt_package_with_sudo_if_the_guard_allows(node, sandbox, mirror):
    base = sandbox()
    database = f"""mkdir -p /etc/apt/apt.conf.d /var/lib/dpkg/updates /var/log/apt
        touch /var/lib/dpkg/status
        echo 'deb [trusted=yes] http://{mirror}/debian ./' > /etc/apt/sources.list"""
    base.sh(database, user="root")
    node.cli("sandbox", "commit", base.name, "with-apt")
    files = {
        "requirements.txt": "beads",
        "setup.sh": """
            set -e
            sudo rm -r /etc/apt 2> ~/refusal || true
            sudo apt-get update
            sudo DEBIAN_FRONTEND=noninteractive apt-get install -y greet
        """,
        "hooks/tools.py": """
            import beads

            def before(t, call):
                if call["args"].get("user") == "root" and "apt-get" not in call["args"]["command"]:
                    return t.Deny(f"Only apt, says beads {beads.VERSION}.")

            def after(t, result):
                return t.USE_DEFAULT
        """,
    }
    box = sandbox("--image", "with-apt", *index(mirror), "--allow", mirror, harness=files)
    said = box.sh(f"greet || cat {LOG}; cat refusal")
    assert said == "from apt\nsudo: denied: Only apt, says beads 3.0.\n"


def test_each_new_hash_is_applied_once_however_many_hosts_ask(chat):
    box = chat.box
    box.edit({"setup.sh": "until [ -e ~/go ]; do sleep 0.02; done\n" + TALLY})
    chat.server.expect(*[answer("ok")] * 3)
    command = ("run", "-s", box.name, "--json", "go")
    runs = [box.node.spawn(*command) for _ in range(3)]
    for run in runs:
        next(line for line in run.stdout if b"Applying" in line)
    box.exec("touch", "go")
    for run in runs:
        assert json.loads(run.communicate()[0].splitlines()[-1])["status"] == "completed"
    assert box.sh("cat tally") == "x\n"
    box.edit({"setup.sh": TALLY, "tools/setup.sh": "exit 1", "programs/requirements.txt": "absent"})
    assert box.sh("cat tally") == box.sh("cat tally") == "x\nx\n"
    box.edit({"pyproject.toml": "[tool.ruff]\nline-length = 90"})
    assert box.sh("cat tally") == "x\nx\n"


def test_neither_a_time_limit_nor_a_cancelled_call_cuts_an_install_short():
    script = "touch ~/began; until [ -e ~/go ]; do sleep 0.02; done; sleep 3.5\n" + TALLY
    with Node("node.tool_timeout = 3") as node, ThreadPoolExecutor(1) as pool:
        box = node.sandbox(harness={"setup.sh": script, "tools/t.py": "def f(): return 1"})
        first = node.spawn("call", "-s", box.name, "t__f", stderr=subprocess.DEVNULL)
        eventually(lambda: box.exec("test", "-e", "began", check=False).returncode == 0)
        first.kill()
        first.communicate()
        second = pool.submit(box.ok, "t__f")
        box.exec("touch", "go")
        assert (second.result(), box.sh("cat tally")) == (1, "x\n")


def test_a_failure_is_not_stamped_and_is_tried_again_after_a_start(sandbox):
    box = sandbox(harness={"setup.sh": TALLY + "test -e ~/mended"})
    assert box.sh("touch mended; cat tally") == box.sh("cat tally") == "x\n"
    for _ in range(2):
        for step in "stop", "start":
            box.node.cli("sandbox", step, box.name)
        assert box.sh("cat tally") == "x\nx\n"


def test_a_step_that_outlasts_the_budget_is_ended_with_its_children(sandbox):
    box = sandbox(harness={"setup.sh": "sleep 777 & wait"})
    code = "from splox_host.dependencies.install import apply; apply({}, seconds=0.2)"
    assert b"setup.sh was ended" in box.exec("python3", "-c", code, check=False).stderr
    eventually(lambda: box.exec("pgrep", "-x", "sleep", check=False).returncode == 1)


def test_what_setup_sh_starts_goes_on_and_the_install_can_be_made_by_hand(sandbox):
    box = sandbox(harness={"setup.sh": "sleep 777 &\n" + TALLY})
    for _ in range(2):
        box.exec("python3", "-m", "splox_install")
    eventually(lambda: box.sh("cat tally; pgrep -cx sleep; true") == "x\n1\n")
    box.edit({"setup.sh": "sleep 777 &"})
    eventually(lambda: box.sh("pgrep -cx sleep") == "2\n")


@pytest.mark.parametrize(
    "file, text, words",
    [
        ("setup.sh", "echo 'no such model' >&2; exit 3", "failed with status 3: no such model."),
        ("pyproject.toml", "dependencies = [", "cannot be read"),
        ("pyproject.toml", "[project]\ndependencies = 'beads'", "must have a list of strings"),
    ],
)
def test_a_check_warns_of_a_failed_install_at_its_file(node, tmp_path, file, text, words):
    main = "import splox\nsplox.agent('A', model='m', provider='mock')"
    write_tree(tmp_path, {"programs/splox/main.py": main, "requirements.txt": "# None", file: text})
    [problem] = node.json("harness", "check", tmp_path)["problems"]
    assert (problem["file"], problem["severity"]) == (file, "warning")
    assert f"{file} {words}" in problem["message"]


def test_a_check_and_an_eval_have_the_dependencies(node, tmp_path):
    files = {
        "setup.sh": "echo m > ~/model",
        "programs/splox/main.py": """
            import splox
            splox.agent("A", model=open("model").read(), provider="mock")
        """,
        "evals/e.py": "def has_it(): assert open('model').read() == 'm\\n'",
    }
    write_tree(tmp_path, files)
    assert node.json("harness", "check", tmp_path)["problems"] == []
    node.cli("harness", "eval", tmp_path)
