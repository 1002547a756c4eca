"""The protocol's own reference server, over both transports."""

import json
import subprocess

import pytest
from loop.mcp.agents import PROVIDER, ephemeral_sandboxes, offered, results, server_id
from node import ROOT, Node, eventually

pytestmark = pytest.mark.peers

NODE_JS, MODULES = ROOT / "build/node", ROOT / "build/npm/node_modules"
MAIN = "@modelcontextprotocol/server-everything/dist/index.js"

# By itself, the server listens on a fixed port of every interface.
ON_LOOPBACK = """data:text/javascript,
    import {Server} from "node:net";
    const listen = Server.prototype.listen;
    Server.prototype.listen = function () {
        return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port));
    };
"""
CONFIG = """
    [secrets.TOKEN]
    env = "NODE_TOKEN"
    [mcp.{http}]
    url = "http://127.0.0.1:{port}/mcp"
    [mcp.{stdio}]
    command = ["/mnt/node/bin/node", "/mnt/node_modules/{main}", "stdio"]
    mounts = {{ "/mnt/node_modules" = "{modules}", "/mnt/node" = "{node}" }}
    env = {{ MOOD = "très bien" }}
    secrets = ["TOKEN"]
"""


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    assert (MODULES / MAIN).exists(), "scripts/test-peers installs it"
    log = tmp_path_factory.mktemp("everything") / "log"
    command = [NODE_JS / "bin/node", "--import", ON_LOOPBACK, MODULES / MAIN, "streamableHttp"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output) as process:
        try:
            yield eventually(lambda: log.read_text().partition("port ")[2].split(), 60)[0]
        finally:
            process.kill()


@pytest.fixture(scope="module")
def node(server, port):
    ids = {name: server_id(name) for name in ("http", "stdio")}
    folders = {"modules": MODULES.resolve(), "node": NODE_JS.resolve()}
    config = CONFIG.format(port=port, main=MAIN, **folders, **ids)
    with Node(PROVIDER.format(url=server.url) + config, env={"NODE_TOKEN": "tok-91ac"}) as running:
        yield running


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_each_kind_of_content_reaches_the_model(chat, transport):
    echo, image, weather, links, resource, slow, refused = results(
        chat,
        transport,
        ("echo", {"message": "é\n🙂"}),
        ("get-tiny-image", {}),
        ("get-structured-content", {"location": "Chicago"}),
        ("get-resource-links", {"count": 1}),
        ("get-resource-reference", {"resourceType": "Text", "resourceId": 1}),
        ("trigger-long-running-operation", {"duration": 0.1, "steps": 2}),
        ("get-resource-reference", {"resourceId": -1}),
    )
    assert "get-sum" in offered(chat) and echo == "Echo: é\n🙂"
    shown = chat.server.requests[-1]["messages"][-1]["content"][-1]["image_url"]["url"]
    assert shown == "data:image/png;base64," + image["images"][0]["data"]
    assert list(weather) == ["structured"] and "temperature" in weather["structured"]
    assert "[link demo://" in links and "]\nResource 1: " in resource and "completed" in slow
    assert refused["kind"] == "failed" and "resourceId" in refused["message"]


def test_a_command_gets_its_own_variables_in_a_sandbox_that_ends_with_the_run(chat, node):
    env = json.loads(*results(chat, "stdio", ("get-env", {})))
    assert (env["MOOD"], env["TOKEN"]) == ("très bien", "[secret TOKEN]")
    assert "NODE_TOKEN" not in env and chat.box.sh("echo $TOKEN$MOOD") == "\n"
    eventually(lambda: not ephemeral_sandboxes(node))
