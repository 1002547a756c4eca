"""E2B's API, through the npm SDKs. They run in the lab's network, which has no way out."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from archives import BUSYBOX, tar
from node import ROOT, eventually

pytestmark = pytest.mark.peers

HERE = Path(__file__).parent
KEYS = {f"{who}_KEY": f"e2b_{who.encode().hex():0<40}" for who in ("ADMIN", "ACME", "RIVAL")}
CONFIG = """
    [gateway]
    listen = "127.0.0.1:7070"
    api_key_env = "ADMIN_KEY"
    ports_listen = "127.0.0.1:7071"
    ports_url = "http://*.ports.test:7071"
    [clients.acme]
    role = "tenant"
    api_key_env = "ACME_KEY"
    allow = ["*.site.test"]
    [clients.rival]
    role = "tenant"
    api_key_env = "RIVAL_KEY"
    capacity = { sandboxes = 2 }
    sandbox = { disk = "64M" }
"""
ENV = {
    **KEYS,
    "E2B_API_URL": "http://127.0.0.1:7070",
    "E2B_SANDBOX_URL": "http://127.0.0.1:7070",
    "E2B_API_KEY": KEYS["ADMIN_KEY"],
    "PORTS_URL": "http://127.0.0.1:7071",
    "PATH": os.environ["PATH"],
}


@pytest.fixture(scope="module")
def node(lab):
    with lab.node(CONFIG, KEYS) as running:
        running.cli("image", "import", "tiny", "-", stdin=tar(*BUSYBOX))
        yield running


@pytest.fixture
def js(lab, node):
    def run(*args):
        argv = [*lab.home.enter, f"--wd={HERE}", ROOT / "build/node/bin/node", *args]
        done = subprocess.run(argv, env=ENV, capture_output=True, text=True, timeout=300)
        if done.returncode != 0:
            pytest.fail(done.stdout + done.stderr + node.log()[-500:], pytrace=False)
        return done.stdout

    return run


@pytest.fixture
def evaluate(js):
    """Gives what the body of an async function returns."""
    start = 'import { Interpreter as Sandbox, eventually, ids, sh } from "./sdk.mjs";'
    return lambda body: json.loads(
        js(
            "--input-type=module",
            f"--eval={start} console.log(JSON.stringify(await (async () => {{ {body} }})()))",
        )
    )


def names(node):
    return [box["name"] for box in node.json("sandbox", "list")]


@pytest.mark.parametrize("area", ["lifecycle", "commands", "files", "code", "network", "keys"])
def test_the_sdks_work_and_leave_nothing_behind(node, js, area):
    # After a refusal, runCode leaves a timer of a minute behind.
    js("--test-reporter=spec", "--test-force-exit", f"{area}.mjs")
    assert "has died" not in node.log()
    eventually(lambda: not names(node))


@pytest.mark.parametrize("ended", ["supervisor", "gateway"])
def test_sandboxes_snapshots_and_tokens_outlast_a_restart(node, evaluate, ended):
    box, paused, url, before = evaluate("""
        const box = await Sandbox.create({ metadata: { a: "é" }, envs: { A: "1" } });
        await box.files.write("file", "kept");
        await box.createSnapshot({ name: "saved" });
        await box.runCode("x = 1");
        await box.commands.run("nohup sleep 600 >/dev/null 2>&1 &");
        await (await box.commands.run("tail -f file", { background: true })).disconnect();
        const paused = await Sandbox.create({ apiKey: process.env.ACME_KEY });
        await paused.pause();
        const url = await box.downloadUrl("file");
        return [box.sandboxId, paused.sandboxId, url, await box.getInfo()];
    """)
    if ended == "supervisor":
        node.kill()
        node.start()
    else:
        deaths = node.log().count("has died")
        gateways = ["pgrep", "-xP", str(node.process.pid), "splox-gateway"]
        for pid in subprocess.check_output(gateways).split():
            os.kill(int(pid), signal.SIGKILL)
        eventually(lambda: node.log().count("has died") > deaths)
    after = evaluate(f"""
        const acme = {{ apiKey: process.env.ACME_KEY }};
        const info = await Sandbox.getInfo("{box}");
        const [box, copy] = [await Sandbox.connect("{box}"), await Sandbox.create("saved")];
        await eventually(async () => await sh(box, "pgrep -x tail || true") === "");
        const seen = [
            info,
            await (await fetch("{url}")).text(),
            await sh(box, "echo $A; pgrep -cx sleep"),
            (await box.runCode("x")).error.name,
            await copy.files.read("file"),
            await ids({{ ...acme, query: {{ state: ["paused"] }} }}),
            await sh(await Sandbox.connect("{paused}", acme), "echo awake"),
        ];
        await Promise.all([box.setTimeout(1), copy.kill(), Sandbox.kill("{paused}", acme)]);
        await Sandbox.deleteSnapshot("saved");
        return seen;
    """)
    assert after == [before, "kept", "1\n1\n", "NameError", "kept", [paused], "awake\n"]
    eventually(lambda: not names(node))


def test_an_operator_has_the_sandboxes_by_their_ids(node, evaluate):
    box = evaluate("return (await Sandbox.create()).sandboxId")
    node.cli("exec", "-s", box, "--", "touch", "mark")
    node.cli("sandbox", "stop", box)
    assert evaluate(f'return (await Sandbox.connect("{box}")).files.exists("mark")')
    node.cli("sandbox", "rm", box)
    assert evaluate(f'return Sandbox.getInfo("{box}").catch((e) => e.name)') == (
        "SandboxNotFoundError"
    )


def test_the_config_and_an_image_change_the_defaults(lab, evaluate):
    url = "http://127.0.0.1:7072"
    config = '[gateway]\nlisten = "127.0.0.1:7072"\napi_key_env = "ADMIN_KEY"\ne2b_internet = false'
    with lab.node(config, KEYS) as closed:
        closed.cli("image", "import", "base", "-", stdin=tar(*BUSYBOX))
        assert evaluate(f"""
            const there = {{ apiUrl: "{url}", sandboxUrl: "{url}" }};
            const fetches = async (options) =>
              sh(await Sandbox.create({{ ...there, ...options }}), "curl -s a.test/hello || true");
            return [
                await fetches({{}}),
                await fetches({{ allowInternetAccess: true }}),
                await (await Sandbox.create("base", there)).files.exists("/usr/bin/python3"),
            ];
        """) == ["", "hello\n", False]
