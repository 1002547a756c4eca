"""A provider on any of the APIs that has a real one's limits: it counts tokens, decodes images, and
refuses what passes them."""

import base64
import io
import itertools
import json
import re
from types import SimpleNamespace

from loop.chat_server import refuse, use
from loop.strict_apis import anthropic, gemini, responses
from loop.test_model_faults import says
from PIL import Image

APIS = ("anthropic", "openai", "gemini", "own")
FORBIDDEN = "SHIBBOLETH"
BYTES_PER_TOKEN = 3
TOKENS_PER_IMAGE = 1200
IMAGE_DATA = re.compile(r'(?:;base64,|"data": ")([A-Za-z0-9+/=]+)"')
INPUT_COUNT = re.compile(rb'"(input_tokens|prompt_tokens|promptTokenCount)": \d+')
TOO_LONG = {
    "anthropic": "prompt is too long: {tokens} tokens > {window} maximum",
    "openai": "Your input exceeds the context window of this model. Please adjust your input.",
    "gemini": "The input token count ({tokens}) exceeds the maximum number of tokens allowed "
    "({window}).",
    "own": "This model's maximum context length is {window} tokens.",
}
CALL_IDS = itertools.count()


def api_of(path):
    by_word = {"messages": "anthropic", "responses": "openai", "models": "gemini", "chat": "own"}
    return by_word[re.split(r"[/?]", path)[2]]


def text(words, cut=False):
    """A step of a script. Each step is a function from the API's name to a reply."""
    return lambda api: says(api, words, cut)


def calls(*pairs):
    def reply(api):
        made = [(f"c{next(CALL_IDS)}", name, given) for name, given in pairs]
        if api == "anthropic":
            blocks = [{"type": "tool_use", "id": i, "name": n, "input": g} for i, n, g in made]
            return anthropic(*blocks, stop="tool_use")
        if api == "openai":
            items = [{"call_id": i, "name": n, "arguments": json.dumps(g)} for i, n, g in made]
            return responses(*[{"type": "function_call", **item} for item in items])
        if api == "gemini":
            parts = [{"functionCall": {"name": n, "args": g}} for _, n, g in made]
            return gemini({**parts[0], "thoughtSignature": "SIGNED"}, *parts[1:])
        return use(*pairs)

    return reply


def commands(*lines):
    return calls(*[("compute_exec", {"command": line}) for line in lines])


def views(*names):
    return calls(*[("art__show", {"path": f"/mnt/p/{name}"}) for name in names])


def decode(data):
    image = Image.open(io.BytesIO(base64.b64decode(data)))
    image.load()
    return image


class Provider:
    """Answers requests with tools from `steps`, and those for a summary from `summaries`."""

    def __init__(self, window=10**9, sees_images=True, most_bytes=20 << 20):
        self.window, self.sees_images, self.most_bytes = window, sees_images, most_bytes
        self.script()

    def script(self, *steps, summaries=()):
        self.steps, self.summaries = list(steps), list(summaries)
        self.accepted, self.refusals, self.logs = [], [], []

    def __call__(self, handler):
        api, body = api_of(handler.path), json.dumps(handler.body)
        images, words = IMAGE_DATA.findall(body), IMAGE_DATA.sub('"', body)
        tokens = len(words) // BYTES_PER_TOKEN + len(images) * TOKENS_PER_IMAGE
        if refusal := self.find_refusal(api, body, images, tokens):
            self.refusals.append(refusal[1])
            return refuse(*refusal)(handler)
        is_round = "tools" in handler.body
        (self.accepted if is_round else self.logs).append(body)
        script = self.steps if is_round else self.summaries
        step = script.pop(0) if script else text("done" if is_round else "THE GIST")

        def chunk(data):
            handler.chunk(INPUT_COUNT.sub(rb'"\1": %d' % tokens, data))

        return step(api)(SimpleNamespace(chunk=chunk, begin=handler.begin, wfile=handler.wfile))

    def find_refusal(self, api, body, images, tokens):
        if len(body) > self.most_bytes:
            return 413, "Request Entity Too Large"
        if images and not self.sees_images:
            return 400, "This model does not support image input."
        try:
            if any(len(data) > 5 << 20 or max(decode(data).size) > 8000 for data in images):
                return 400, "At least one image exceeds 5 MB or 8000 pixels."
        except OSError:
            return 400, "Could not process image"
        if tokens > self.window:
            return 400, TOO_LONG[api].format(tokens=tokens, window=self.window)
        if FORBIDDEN in body:
            return 400, "The prompt triggered the content management policy."
        return None

    def images(self):
        """Those of the last request that was accepted."""
        return [decode(data) for data in IMAGE_DATA.findall(self.accepted[-1])]
