"""The interpreter behind E2B's runCode.

It reads one request a line, as JSON with "code", "language" and "env". For each it writes the lines
of the response, and then a NUL. SIGINT interrupts the code.
"""

from __future__ import annotations

import base64
import builtins
import codecs
import contextlib
import fcntl
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from splox_context import Context, describe, pictures

if TYPE_CHECKING:
    Lines = list[dict[str, Any]]

FORMATS = ("html", "markdown", "svg", "latex", "json", "javascript", "png", "jpeg", "pdf")
MAGIC = re.compile(r"^([ \t]*)(?:!|%(?=pip |matplotlib\b))(.*)$", re.MULTILINE)
SECONDS_TO_YIELD = 2

# The inspector's REPL mode has `await` at the top, and lets a name be declared again.
NODE = """
const session = new (require("inspector").Session)();
session.connect();
const post = (...call) => new Promise((done) => session.post(...call, (_, reply) => done(reply)));
process.on("uncaughtException", console.error);
for (const stream of [process.stdout, process.stderr]) stream._handle.setBlocking(true);
globalThis.__describe__ = (value, thrown) => {
  if (!thrown) return value === undefined ? [] : [{type: "result", is_main_result: true,
    text: typeof value === "string" ? value : require("util").inspect(value)}];
  const {name = "Error", message = value, stack = ""} = value ?? {};
  return [{type: "error", name: `${name}`, value: String(message), traceback: `${stack}`}];
};
const [requests, replies] = process.argv.slice(1).map(Number);
const input = new (require("net").Socket)({fd: requests, writable: false});
require("readline").createInterface({input}).on("close", process.exit).on("line", async (line) => {
  const {code, env} = JSON.parse(line), earlier = {...process.env};
  Object.assign(process.env, env);
  const {result, exceptionDetails} = await post("Runtime.evaluate",
    {expression: code, replMode: true, objectGroup: "call"});
  const {objectId} = (await post("Runtime.evaluate", {expression: "__describe__"})).result;
  const lines = await post("Runtime.callFunctionOn", {objectId, returnByValue: true,
    functionDeclaration: "__describe__", arguments: [result, {value: !!exceptionDetails}]});
  await post("Runtime.releaseObjectGroup", {objectGroup: "call"});
  for (const name in env) {
    name in earlier ? (process.env[name] = earlier[name]) : delete process.env[name];
  }
  require("fs").writeFileSync(replies, JSON.stringify(lines.result.value ?? []) + "\\n");
});
"""

# The code is sourced, so that neither a syntax error nor an interrupt ends the shell.
BASH = """
__requests__=$1 __replies__=$2; set --
trap 'return 130 2>/dev/null' INT
while IFS= read -r -d '' -u "$__requests__" __request__; do
  eval "$__request__"
  echo $? >&"$__replies__"
done
"""


class Output:
    """Captures descriptors 1 and 2, so that the output of child processes is included."""

    def __init__(self) -> None:
        self.lines = os.fdopen(os.dup(1), "w")
        self.lock = threading.RLock()
        self.is_open = False
        self.streams: dict[int, tuple[str, codecs.IncrementalDecoder]] = {}
        for number, name in ((1, "stdout"), (2, "stderr")):
            reader, writer = os.pipe()
            os.dup2(writer, number)
            os.close(writer)
            os.set_blocking(reader, False)
            self.streams[reader] = name, codecs.getincrementaldecoder("utf-8")("replace")
        sys.stdout = os.fdopen(1, "w", 1, "utf-8", "replace", closefd=False)
        threading.Thread(target=self.watch, daemon=True).start()

    def watch(self) -> None:
        while True:
            select.select(list(self.streams), [], [])
            self.pass_on()

    def pass_on(self) -> None:
        with self.lock:
            for reader, (name, decoder) in self.streams.items():
                with contextlib.suppress(BlockingIOError):
                    if text := decoder.decode(os.read(reader, 1 << 20)):
                        self.write(json.dumps({"type": name, "text": text}) + "\n")

    def write(self, text: str) -> None:
        if self.is_open:
            self.lines.write(text)
            self.lines.flush()

    def send(self, line: dict[str, Any] | None) -> None:
        """Sends a line of the response, after all output printed so far. None ends the response."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):  # The code may have closed or replaced it.
                stream.flush()
        with self.lock:
            self.pass_on()
            self.write(json.dumps(line) + "\n" if line else "\0")
            self.is_open = self.is_open and line is not None


def forms(value: object) -> dict[str, Any]:
    """Returns the value's representations by format, as a Jupyter notebook would show them."""
    found: dict[str, Any] = {"text": value if isinstance(value, str) else repr(value)}
    for kind in FORMATS:
        show = getattr(type(value), f"_repr_{kind}_", None)
        data = show and show(value)
        if not show and kind == "json" and isinstance(value, (dict, list)):
            data = value
        data = data[0] if isinstance(data, tuple) else data
        if isinstance(data, bytes):
            data = base64.b64encode(data).decode()
        with contextlib.suppress(TypeError, ValueError, RecursionError):
            if data is not None:
                found[kind] = json.loads(json.dumps(data, allow_nan=False))
    return found


def failure(name: str, value: str, traceback: str = "") -> Lines:
    return [{"type": "error", "name": name, "value": value, "traceback": traceback}]


