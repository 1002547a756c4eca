"""A folder in packages_dir, and the service sandbox that it runs in."""

import http.server
import json
import re
import subprocess
import textwrap
import threading

import pytest
from node import ROOT, Node, Sandbox, eventually, write_tree

KEY = "k3y with spaces é"
GUIDE = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/guides/write-packages.md").read_text(), re.S)
PACKAGES = {
    "weather/INDEX.md": "\ufeff# Weather\r\n\r\nWhat the sky will do.\r\n",
    "weather/forecast.py": GUIDE[0],
    "weather/package.toml": GUIDE[1],
    "probe/INDEX.md": "# Probe",
    "probe/package.toml": """
        [settings.token]
        type = "secret"
        needed_by = ["leak"]
        [settings.extra]
        type = "text"
        help = "a word"
        needed_by = ["optional"]
    """,
    "probe/_state.py": "calls = []",
    "probe/optional.py": "def optional(): pass",
    "probe/leak.py": """
        from splox import service
        def leak(raising: bool = False):
            if raising:
                raise RuntimeError(service.settings()["token"])
            return service.settings()
    """,
    "probe/evaluate.py": """
        import dataclasses, os, subprocess, time
        from splox import Range, node, service
        from typing import Annotated, Literal
        from ._state import calls

        @dataclasses.dataclass
        class Place:
            x: int

        async def evaluate(
            code: str, *, n: Annotated[int, Range(ge=1)] = 2, at: Place | None = None,
            way: Literal["a", "b"] = "a", **more: list[str],
        ):
            'Has a \\\\ and \\"\\"\\" in it.'
            calls.append(code)
            return eval(code)
    """,
    "inside/INDEX.md": "# Inside",
    "inside/package.toml": 'runs = "sandbox"',
    "inside/peek.py": "def peek(path: str): return open(path).read()",
    "broken/INDEX.md": "# Broken",
    "broken/oops.py": "import no_such_module",
    "twin/INDEX.md": "# Twin",
    "twin/compute_exec.py": "def compute_exec(): pass",
}


class Sky(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps({"path": self.path, "key": self.headers["Authorization"]}).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def sky():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Sky) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


def node_with(config, packages=PACKAGES, **options):
    node = Node('[node]\npackages_dir = "packages"\n' + textwrap.dedent(config), **options)
    write_tree(node.dir / "packages", packages)
    return node


@pytest.fixture(scope="module")
def node(sky):
    config = f"""
        [packages.weather]
        url = "{sky}/v1/"
        api_key_env = "SKY"
        [packages.probe]
        token_env = "TOKEN"
        [clients.plain]
        role = "tenant"
    """
    with node_with(config, env={"SKY": "sky-key", "TOKEN": KEY}) as running:
        yield running


def evaluate(box, code, *flags):
    return box.ok("evaluate", *flags, code=code)


def catalog(box):
    servers = json.loads(box.sh("cat tools/catalog.json"))["servers"]
    return {server["key"]: server["tools"] for server in servers}


def test_the_guides_package_works_from_a_sandbox_without_a_network(box):
    code = "from tools.weather import forecast; print(forecast('São & Paulo', days=2))"
    assert box.sh("python3", stdin=code).strip() == str(
        {"path": "/v1/forecast?city=S%C3%A3o+%26+Paulo&days=2", "key": "Bearer [secret api_key]"}
    )
    assert catalog(box)["weather"] == ["forecast"]
    assert box.sh("cat tools/weather/INDEX.md").startswith("# Weather\n\nWhat the sky will do.\n")
    assert box.error("forecast", city=1)["kind"] == "invalid_arguments"


