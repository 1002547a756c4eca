"""The parsers, against a mock that others wrote."""

import json
import subprocess

import pytest
from node import ROOT, Node

pytestmark = pytest.mark.peers

AIMOCK = ROOT / "build/npm/node_modules/@copilotkit/aimock/dist/cli.js"
MODELS = {"anthropic": "claude-opus-4-6", "openai": "gpt-5", "gemini": "gemini-2.5-pro"}
MODELS["openrouter"] = "gpt-5"
CALLS = [{"name": "compute_exec", "arguments": {"command": f"echo {w} >> log"}} for w in ("é", "b")]
ANSWER = "Both lines are in the log, señor."
FIXTURES = [
    {"match": {"userMessage": "cut"}, "response": {"toolCalls": CALLS}, "truncateAfterChunks": 1},
    {"match": {"hasToolResult": True}, "response": {"content": ANSWER, "reasoning": "It worked."}},
    {"match": {"userMessage": "go"}, "response": {"content": "Writing.", "toolCalls": CALLS}},
    {"match": {"userMessage": "busy"}, "response": {"error": {"message": "Full"}, "status": 529}},
]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    assert AIMOCK.exists(), "aimock is missing: run scripts/test-peers"
    fixtures = tmp_path_factory.mktemp("aimock") / "fixtures.json"
    fixtures.write_text(json.dumps({"fixtures": FIXTURES}))
    command = [
        ROOT / "build/node/bin/node",
        AIMOCK,
        "-p",
        "0",
        "-c",
        "5",
        "-f",
        fixtures,
        "--strict",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as mock:
        try:
            url = next(line for line in mock.stdout if "listening on" in line).split()[-1]
            config = ""
            for name in MODELS:
                config += f'[providers.{name}]\napi_key_env = "KEY"\nmax_attempts = 1\n'
                config += f'base_url = "{url}/{"v1beta" if name == "gemini" else "v1"}"\n'
            with Node(config, env={"KEY": "unchecked"}) as running:
                yield running
        finally:
            mock.kill()


@pytest.mark.parametrize("provider", MODELS)
def test_parallel_calls_and_text_are_read_and_a_failed_reply_runs_nothing(chat, provider):
    chat.declare(provider=provider, model=MODELS[provider])
    chat.failure(message="cut")
    assert "HTTP 529: Full" in chat.failure(message="busy")
    end = chat.run()
    assert (end["status"], end["text"]) == ("completed", ANSWER), end
    assert "".join(event["text"] for event in chat.seen("text.delta")) == "Writing." + ANSWER
    assert "".join(event["text"] for event in chat.seen("reasoning.delta")) == "It worked."
    assert chat.box.sh("cat log") == "é\nb\n"
