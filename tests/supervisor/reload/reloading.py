"""Changes a running node's config, also in the middle of a run's request."""

import textwrap

from loop.chat_server import call, ending, stream

NOTHING = {"added": [], "changed": [], "removed": [], "need_restart": []}


def provider(url, more=""):
    return f'[providers.mock]\napi = "openai-chat"\nbase_url = "{url}"\n{more}\n'


def harness(*tools):
    fields = f"model='m', provider='mock', tools={list(tools or ['system:compute'])}"
    return {"programs/splox/main.py": f"from splox import agent\nagent('Ada', {fields})\n"}


def reload(node):
    """The lists of the report that are not empty."""
    report = node.json("reload")
    return {name: report[name] for name in NOTHING if report[name]}


def replace(node, old, new):
    text = node.config.read_text()
    assert old in text
    node.config.write_text(text.replace(old, new))
    return reload(node)


def append(node, more):
    node.config.write_text(node.config.read_text() + "\n" + textwrap.dedent(more))
    return reload(node)


def midway(change, tool, **arguments):
    """A reply that is half sent when `change` runs, and then calls the tool."""
    first, *rest = call(tool, arguments)
    return stream(first, lambda _: change(), *rest, *ending("tool_calls"))
