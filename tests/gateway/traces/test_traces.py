"""Traces, as OpenTelemetry's own protobuf definitions read them."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from loop.chat_server import answer, refuse, shell, use
from node import ROOT, Node, eventually
from supervisor.checkpoints.agents import create, provider

DECODE = [ROOT / "build/opentelemetry-proto/bin/python", Path(__file__).with_name("decode.py")]
CONFIG = """
[node]
name = "north"
[models."m"]
input_price = 100
output_price = 1000
[secrets.PIN]
env = "PIN"
"""
ENV = {"PIN": "sesame-0123456789", "HEADERS": "x-team=a%20b, Authorization=Bearer k"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        self.server.envelopes.append((self.path, self.headers))
        if status == 200:
            decoded = subprocess.run(DECODE, input=body, stdout=subprocess.PIPE, check=True)
            self.server.received += body
            self.server.spans += json.loads(decoded.stdout)
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.envelopes, self.spans, self.received = 200, [], [], b""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def node(self, server, more=""):
        traces = f'[traces]\nendpoint = "http://127.0.0.1:{self.server_port}"\n{more}\n'
        return Node(CONFIG + traces + provider(server), env=ENV)

    def wait_for(self, *names):
        """The spans by name, once these have come."""
        eventually(lambda: set(names) <= {span["name"] for span in self.spans})
        found = {}
        for span in sorted(self.spans, key=lambda span: span["start"]):
            found.setdefault(span["name"], []).append(span)
        return found


@pytest.fixture
def collector():
    with Collector() as running:
        yield running
        running.shutdown()


def run(server, box, *replies, message="go"):
    server.expect(*replies)
    return box.run(message)[-1]


def test_a_run_with_its_sub_agent_is_one_trace_without_any_text(server, collector):
    replies = [refuse(503, "zebra"), shell("echo zebra; exit 3"), use(("zebra", {}))]
    replies += [use(("helper", {"prompt": "zebra"})), answer("zebra"), answer("zebra")]
    with collector.node(server, 'headers_env = "HEADERS"') as node:
        end = run(server, create(node, "dev"), *replies, message="zebra")
        spans = collector.wait_for("invoke_agent Ada", "invoke_agent Helper")
        eventually(lambda: node.json("status")["traces"]["sent_spans"] == len(collector.spans))
    [ada], [helper] = spans["invoke_agent Ada"], spans["invoke_agent Helper"]
    [command], [delegation] = spans["execute_tool compute_exec"], spans["execute_tool helper"]
    refused, first, *others = spans["chat m"]

    assert b"zebra" not in collector.received
    assert {span["trace"] for span in collector.spans} == {ada["trace"]}
    assert (len(ada["trace"]), len(ada["id"]), ada["parent"]) == (32, 16, "")
    assert len({span["id"] for span in collector.spans}) == len(collector.spans) == 11
    assert helper["parent"] == delegation["id"]
    assert {span["parent"] for span in (refused, first, command, delegation)} == {ada["id"]}
    assert all(ada["start"] <= s["start"] <= s["end"] <= ada["end"] for s in collector.spans)

    assert (ada["splox.run.id"], ada["gen_ai.conversation.id"]) == (end["run"], end["chat"])
    assert (ada["gen_ai.usage.input_tokens"], ada["failed"]) == (400, False)
    assert ada["resource"]["service.instance.id"] == "north"
    assert (refused["failed"], refused["error.type"], len(others)) == (True, "provider_error", 4)
    assert (first["kind"], first["gen_ai.provider.name"]) == ("SPAN_KIND_CLIENT", "mock")
    assert first["gen_ai.response.finish_reasons"] == ["tool_call"]
    assert (first["gen_ai.usage.output_tokens"], first["splox.usage.cost"]) == (7, 0.017)
    assert command["process.exit.code"] == 3
    assert spans["execute_tool unknown"][0]["error.type"] == "unknown_tool"

    path, headers = collector.envelopes[0]
    assert (path, headers["Content-Type"]) == ("/v1/traces", "application/x-protobuf")
    assert (headers["x-team"], headers["Authorization"]) == ("a b", "Bearer k")


def test_content_is_sent_on_request_and_without_secrets(server, collector):
    with collector.node(server, "include_content = true") as node:
        box = create(node, "dev", "--secret", "PIN")
        run(server, box, shell("echo $PIN"), answer("Voilà."), message="Open up.")
        spans = collector.wait_for("invoke_agent Ada")
    [ada], [command] = spans["invoke_agent Ada"], spans["execute_tool compute_exec"]
    assert json.loads(ada["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "Open up."}]}
    ]
    assert json.loads(ada["gen_ai.output.messages"])[0]["parts"][0]["content"] == "Voilà."
    assert json.loads(command["gen_ai.tool.call.arguments"]) == {"command": "echo $PIN"}
    assert "[secret PIN]" in command["gen_ai.tool.call.result"]
    assert ENV["PIN"].encode() not in collector.received


def test_a_trace_outlasts_an_outage_of_the_collector_and_a_killed_supervisor(server, collector):
    collector.status = 503
    with collector.node(server) as node:
        assert run(server, create(node, "dev"), refuse(401))["status"] == "failed"
        eventually(lambda: "HTTP 503" in (node.json("status")["traces"]["trouble"] or ""))
        assert b"1 run waiting" in node.cli("status").stdout
        node.kill()
        collector.status = 200
        node.start()
        ada = collector.wait_for("invoke_agent Ada")["invoke_agent Ada"][0]
        eventually(lambda: node.json("status")["traces"]["waiting_runs"] == 0)
    assert (ada["failed"], ada["error.type"]) == (True, "failed")


def test_spans_that_are_refused_for_good_are_counted_and_hold_up_no_others(server, collector):
    collector.status = 400
    with collector.node(server) as node:
        box = create(node, "dev")
        run(server, box, answer("one"))
        eventually(lambda: node.json("status")["traces"]["refused_spans"] == 2)
        assert "HTTP 400" in node.log()
        collector.status = 200
        end = run(server, box, answer("two"))
        collector.wait_for("invoke_agent Ada")
    assert {span["splox.run.id"] for span in collector.spans} == {end["run"]}


@pytest.mark.parametrize(
    "table, cause",
    [
        ("", "needs endpoint"),
        ('endpoint = "localhost:4318"', "must be the URL"),
        ('endpoint = "http://me:pw@localhost"', "without credentials"),
        ('endpoint = "http://127.0.0.1:1"\nheaders_env = "ABSENT"', "needs ABSENT"),
        ('endpoint = "http://127.0.0.1:1"\nheaders_env = "PIN"', "must be like NAME=VALUE"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, cause):
    with Node(f"[traces]\n{table}", env=ENV, serve=False) as node:
        refusal = node.refusal("serve")
    assert cause in refusal and ENV["PIN"] not in refusal
