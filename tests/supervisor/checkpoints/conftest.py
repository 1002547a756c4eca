import pytest
from node import Node
from supervisor.checkpoints.agents import provider
from unprivileged import UnprivilegedNode


@pytest.fixture(scope="module")
def with_root(server):
    with Node("[node]\npool = 0\n" + provider(server)) as running:
        yield running


@pytest.fixture(scope="module")
def without_root(server):
    with UnprivilegedNode("[node]\npool = 0\n" + provider(server)) as running:
        yield running


def emptied(node):
    yield node
    for box in node.json("sandbox", "list"):
        node.cli("sandbox", "rm", box["name"], check=False)


@pytest.fixture
def node(with_root):
    yield from emptied(with_root)


@pytest.fixture(params=["with_root", "without_root"])
def either(request):
    yield from emptied(request.getfixturevalue(request.param))


@pytest.fixture(scope="module")
def served_other(server):
    with Node("[node]\npool = 0\n" + provider(server)) as running:
        yield running


@pytest.fixture
def other(served_other):
    """A second node, to which sandboxes move."""
    yield served_other
    for box in served_other.json("sandbox", "list"):
        served_other.cli("sandbox", "rm", box["name"])
    for artifact in served_other.json("artifact", "list"):
        served_other.cli("artifact", "rm", artifact["id"])
    served_other.cli("image", "prune", "--all")
