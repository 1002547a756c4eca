"""Runs one of the scripts in remote/ on the host.

The account's login shell, which may be of any kind, sees only a fixed command. That reads the
script from standard input, where a caller's text is the quoted value of a variable. The script
writes a random mark on both streams as it starts, and again with its status as it ends. The first
sets its output apart from what a login file prints. The second tells its status from that of ssh,
and spares waiting for a process that it left running.
"""

from __future__ import annotations

import base64
import os
import select
import shlex
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from splox import ToolError

from .connection import Connection

Sink = Callable[[bytes], object]

_SCRIPTS = Path(__file__).with_name("remote")
_STATUS_DIGITS = 3
_CHUNK_BYTES = 1 << 16
_KEPT_NOISE_BYTES = 1000
_KILL_SECONDS = 10


@dataclass(frozen=True)
class Ending:
    status: int | None  # None if the script was stopped, and the host has not confirmed that.
    stopped: bool
    seconds: float


class _Stream:
    """Passes on what stands between the two marks."""

    def __init__(self, mark: bytes, sink: Sink) -> None:
        self._mark, self._sink = mark, sink
        self.held = b""  # Before the first mark, the end of the noise.
        self.has_begun = False
        self.status: int | None = None

    def feed(self, data: bytes) -> None:
        self.held += data
        if not self.has_begun:
            _, mark, rest = self.held.partition(self._mark)
            self.has_begun = bool(mark)
            self.held = rest if mark else self.held[-_KEPT_NOISE_BYTES:]
            if not mark:
                return
        output, mark, status = self.held.partition(self._mark)
        if not mark:  # The start of one may have arrived.
            output = output[: -len(self._mark)]
        elif len(status) >= _STATUS_DIGITS:
            self.status = int(status[:_STATUS_DIGITS])
        self.held = self.held[len(output) :]
        self._sink(output)

    def flush(self) -> None:
        """For a script that will write no second mark."""
        if self.has_begun and self.status is None:
            self._sink(self.held.partition(self._mark)[0])


def assign(variables: dict[str, object]) -> str:
    """Lines of shell that give the variables these values."""
    for name, value in variables.items():
        if "\0" in str(value):
            raise ToolError("invalid_arguments", f'"{name}" cannot hold a NUL.')
    return "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items())


def script(name: str, **variables: object) -> str:
    """The text of remote/NAME.sh, after its variables."""
    return assign(variables) + (_SCRIPTS / f"{name}.sh").read_text()


def run(
    connection: Connection,
    text: str,
    out: Sink,
    err: Sink,
    data: bytes = b"",
    seconds: float | None = None,
) -> Ending:
    """The script reads `data`. Its input stays open, and is closed to stop it after `seconds`.

    Open the connection first.
    """
    mark = os.urandom(16).hex()
    # In braces, a script that arrives only in part is a syntax error, and none of it runs.
    whole = f"{{\n{script('prelude', mark=mark)}begin\n(\n{text}\n)\nfinish $?\n}}\n".encode()
    argv = [*connection.argv("-T"), f"exec sh -c 'eval \"$(head -c {len(whole)})\"'"]
    streams = _Stream(mark.encode(), out), _Stream(mark.encode(), err)
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe) as client:
        try:
            ending = _Exchange(client, streams, whole).finish(data, seconds)
        finally:
            client.kill()
    if ending.status is not None or ending.stopped:
        return ending
    if streams[0].has_begun:
        raise ToolError(
            "failed",
            f"the connection to {connection.target} was lost during the call, which may have done "
            "all, part or none of its work. The next call connects again.",
        )
    said = b" ".join(stream.held for stream in streams).decode(errors="replace").strip()
    raise ToolError("failed", f"{connection.target} did not start a shell for the call. {said}")


def guarded(seconds: float, input: bytes = b"") -> str:
    """The end of a script, which runs its "$@" so that closing the script's input kills that."""
    return script(
        "guard",
        call=os.urandom(16).hex(),
        backstop=round(seconds) + _KILL_SECONDS,
        input=base64.b64encode(input).decode(),
    )


def run_or_fail(connection: Connection, text: str, out: Sink, data: bytes = b"") -> None:
    """Runs a script that says on standard error why it failed."""
    connection.open()
    said = bytearray()

    def keep_end(piece: bytes) -> None:
        said[:] = (said + piece)[-_CHUNK_BYTES:]

    if run(connection, text, out, keep_end, data).status != 0:
        raise ToolError(
            "failed", f"on {connection.target}, {said.decode(errors='replace').strip()}"
        )


def ask(connection: Connection, text: str, data: bytes = b"") -> str:
    """The same, and returns the little that it prints."""
    printed: list[bytes] = []
    run_or_fail(connection, text, printed.append, data)
    return b"".join(printed).decode(errors="replace")


class _Exchange:
    """Moves the bytes of one script between this process and its ssh."""

    def __init__(
        self, client: subprocess.Popen[bytes], streams: tuple[_Stream, _Stream], text: bytes
    ) -> None:
        assert client.stdin and client.stdout and client.stderr
        self._input = client.stdin
        os.set_blocking(self._input.fileno(), False)
        self._unsent = memoryview(text)
        self._streams = streams
        self._open = {client.stdout.fileno(): streams[0], client.stderr.fileno(): streams[1]}

    def finish(self, data: bytes, seconds: float | None) -> Ending:
        # Only once the script has begun is it certain that `head` will take none of the data.
        while self._open and not self._streams[0].has_begun:
            self._step(None)
        began = time.monotonic()
        self._unsent = memoryview(data)
        stopped = not self._await_end(seconds)
        if stopped:
            self._unsent = memoryview(b"")
            self._input.close()
            self._await_end(_KILL_SECONDS)
        for stream in self._streams:
            stream.flush()
        return Ending(self._streams[0].status, stopped, time.monotonic() - began)

    def _await_end(self, seconds: float | None) -> bool:
        """Returns whether it came in time."""
        began = time.monotonic()
        while self._open:
            left = None if seconds is None else began + seconds - time.monotonic()
            if left is not None and left <= 0:
                return False
            self._step(left)
        return True

    def _step(self, most_seconds: float | None) -> None:
        writing = [self._input] if self._unsent else []
        readable, writable, _ = select.select(list(self._open), writing, [], most_seconds)
        if writable:
            try:
                self._unsent = self._unsent[self._input.write(self._unsent[:_CHUNK_BYTES]) or 0 :]
            except BrokenPipeError:  # The output will say why.
                self._unsent = memoryview(b"")
        for fd in readable:
            stream, piece = self._open[fd], os.read(fd, _CHUNK_BYTES)
            stream.feed(piece)
            if not piece or stream.status is not None:
                del self._open[fd]
