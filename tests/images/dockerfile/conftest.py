import pytest
from images.conftest import ImageNode
from node import write_tree


class Project:
    """A build's context."""

    def __init__(self, node, path):
        self.node, self.path = node, path

    def write(self, dockerfile, files=None):
        write_tree(self.path, {"Dockerfile": dockerfile, **(files or {})})

    def attempt(self, *flags, name="app"):
        return self.node.cli(
            "image", "build", self.path, "--name", name, "--no-pull", *flags, check=False
        )

    def build(self, *flags, name="app"):
        """Returns the progress."""
        done = self.attempt(*flags, name=name)
        assert done.returncode == 0, done.stderr.decode()
        return done.stderr.decode()

    def refusal(self, *flags):
        done = self.attempt(*flags)
        assert done.returncode != 0
        return done.stderr.decode().splitlines()[-1].replace(f"{self.path}/", "")

    def sh(self, script, name="app"):
        return self.node.cli("exec", "--image", name, "--", "sh", "-ec", script).stdout.decode()


@pytest.fixture(scope="module")
def node():
    with ImageNode("[node]\npool = 0") as running:
        running.layout = running.add_shop("shop", env=["PATH=/bin", "BASE=base"], Cmd=["sh"])
        yield running


@pytest.fixture
def project(node, tmp_path):
    yield Project(node, tmp_path / "context")
    node.cli("image", "rm", "app", check=False)