def test_the_agent_sees_only_stubs(box):
    assert (
        box.sh("grep -rl 'calls.append(code\\|k3y with' /run/splox ~/tools /proc/*/environ || true")
        == ""
    )
    code = """
        import inspect, tools.probe as p
        print(inspect.signature(p.evaluate), p.evaluate.__doc__.strip())
        print(p.evaluate("[n, at.x, way, more]", at={"x": 1}, tags=["t"]))
    """
    shown, result = box.sh("python3", stdin=textwrap.dedent(code)).splitlines()
    assert "*, n: 'Annotated[int, Range(ge=1)]' = 2" in shown and "Literal['a', 'b']" in shown
    assert shown.endswith('Has a \\ and """ in it.')
    assert result == "[2, 1, 'a', {'tags': ['t']}]"


def test_credentials_stay_in_the_service(box):
    assert box.ok("leak") == {"token": "[secret token]"}
    assert KEY not in box.error("leak", raising=True)["message"]
    assert evaluate(box, f"service.settings()['token'] == {ascii(KEY)}")
    spy = "service.run(['sh', '-c', 'env; cat /proc/$PPID/environ /proc/$PPID/maps'], 'dash')"
    assert "Permission denied" in box.error("evaluate", code=spy)["message"]


def test_a_service_belongs_to_one_run_and_ends_with_it(node, sandbox):
    box = sandbox()
    assert [evaluate(box, "len(calls)") for _ in range(2)] == [1, 2]
    assert evaluate(box, "len(calls)", "--run", "other") == 1
    assert not [s for s in node.json("sandbox", "list") if s["ephemeral"]]
    assert node.json("status")["ending_sandboxes"] == 0
    evaluate(box, "subprocess.Popen(['sleep', '987654']).pid")
    assert running("987654")
    node.cli("sandbox", "stop", box.name)
    eventually(lambda: not running("987654"))


def running(word):
    return subprocess.run(["pgrep", "-f", f"^sleep {word}"], capture_output=True).returncode == 0


def test_a_crash_or_a_time_out_costs_one_call(box):
    assert box.error("evaluate", code="os._exit(3)")["kind"] == "crashed"
    assert box.error("evaluate", "--timeout", "0.5", code="time.sleep(99)")["kind"] == "timeout"
    assert evaluate(box, "1") == 1


def test_files_cross_as_the_agents_user(box):
    box.sh("head -c 3000000 /dev/urandom > 'año 1.BIN'; mkfifo pipe; ln -s /proc/1/environ link")
    copy = "service.write_file(service.read_file('año 1.BIN'), 'new/dir/copy')"
    assert evaluate(box, copy) == "/home/user/new/dir/copy"
    assert box.sh("cmp año* new/dir/copy; stat -c %U new/dir/copy; ls -A new/dir") == "user\ncopy\n"
    assert evaluate(box, "service.read_file('año 1.BIN').name") == "file.bin"
    for code, words in {
        "service.read_file('pipe')": "not a regular file",
        "service.read_file('nothing')": "No such file",
        "service.read_file('link')": "/home/user/link",
        "service.read_file('año 1.BIN', limit=5)": "3000000 bytes",
        "service.write_file(service.read_file('año 1.BIN'), '/etc/x')": "Permission denied",
        "service.write_file(service.read_file('año 1.BIN'), 'new')": "is a directory",
    }.items():
        assert words in box.error("evaluate", code=code)["message"]
    assert evaluate(box, "os.listdir('/tmp')") == []


def test_a_services_imports_are_calls_of_the_calling_run(sandbox):
    hook = """
        def before(t, call):
            if "secret" in call["args"].get("command", ""):
                return t.Deny("no secrets")
    """
    box = sandbox(harness={"hooks/tools.py": hook})
    box.sh("echo mine > file")
    assert evaluate(box, "node.call('compute_exec', command='cat file')['stdout']") == "mine\n"
    refused = box.error("evaluate", code="node.call('compute_exec', command='secret')")
    assert refused == {"kind": "denied", "message": "no secrets"}


