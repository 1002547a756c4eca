import io
import random

import pytest
from loop.chat_server import KEY, ChatServer
from loop.conftest import Chat
from loop.limits.provider import APIS, Provider
from loop.strict_apis import check_any_api
from node import Node
from PIL import Image

MODELS = """
    [models.narrow]
    context_tokens = 8000

    [models.blind]
    sees_images = false
"""

# Unlike the node's own tools, this one returns a file of any size and content as an image.
SHOW = """
import base64

def show(path: str) -> dict:
    data = base64.b64encode(open(path, "rb").read()).decode()
    return {"images": [{"media_type": "image/png", "data": data}]}
"""


class LimitedChat(Chat):
    """One chat at a time with a provider that has limits."""

    def begin(self, api="own", model="unknown", memory=None, files=None, **limits):
        self.provider, self.flags = Provider(**limits), ()
        self.declare(
            {"tools/art.py": SHOW, **(files or {})},
            provider=api,
            model=model,
            tools=["system:compute", "art"],
            max_iterations=30,
            context_memory=memory,
        )
        return self.provider

    def send(self, message, *steps, summaries=()):
        self.provider.script(*steps, summaries=summaries)
        end = self.run(*[self.provider] * 1000, message=message, flags=self.flags)
        self.flags = ("--chat", end["chat"])
        return end

    def complete(self, message, *steps, **options):
        """Returns the last request, which must still have the message's first words."""
        end = self.send(message, *steps, **options)
        assert (end["status"], end["text"]) == ("completed", "done"), end
        assert message[:30] in self.provider.accepted[-1]
        return self.provider.accepted[-1]


@pytest.fixture(scope="module")
def server():
    with ChatServer(check=check_any_api) as running:
        yield running


@pytest.fixture(scope="module")
def node(server):
    config = MODELS
    for api in APIS:
        url = server.url + "beta" * (api == "gemini")
        config += f'[providers.{api}]\nbase_url = "{url}"\napi_key_env = "MOCK_KEY"\n'
        config += "max_attempts = 2\n" + 'api = "openai-chat"\n' * (api == "own")
    with Node(config, env={"MOCK_KEY": KEY}) as running:
        yield running


def encode(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def pictures(node):
    folder = node.dir / "pictures"
    folder.mkdir()
    wide = Image.new("RGB", (9000, 90), "red")
    wide.paste("blue", (4500, 0, 9000, 90))
    upright = Image.Exif()
    upright[0x0112] = 6  # The orientation.
    small = encode(Image.new("RGB", (8, 8), "green"), "PNG")
    noise = Image.frombytes("RGB", (1000, 1000), random.Random(1).randbytes(3_000_000))
    files = {
        "small.png": small,
        "wide.png": encode(wide, "PNG"),
        "wide.jpg": encode(wide, "JPEG", exif=upright),
        "wide.gif": encode(wide, "GIF"),
        "wide.webp": encode(wide, "WEBP"),
        "noise.png": encode(noise, "PNG", compress_level=0),
        "cut.png": small[:40],
        "garbled.png": small[:41] + bytes(8) + small[49:],
        "vast.png": small[:16] + (60000).to_bytes(4, "big") * 2 + small[24:],  # So its header says.
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def chat(node, server, pictures):
    return LimitedChat(node.sandbox("--mount", f"{pictures}:/mnt/p", harness={}), server)
