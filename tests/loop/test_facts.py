"""What the node knows of a model: from the config, from its server, and from the catalogue."""

import itertools
import json
import socket

import pytest
from loop.chat_server import DONE, ChatServer, Handler, delta, frame, hang, plain, stream
from loop.strict_apis import anthropic
from node import Node

LOCAL = {"llamacpp": "llama-server", "lmstudio": "lms server start", "ollama": "ollama serve"}
LOCAL["vllm"] = "vllm serve"
MODELS = """
    [models."priced*"]
    input_price = 2
    output_price = 10.0
    cache_read_price = 0.5
    [models."small*"]
    context_tokens = 2000
"""
LONG = "word " * 6000
OPENROUTER = [
    {"id": "a/varies", "pricing": {"prompt": "-1", "completion": "-1"}},
    {"id": "a/b", "context_length": 2000, "pricing": {"prompt": "0.000003", "completion": "0"}},
]
numbers = itertools.count()


class Informative(Handler):
    """Also serves the server's `pages`, which are JSON or a reply."""

    def do_GET(self):
        self.server.asked.append(self.path)
        page = self.server.pages.get(self.path, plain(404, "no"))
        (page if callable(page) else plain(200, json.dumps(page)))(self)

    def do_POST(self):
        if self.path != "/api/show":
            return super().do_POST()
        self.rfile.read(int(self.headers["Content-Length"]))
        return self.do_GET()


@pytest.fixture(scope="module")
def server():
    with ChatServer(check=lambda *_: None) as running:
        running.RequestHandlerClass = Informative
        yield running


@pytest.fixture(autouse=True)
def pages(server):
    server.pages, server.asked = {}, []
    return server.pages


@pytest.fixture(scope="module")
def node(server):
    config = MODELS
    for name in (*LOCAL, "openrouter", "anthropic", "mock", "box"):
        config += f'[providers.{name}]\nbase_url = "{server.url}"\napi_key_env = "KEY"\n'
        config += 'api = "openai-chat"\n' if name in ("mock", "box") else ""
    with Node(config, env={"KEY": "secret"}) as running:
        yield running


@pytest.fixture
def model():
    """A name of which the node remembers nothing."""
    return f"model{next(numbers)}"


def reply(text="ok", read=100, cached=0, **fields):
    usage = {"prompt_tokens": read, "completion_tokens": 7}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    last = frame({"choices": [], "usage": usage, **fields})
    return stream(delta(content=text), delta(finish="stop"), last, DONE)


def cost(chat, *replies, **agent):
    chat.declare(tools=[], **agent)
    end = chat.run(*replies)
    assert end["status"] == "completed", end
    return end["usage"].get("cost")


def dollars(for_a_million):
    return pytest.approx(for_a_million / 1e6)


def words_sent(chat, *replies):
    """How many words of a long message are in the last request."""
    assert chat.run(*(replies or [reply()]), message=LONG)["status"] == "completed"
    return json.dumps(chat.server.requests[-1]).count("word ")


def test_the_configs_prices_apply_to_cached_tokens_and_to_a_discarded_attempt(chat):
    assert cost(chat, reply(cached=80), model="priced") == dollars(20 * 2 + 80 * 0.5 + 7 * 10)
    assert cost(chat, reply(""), reply(), model="priced") == dollars(2 * (100 * 2 + 7 * 10))


def test_a_cost_is_unknown_without_a_price_or_without_counts(chat):
    assert cost(chat, reply()) is None
    uncounted = stream(delta(content="ok"), delta(finish="stop"), DONE)
    assert cost(chat, uncounted, model="priced") is None


@pytest.mark.parametrize("ttl, written", [("5m", 1.25), ("1h", 2)])
def test_the_catalogue_prices_each_life_of_the_cache(chat, ttl, written):
    said = anthropic({"type": "text", "text": "ok"})
    paid = cost(chat, said, provider="anthropic", model="claude-haiku-4-5", cache_control=ttl)
    assert paid == dollars(10 * 1 + 80 * 0.1 + 10 * written + 7 * 5)


def test_a_long_request_has_its_own_prices_also_behind_a_gateway(chat):
    assert cost(chat, reply(read=272_000), model="gpt-6.2-sol") == dollars(272_000 * 2 + 7 * 10)
    assert cost(chat, reply(read=272_001), model="gpt-6.2-sol") == dollars(272_001 * 4 + 7 * 15)


def test_a_local_model_is_free_unless_it_is_priced_or_in_the_cloud(chat):
    assert cost(chat, reply(), provider="ollama", model="gpt-6.2-sol") == 0
    assert cost(chat, reply(), provider="ollama", model="gpt-oss:120b-cloud") is None
    assert cost(chat, reply(), provider="vllm", model="priced") == dollars(100 * 2 + 7 * 10)


