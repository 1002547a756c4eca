import contextlib
import tempfile
from pathlib import Path

import pytest
from node import Node
from packages.media.servers import KEY, Server

# The API, the end of its base_url, and its model for images.
PROVIDERS = {
    "openai-responses": ("/v1", "gpt-image-2"),
    "openai-chat": ("/v1?api-version=1", "dall-e-3"),
    "gemini": ("", "models/gemini-image"),
    "anthropic": ("", "claude"),
}


@pytest.fixture(scope="module")
def running_server():
    with Server() as running:
        yield running


@pytest.fixture
def server(running_server):
    running_server.reset()
    return running_server


@pytest.fixture(scope="module")
def files():
    """A folder of the host, which the sandboxes have at /mnt."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def box(node, files, running_server):
    """On a node without a config."""
    return node.sandbox("--mount", f"{files}:/mnt", "--allow", running_server.address)


@pytest.fixture(scope="module")
def box_with(files, running_server):
    """Gives a sandbox without a network, on a node where one API does every job."""
    boxes = {}

    def get(api):
        ending, image_model = PROVIDERS[api]
        config = f"""
            [providers.mock]
            api = "{api}"
            base_url = "{running_server.url}{ending}"
            api_key_env = "MOCK_KEY"

            [packages.media]
            transcribe_provider = "mock"
            transcribe_model = "hears"
            image_provider = "mock"
            image_model = "{image_model}"
            vision_provider = "mock"
            vision_model = "sees"
            generate_3d_url = "{running_server.url}"
            generate_3d_key_env = "MOCK_KEY"
        """
        if api not in boxes:
            node = nodes.enter_context(Node(config, env={"MOCK_KEY": KEY}))
            boxes[api] = node.sandbox("--mount", f"{files}:/mnt")
        return boxes[api]

    with contextlib.ExitStack() as nodes:
        yield get
