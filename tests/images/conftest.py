import subprocess
import tempfile
from pathlib import Path

import pytest
from archives import BUSYBOX, Layout, directory, entry, symlink, tar
from node import Node

APPLETS = subprocess.check_output(["busybox", "--list"], text=True).split()
SHOP = (
    BUSYBOX[0],
    *(symlink(f"bin/{name}", "busybox") for name in APPLETS if name != "busybox"),
    entry("etc/passwd", b"root:x:0:0::/root:/bin/sh\nshop:x:1000:1234::/home/shop:/bin/sh\n"),
    entry("etc/group", b"root:x:0:\nshop:x:1234:\nstaff:x:50:shop\n"),
    directory("root", 0o700),
    directory("tmp", 0o1777),
    directory("home/shop", uid=1000, gid=1234),
    directory("srv/shop", uid=1000, gid=1234),
    entry("srv/shop/stock", b"12 pears\n"),
)


class ImageNode(Node):
    def add(self, name, *entries):
        """An image of busybox and those entries."""
        return self.cli("image", "import", name, "-", stdin=tar(*BUSYBOX, *entries))

    def add_shop(self, name, *entries, **config):
        """An OCI image of all of busybox, with the account `shop`. Returns its layout."""
        layout = Layout(Path(tempfile.mkdtemp(dir=self.dir)))
        path = layout.tag(layout.manifest(tar(*SHOP, *entries), **config))
        self.cli("image", "import", name, path)
        return path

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
