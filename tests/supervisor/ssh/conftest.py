import functools

import pytest
import tomllib
from supervisor.ssh.sshd import Sshd


@pytest.fixture(scope="module")
def sshd():
    with Sshd() as running:
        yield running


def rules_for(node):
    """The flags with which an admin's sandbox gets every SSH host of the node."""
    hosts = tomllib.loads(node.config.read_text())["ssh"].values()
    return [f"--allow={host['host']}:{host['port']}" for host in hosts]


@pytest.fixture
def sandbox(node, sandbox):
    return functools.partial(sandbox, *rules_for(node))


@pytest.fixture(scope="module")
def box(node):
    return node.sandbox(*rules_for(node))
