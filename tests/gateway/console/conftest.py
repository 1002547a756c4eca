"""A real node, and a browser that is signed in to its console."""

import pytest
from gateway.console.browser import open_browser
from gateway.console.scenes import ASK, KEY
from node import Node, write_tree
from supervisor.checkpoints.agents import create, provider

CONFIG = '[node]\npool = 0\n[gateway]\nlisten = "127.0.0.1:0"\napi_key_env = "GATEWAY_KEY"\n'


@pytest.fixture(scope="module")
def node(server):
    with Node(CONFIG + provider(server), {"GATEWAY_KEY": KEY}) as running:
        write_tree(running.dir / "harness", {"hooks/tools.py": ASK})
        yield running


@pytest.fixture(scope="module")
def box(node):
    return create(node, "dev")


@pytest.fixture(scope="module")
def browser(node):
    with open_browser(node.json("status")["gateway_url"].rstrip("/")) as made:
        made.load()
        made.sign_in(KEY)
        made.shows("h1", "Sandboxes")
        yield made


@pytest.fixture
def page(browser):
    """In every test, the page asks only its node, throws nothing and keeps to its policy."""
    yield browser
    browser.script("0")
    requests, faults = browser.requests, browser.faults
    browser.requests, browser.faults = [], []
    assert not faults
    assert all(url.startswith(browser.origin + "/") and KEY not in url for url in requests)
