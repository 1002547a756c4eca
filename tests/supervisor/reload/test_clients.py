"""Clients, their keys and their grants across a reload."""

import json
import threading
from contextlib import closing

import pytest
from gateway.http.gateway_node import ACME_KEY, KEY, GatewayNode, connect
from lab import Lab
from loop.chat_server import answer
from node import Sandbox, write_tree
from remote.tls_node import TlsNode
from supervisor.reload.reloading import append, harness, provider, reload, replace

NO_POOL = "[node]\npool = 0\n"
NEW_KEY, NEWER_KEY = "a-new-key-of-a-tenant", "a-newer-key-of-a-tenant"
FETCH = "for h in site inner a; do curl -fs $h.test/hello || echo refused; done"
GRANTED = 'allow = ["site.test", "inner.test", "10.0.0.0/8"]\nrouted = true\ndebugging = true'


@pytest.fixture(scope="module")
def lab():
    with Lab() as made:
        yield made


def test_a_removed_client_loses_its_connections_and_others_keep_theirs():
    with TlsNode(NO_POOL) as node:
        acme, beta, ops = (node.client(name) for name in ("acme", "beta", "ops"))
        assert "only an admin" in acme.refusal("reload")
        command = "exec", "-i", "--", "sh", "-c", "echo up; cat"
        gone, kept = (client.spawn(*command, stdin=-1) for client in (acme, beta))
        assert gone.stdout.readline() == kept.stdout.readline() == b"up\n"
        node.config.write_text(node.config.read_text().replace("clients.acme", "clients.stranger"))
        assert reload(ops) == {"added": ["clients.stranger"], "removed": ["clients.acme"]}
        assert gone.wait(60) != 0 and "no client with the certificate" in acme.refusal("status")
        assert node.client("stranger").json("sandbox", "list") == []
        assert kept.communicate(b"still")[0] == b"still" and kept.returncode == 0
        gone.communicate()


def test_gateway_keys_are_added_rotated_and_removed_without_ending_an_e2b_sandbox():
    with GatewayNode() as node:

        def accepted():
            keys = KEY, ACME_KEY, NEW_KEY, NEWER_KEY, ""
            return [key for key in keys if node.ask("GET /api/status", key=key).status == 200]

        def e2b(key):
            return [
                each["sandboxID"] for each in json.loads(node.ask("GET /sandboxes", key=key).data)
            ]

        made = node.ask("POST /sandboxes", json.dumps({"templateID": "base"}), ACME_KEY)
        made, gateway = json.loads(made.data), node.gateway()
        token = {"E2b-Sandbox-Id": made["sandboxID"], "X-Access-Token": made["envdAccessToken"]}
        (node.dir / "key").write_text("short")
        table = node.config.read_text().replace('api_key_env = "ACME_KEY"', 'api_key_file = "key"')
        node.config.write_text(table)
        assert "too easy to guess" in node.refusal("reload") and e2b(ACME_KEY)
        for key in NEW_KEY, NEWER_KEY:
            (node.dir / "key").write_text(key)
            reload(node)
            assert e2b(key) == [made["sandboxID"]]
        assert accepted() == [KEY, NEWER_KEY]
        replace(node, 'api_key_file = "key"', "")
        assert accepted() == [KEY] and node.ask("GET /health", headers=token).status == 502
        node.config.write_text(table)
        reload(node)
        assert node.ask("GET /health", headers=token).status == 204 and node.gateway() == gateway


def test_a_request_in_progress_ends_with_its_key(server):
    with GatewayNode(provider(server.url)) as node:
        (node.dir / "key").write_text(NEW_KEY)
        append(node, '[clients.ops]\nrole = "admin"\napi_key_file = "key"')
        box, release = node.sandbox(harness=harness()), threading.Event()
        server.expect(lambda handler: (release.wait(120), answer("finished")(handler)))
        run = node.spawn("run", "-s", box.name, "--json", "go")
        route = f"GET /api/runs/{json.loads(run.stdout.readline())['run']}/events HTTP/1.1"
        with closing(connect(node.url)) as follower:
            follower.sendall(f"{route}\r\nHost: x\r\nX-API-Key: {NEW_KEY}\r\n\r\n".encode())
            assert follower.recv(12) == b"HTTP/1.1 200"
            (node.dir / "key").write_text(NEWER_KEY)
            reload(node)
            assert b"run.finished" not in follower.makefile("rb").read()
        release.set()
        assert b"finished" in run.communicate()[0] and run.returncode == 0


