import pytest
from archives import BUSYBOX, tar
from node import Node


class ImageNode(Node):
    def add(self, name, *entries):
        """An image of busybox and those entries."""
        return self.cli("image", "import", name, "-", stdin=tar(*BUSYBOX, *entries))

    def within(self, image, script, *flags):
        return self.cli("exec", "--image", image, *flags, "--", "sh", "-ec", script).stdout.decode()

    def images(self):
        return {(each["name"], each["replaced"]): each for each in self.json("image", "list")}

    def stored(self):
        """Layers, and whatever is half made or half removed."""
        return sorted(self.state.glob("images/*/*"))


@pytest.fixture(scope="module")
def served():
    with ImageNode('[node]\npool = 1\nimage_limit = "24M"') as running:
        yield running


@pytest.fixture
def node(served):
    yield served
    for box in served.json("sandbox", "list"):
        served.cli("sandbox", "rm", box["name"], check=False)
    served.cli("image", "prune", "--all")
    assert not served.stored()


@pytest.fixture
def sandbox(node):
    return node.sandbox