def message_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def shell(command: str) -> None:
    if not command.startswith("matplotlib"):
        subprocess.run(["bash", "-c", re.sub("^pip ", "python3 -m pip ", command)])


def without_magics(source: str) -> str:
    """Rewrites IPython's `!` and `%` lines as calls, but only if the source is not valid Python.

    In valid Python, such a line may be part of a string.
    """
    try:
        # The flags are PyCF_ONLY_AST and PyCF_ALLOW_TOP_LEVEL_AWAIT.
        compile(source, "", "exec", 0x2400, dont_inherit=True)
        return source
    except SyntaxError:
        return MAGIC.sub(lambda line: f"{line[1]}__shell__({line[2]!r})", source)


@contextlib.contextmanager
def variables(env: dict[str, str]) -> Iterator[None]:
    earlier = {name: os.environ.get(name) for name in env}
    try:
        os.environ.update(env)
        yield
    finally:
        for name, value in earlier.items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})


class ContextEnded(Exception):
    pass


class Interpreter:
    """Another language's process, which answers each request with one line."""

    def __init__(self, *argv: str) -> None:
        (theirs_in, requests), (replies, theirs_out) = os.pipe(), os.pipe()
        self.requests, self.replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        # Use descriptors from 100 up, because a script may use the low ones itself.
        passed = [fcntl.fcntl(number, fcntl.F_DUPFD, 100) for number in (theirs_in, theirs_out)]
        try:
            self.process = subprocess.Popen([*argv, *map(str, passed)], pass_fds=passed)
        finally:
            for number in (theirs_in, theirs_out, *passed):
                os.close(number)

    def ask(self, request: str) -> bytes:
        """Sends a request and returns the reply, which is empty if the process has ended."""
        try:
            self.requests.write(request.encode(errors="replace"))
            self.requests.flush()
            # Poll the process, because its children may keep the pipe open after it ends.
            while not select.select([self.replies], [], [], 0.1)[0]:
                if self.process.poll() is not None:
                    return b""
            return self.replies.readline() or self.end()
        except KeyboardInterrupt:  # The interpreter has received SIGINT too.
            is_ready = select.select([self.replies], [], [], SECONDS_TO_YIELD)[0]
            if not (is_ready and self.replies.readline()):
                self.end()
            raise

    def end(self) -> bytes:
        self.process.kill()
        self.process.wait()
        return b""


class Kernel:
    def __init__(self) -> None:
        self.output, self.context, self.count = Output(), Context(), 0
        self.other: Interpreter | None = None
        # The usual exit() would close the standard input.
        vars(builtins).update(display=self.display, __shell__=shell, exit=sys.exit, quit=sys.exit)

    def display(self, *values: object) -> None:
        for value in values:
            self.output.send({"type": "result", "is_main_result": False, **forms(value)})

    def execute(self, request: dict[str, Any]) -> None:
        self.count += 1
        self.output.is_open = True
        signal.signal(signal.SIGINT, self.context.interrupt)
        run = {"python": self.python, "bash": self.bash, "javascript": self.javascript}
        try:
            # The gateway may interrupt as soon as it has received the next line.
            self.context.running = True
            self.output.send({"type": "number_of_executions", "execution_count": self.count})
            lines = run[request["language"]](request["code"], request["env"])
            self.context.running = False
        except BaseException as error:
            self.context.running = False
            lines = failure(type(error).__name__, message_of(error), describe(error))
        if os.getpid() != self.context.pid:
            os._exit(0)  # The code forked, and this is the child.
        for line in (*lines, None):
            self.output.send(line)

    def ask(self, argv: list[str], request: str) -> bytes:
        if not self.other or self.other.process.poll() is not None:
            self.other = Interpreter(*argv)
        if reply := self.other.ask(request):
            return reply
        raise ContextEnded(f"{argv[0]} ended with status {self.other.process.returncode}")

    def bash(self, code: str, env: dict[str, str]) -> Lines:
        words = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
        if "\0" in code + "".join(words) or not all(name.isidentifier() for name in env):
            raise ValueError("bash takes no NUL, and only plain names of variables")
        request = " ".join([*words, f". /dev/fd/99 99<<<{shlex.quote(code)}\0"])
        status = int(self.ask(["bash", "-c", BASH, "bash"], request))
        return failure("ExitStatus", f"exit status {status}") if status else []

    def javascript(self, code: str, env: dict[str, str]) -> Lines:
        request = json.dumps({"code": code, "env": env}) + "\n"
        return list(json.loads(self.ask(["node", "-e", NODE], request)))

    def python(self, code: str, env: dict[str, str]) -> Lines:
        with variables(env):
            value = self.context.evaluate(without_magics(code))
        results: Lines = [] if value is None else [{"is_main_result": True, **forms(value)}]
        for _, png in pictures(None):
            figure = {"text": "<Figure>", "png": base64.b64encode(png).decode()}
            results.append({"is_main_result": False, **figure})
        return [{"type": "result", **result} for result in results]


def serve() -> None:
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.path[0], sys.argv = "", [""]
    os.environ.setdefault("MPLBACKEND", "Agg")
    warnings.filterwarnings("ignore", ".*(non-interactive|non-GUI backend)")  # From plt.show().
    kernel = Kernel()
    for request in requests:
        kernel.execute(json.loads(request))


if __name__ == "__main__":
    # Keeps this module alive after Context replaces __main__.
    this_module = sys.modules["__main__"]
    serve()