def test_a_withdrawn_grant_reaches_running_sandboxes_and_comes_back(lab):
    with lab.node(kind=lambda _, env: TlsNode(NO_POOL, GRANTED)) as node:
        acme, rules = node.client("acme"), ("--allow=site.test", "--allow=inner.test")
        made = [acme.sandbox(*rules, "--allow=10.0.0.0/8"), acme.sandbox(*rules, "--debugging")]
        made += [acme.sandbox("--net=routed"), acme.sandbox("--net=routed")]
        plain, debugged, routed, closed = (Sandbox(node, f"{box.name}@acme") for box in made)
        node.cli("sandbox", "network", plain.name, "--allow=a.test")
        specs, pid = [box.info()["spec"] for box in (plain, debugged, routed)], plain.info()["pid"]

        replace(node, GRANTED, 'allow = ["site.test"]')
        assert plain.sh(FETCH).split() == ["hello", "refused", "hello"]
        assert debugged.info()["state"] == "stopped" and not debugged.info()["spec"]["debugging"]
        assert routed.sh(FETCH).split() == ["refused"] * 3
        node.cli("sandbox", "network", closed.name, "--net=none")
        node.kill()
        node.start()

        replace(node, 'allow = ["site.test"]', GRANTED)
        assert [box.info()["spec"] for box in (plain, debugged, routed)] == specs
        assert plain.sh(FETCH).split() == ["hello"] * 3 and plain.info()["pid"] == pid
        assert routed.sh(FETCH).split()[0] == "hello" and closed.info()["spec"]["net"] == "none"


def test_the_proxy_follows_a_secrets_value_and_hosts(lab):
    with lab.node(NO_POOL) as node:
        (node.dir / "token").write_text("value-one")
        append(node, '[secrets.TOKEN]\nfile = "token"\nhosts = ["api.site.test"]')
        box = node.sandbox("--allow", "*.site.test", "--secret", "TOKEN")

        def sent():
            lab.seen.clear()
            box.sh('curl -sS -H "Authorization: $TOKEN" https://api.site.test/echo -k')
            return lab.seen[-1][1]["Authorization"]

        assert sent() == "value-one"
        (node.dir / "token").write_text("value-two")
        reload(node)
        assert sent() == "value-two"
        replace(node, "api.site.test", "other.site.test")
        assert "placeholder" in sent()


def test_a_withdrawn_secret_stops_a_tenants_sandbox_until_it_is_back():
    config, granted = NO_POOL + '[secrets.MINE]\nenv = "MINE"', 'secrets = ["MINE"]'
    with TlsNode(config, granted, env={"MINE": "my-value"}) as node:
        acme = node.client("acme")
        box, other = acme.sandbox("--secret", "MINE"), acme.sandbox()
        replace(node, granted, "")
        assert [each.info()["state"] for each in (box, other)] == ["stopped", "running"]
        said = acme.refusal("exec", "-s", box.name, "--", "true")
        assert "The operator can grant it" in said and "`splox-node reload`" in said
        append(node, granted)
        assert box.sh("echo $MINE") == "my-value\n"


def test_a_tenants_models_and_quota_follow(server):
    with TlsNode(NO_POOL + provider(server.url, 'models = ["open-model"]')) as node:
        acme, beta = node.client("acme"), node.client("beta")
        boxes = acme.sandbox(), beta.sandbox()
        append(node, 'providers = ["mock"]\ncapacity = {sandboxes = 1}')
        shown = [json.loads(box.sh("cat ~/tools/catalog.json"))["models"] for box in boxes]
        assert shown == [["open-model"], []]
        assert "at its capacity" in acme.refusal("sandbox", "create", "second")


def test_an_actor_fails_while_its_tenant_is_gone_and_then_goes_on(server):
    with TlsNode(NO_POOL + provider(server.url), 'providers = ["mock"]') as node:
        write_tree(node.dir / "harness", harness())
        node.cli("actor", "create", "ada@acme", "--harness", node.dir / "harness")
        replace(node, "clients.acme", "clients.typo")
        assert "[clients.acme]" in node.json("actor", "show", "ada@acme")["error"]
        server.expect(answer("hello"))
        replace(node, "clients.typo", "clients.acme")
        assert b"hello" in node.cli("actor", "send", "ada@acme", "hi").stdout
