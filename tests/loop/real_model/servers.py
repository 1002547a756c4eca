"""llama.cpp's server and Ollama with a real, small model, each on a free port of loopback."""

import contextlib
import json
import os
import re
import signal
import subprocess
import urllib.request

from node import ROOT, eventually

MODEL = ROOT / "build/model/smollm2.gguf"
# Both servers must leave the network alone. One thread each is fastest beside other tests, since
# threads that wait for each other spin.
LLAMA_SERVER = [ROOT / "build/llama.cpp/bin/llama-server", "--offline", "--no-ui", "--threads", "1"]
OLLAMA = ROOT / "build/ollama/bin/ollama"
CHATML = '''TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""'''

QUESTION = "What is the capital of France?"


def message_of(tokens):
    """A message of about that many tokens, which ends with the question."""
    return "The river runs past the old mill and on to the sea. " * (tokens // 13) + QUESTION


def assert_answered(end):
    assert end["status"] == "completed" and end["text"].strip(), end
    return end


def get(url):
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(url, timeout=60) as response:
        return json.load(response)


@contextlib.contextmanager
def serving(command, folder, address, env=None):
    """Yields the server's URL. The regular expression `address` finds its port in its log."""
    assert MODEL.exists(), "the model is missing: run scripts/test-peers"
    log = folder / "server.log"
    env = {"HOME": str(folder), "PATH": os.environ["PATH"], **(env or {})}
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, stdout=output, stderr=output, env=env, start_new_session=True
        ) as server,
    ):

        def port():
            assert server.poll() is None, log.read_text()
            return re.search(address, log.read_text(errors="replace"))

        try:
            yield f"http://127.0.0.1:{eventually(port)[1]}"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def llama_server(folder, window, *flags):
    command = [*LLAMA_SERVER, "--model", MODEL, "--ctx-size", str(window), "--parallel", "1"]
    command += ["--host", "127.0.0.1", "--port", "0", "--temp", "0", *flags]
    return serving(command, folder, r"listening on http://127\.0\.0\.1:(\d+)")


@contextlib.contextmanager
def ollama(folder, window):
    """It has the model under the name "smol"."""
    env = {"OLLAMA_HOST": "127.0.0.1:0", "OLLAMA_NO_CLOUD": "1"}
    env["OLLAMA_CONTEXT_LENGTH"] = str(window)
    with serving([OLLAMA, "serve"], folder, r"Listening on 127\.0\.0\.1:(\d+)", env) as url:
        (folder / "Modelfile").write_text(f"FROM {MODEL}\nPARAMETER num_thread 1\n{CHATML}")
        client = {"HOME": str(folder), "OLLAMA_HOST": url}
        subprocess.run([OLLAMA, "create", "smol"], cwd=folder, env=client, check=True, timeout=120)
        yield url
