import fcntl
import os
import signal

import pytest
from loop.chat_server import ChatServer
from node import Node

# A shell ignores SIGINT for what it starts in the background, and the CLI would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The programs that tests start on the host must not use its proxy or its settings for git.
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")

# A sanitizer build is too large or too slow for these, or its sudo needs shared libraries.
UNSANITIZED = (
    "test_pid_1_survives_when_many_small_processes_use_up_the_memory",
    "test_a_connection_past_a_limit_is_ended_and_audited[unfinished_questions",
    "test_a_long_run_is_compared_with_its_growing_request",
    "test_it_comes_before_an_images_own_also_with_the_images_path",
)


def pytest_addoption(parser):
    parser.addoption("--sanitized", action="store_true", help="SPLOX_NODE is a sanitizer build")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--sanitized"):
        left_out = [item for item in items if item.name.startswith(UNSANITIZED)]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True)
def turn(request):
    """A test that is marked `alone` has the processors to itself."""
    gate, room = os.open(__file__, os.O_RDONLY), os.open(os.path.dirname(__file__), os.O_RDONLY)
    fcntl.flock(gate, fcntl.LOCK_EX)
    fcntl.flock(room, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
    os.close(gate)
    yield
    os.close(room)


@pytest.fixture(scope="module")
def node():
    """One node for a file's tests. A file that needs a config overrides this fixture."""
    with Node() as running:
        yield running


@pytest.fixture
def sandbox(node):
    """Makes named sandboxes, and removes them after the test."""
    made = []

    def make(*spec, harness=None):
        made.append(node.sandbox(*spec, harness=harness))
        return made[-1]

    yield make
    for box in made:
        node.cli("sandbox", "rm", box.name, check=False)


@pytest.fixture(scope="module")
def box(node):
    """One plain sandbox for a file's tests."""
    return node.sandbox()


@pytest.fixture(scope="module")
def server():
    """A mock of a model's provider."""
    with ChatServer() as running:
        yield running