def test_the_nodes_requests_are_only_for_their_own_package(box):
    assert "cannot be asked" in box.error("evaluate", code="node.call('memory.notes')")["message"]
    for name in "memory.notes", "files.read", "harness.eval":
        code = f"from splox import node; node.call({name!r})"
        assert "cannot be asked" in box.ok("compute_exec", command="python3", stdin=code)["stderr"]


def test_a_package_reaches_only_its_own_hosts(box, sky):
    refusal = box.error("evaluate", code=f"service.request('GET', '{sky}')")["message"]
    assert "It is no host of the package probe." in refusal
    refusal = box.error("evaluate", code=f"service.download('{sky}')")["message"]
    assert f"sandbox network {box.name} --allow localhost:" in refusal


def test_a_package_can_run_in_the_agents_sandbox(box):
    box.sh("echo here > note")
    assert box.ok("peek", path="note") == "here\n"


def test_what_is_absent_says_why_wherever_it_is_named(node, sandbox):
    box = sandbox(harness={"programs/splox/main.py": ""})
    assert not {"broken", "twin", "email"} & set(catalog(box))
    assert catalog(box)["probe"] == ["evaluate", "leak"]
    assert "Not set up on this node: `optional`." in box.sh("cat tools/probe/INDEX.md")
    assert box.error("optional") == {
        "kind": "unknown_tool",
        "message": "optional cannot be called: it is not set up on this node. "
        "In the config, [packages.probe] needs extra (a word). "
        "`splox-node reload` applies the change.",
    }
    for source, words in {
        "broken": "No module named 'no_such_module'",
        "twin": "the package compute has a tool compute_exec too",
        "email": "[packages.email] needs",
        "probe#optional": "needs extra",
    }.items():
        declared = f"model='m', provider='openai', tools=['system:{source}']"
        box.edit({"programs/splox/main.py": f"import splox; splox.agent('A', {declared})"})
        assert words in node.cli("harness", "check", box.harness, check=False).stdout.decode()
        if "#" not in source:
            imported = box.ok("compute_exec", command=f"python3 -c 'import tools.{source}'")
            assert words in imported["stderr"]


def test_a_tenant_has_no_settings_that_it_is_not_granted(node):
    node.cli("sandbox", "create", "t@plain")
    box = Sandbox(node, "t@plain")
    assert "weather" not in catalog(box) and catalog(box)["probe"] == ["evaluate"]
    assert "packages in [clients.plain]" in box.error("forecast", city="x")["message"]
    assert evaluate(box, "service.settings()") == {}


def test_a_restart_takes_in_new_and_removed_packages():
    with node_with("", {k: v for k, v in PACKAGES.items() if k.startswith("inside")}) as node:
        box = node.sandbox()
        (node.dir / "packages/inside").rename(node.dir / "packages/renamed")
        node.cli("shutdown")
        node.process.wait()
        node.start()
        assert "renamed" in catalog(box) and "inside" not in box.sh("ls tools /run/splox/packages")
        assert box.ok("peek", path="/etc/hostname")


@pytest.mark.parametrize(
    "config, files, words",
    [
        (
            "[packages.weather]\napi_kye_env = 'A'",
            {},
            "config.toml:4: packages.weather.api_kye_env",
        ),
        ("[packages.wether]", {}, 'The nearest is "weather"'),
        ("[packages.weather]\nurl = 'sky.test'", {}, "needs a URL"),
        ("[packages.weather]\napi_key_env = 'A'\napi_key_file = 'b'", {}, "Keep one"),
        (
            "",
            {"weather/package.toml": "\n[settings.x]\ntype = 'y'"},
            "package.toml:3: settings.x.type",
        ),
        ("", {"my-tools/INDEX.md": ""}, "my-tools cannot be imported"),
        ("", {"memory/INDEX.md": ""}, "one of the node's own packages"),
    ],
)
def test_a_mistake_in_the_config_or_a_manifest_names_its_place(config, files, words):
    with node_with(config, {**PACKAGES, **files}, serve=False) as node:
        assert words in node.refusal("serve")