def test_openrouter_is_asked_once_for_all_its_models(chat, pages):
    pages["/v1/models"] = {"data": OPENROUTER}
    assert cost(chat, reply(), provider="openrouter", model="a/varies") is None
    assert cost(chat, reply(), provider="openrouter", model="a/b:nitro") == dollars(100 * 3)
    assert words_sent(chat) < 2000
    assert chat.server.asked == ["/v1/models"]


def windows_of(model, tokens):
    instance = {"id": model, "config": {"context_length": tokens}}
    return {
        "/props": {"default_generation_settings": {"n_ctx": tokens}},
        "/api/v1/models": {"models": [{"key": model, "loaded_instances": [instance]}]},
        "/api/ps": {"models": [{"name": f"{model}:latest", "context_length": tokens}]},
        "/v1/models": {"data": [{"id": "other"}, {"id": model, "max_model_len": tokens}]},
    }


@pytest.mark.parametrize("provider", LOCAL)
def test_a_request_is_fitted_to_the_window_that_a_local_server_tells(chat, pages, provider, model):
    pages |= windows_of(model, 2000)
    chat.declare(provider=provider, model=model, tools=[])
    assert 500 < words_sent(chat, reply(read=1600)) < 2000


def test_the_configs_window_comes_before_the_servers(chat, pages):
    pages |= windows_of("small", 100_000)
    chat.declare(provider="vllm", model="small", tools=[])
    assert words_sent(chat) < 2000


@pytest.mark.parametrize(
    "page",
    [
        [1],
        {"default_generation_settings": {"n_ctx": -5}},
        plain(200, "<p>"),
        plain(200, "[" * (9 << 20)),
        hang,
    ],
    ids=["list", "negative", "html", "huge", "silent"],
)
def test_a_server_that_tells_nothing_of_use_fails_no_run(chat, pages, page, model):
    pages["/props"] = page
    chat.declare(provider="llamacpp", model=model, tools=[])
    assert words_sent(chat) == 6000
    assert "/props" in chat.server.asked


def test_an_operators_provider_is_asked_only_once_a_reply_shows_what_it_is(chat, pages, model):
    pages |= windows_of(model, 2000)
    chat.declare(provider="box", model=model, tools=[])
    assert words_sent(chat, reply(system_fingerprint="fp_44709d6fcb")) == 6000
    assert not chat.server.asked
    assert chat.run(reply(system_fingerprint="vllm-0.30.0"))["usage"].get("cost") is None
    assert words_sent(chat) < 2000


@pytest.mark.parametrize("text", ["Of half the message.", ""])
def test_a_reply_for_which_ollama_dropped_input_is_discarded(chat, pages, model, text):
    def load_and_answer(handler):
        pages.update(windows_of(model, 4096))
        reply(text, read=4096)(handler)

    pages["/api/ps"] = {"models": []}
    chat.declare(provider="ollama", model=model, tools=[])
    assert words_sent(chat, load_and_answer, reply("Whole.", read=3200)) < 4096
    assert [message["text"] for message in chat.seen("assistant")] == ["Whole."]
    [retry] = chat.seen("model.retry")
    assert "window of 4096 tokens" in retry["reason"] and "OLLAMA_CONTEXT_LENGTH" in retry["reason"]


def test_llama_cpp_is_offered_only_the_tool_that_must_be_called(chat):
    chat.declare(provider="llamacpp", tool_choice="compute_exec")
    chat.run(reply())
    [sent] = chat.server.requests
    assert sent["tool_choice"] == "required"
    assert [tool["function"]["name"] for tool in sent["tools"]] == ["compute_exec"]


def test_a_local_server_that_is_down_is_explained_and_no_proxy_is_asked(server):
    with socket.socket() as never_listens:
        never_listens.bind(("127.0.0.1", 0))
        table = f'base_url = "http://127.0.0.1:{never_listens.getsockname()[1]}/v1"\n'
        config = "".join(f"[providers.{name}]\n{table}max_attempts = 1\n" for name in LOCAL)
        proxy = {"http_proxy": server.url.removesuffix("/v1"), "no_proxy": "", "NO_PROXY": ""}
        server.expect()
        with Node(config, env=proxy) as node:
            program = "import splox\nsplox.agent('Ada', model='m', provider='vllm')"
            box = node.sandbox(harness={"programs/splox/main.py": program})
            for name, command in LOCAL.items():
                assert command in box.run("go", "--provider", name)[-1]["error"]["message"]
    assert not server.asked and not server.requests


@pytest.mark.parametrize(
    "keys, words",
    [
        ("input_price = 1", "needs both input_price and output_price"),
        ("input_price = -1\noutput_price = 1", "US dollars for a million tokens"),
        ("input_price = nan\noutput_price = 1", "US dollars for a million tokens"),
        ("context_tokens = 0", "context_tokens"),
    ],
)
def test_a_mistake_in_the_facts_is_named(keys, words):
    with Node(f'[models."m"]\n{keys}', serve=False) as node:
        assert words in node.refusal("serve")
