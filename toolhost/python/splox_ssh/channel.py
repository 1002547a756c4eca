"""Runs one of the scripts in remote/ on the SSH host.

The account's login shell, which may be of any kind, sees only a fixed command. That command reads
the script from standard input, and a caller's text appears there only as the quoted value of a
variable. The script writes a random mark on both streams when it starts, and again with its status
when it ends. The first mark separates its output from what a login file prints. The second
separates its status from that of ssh, and avoids waiting for a process that the script left
running.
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
    """Passes on the bytes between the two marks of one stream."""

    def __init__(self, mark: bytes, sink: Sink) -> None:
        self._mark, self._sink = mark, sink
        # Bytes not yet passed on. Before the first mark, these are the last bytes that the login
        # printed.
        self.held = b""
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
        if not mark:  # Hold back the last bytes, which may be the start of a mark.
            output = output[: -len(self._mark)]
        elif len(status) >= _STATUS_DIGITS:
            self.status = int(status[:_STATUS_DIGITS])
        self.held = self.held[len(output) :]
        self._sink(output)

    def flush(self) -> None:
        """Passes on the held bytes, if the script ended without writing the second mark."""
        if self.has_begun and self.status is None:
            self._sink(self.held.partition(self._mark)[0])


def assign(variables: dict[str, object]) -> str:
    """Lines of shell that give the variables these values."""
    for name, value in variables.items():
        if "\0" in str(value):
            raise ToolError("invalid_arguments", f'"{name}" cannot hold a NUL.')
    return "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items())


def script(name: str, **variables: object) -> str:
    """Returns the text of remote/NAME.sh, preceded by assignments of the variables."""
    return assign(variables) + (_SCRIPTS / f"{name}.sh").read_text()


def run(
    connection: Connection,
    text: str,
    out: Sink,
    err: Sink,
    data: bytes = b"",
    seconds: float | None = None,
) -> Ending:
    """Runs a script with `data` as its input. Open the connection first.

    The input stays open after the data. Closing it after `seconds` tells the script to stop.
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
    """Returns the end of a script that runs "$@", and kills that command when its input closes."""
    return script(
        "guard",
        call=os.urandom(16).hex(),
        backstop=round(seconds) + _KILL_SECONDS,
        input=base64.b64encode(input).decode(),
    )


def run_or_fail(connection: Connection, text: str, out: Sink, data: bytes = b"") -> None:
    """Runs a script. If it fails, raises ToolError with the script's standard error."""
    connection.open()
    said = bytearray()

    def keep_end(piece: bytes) -> None:
        said[:] = (said + piece)[-_CHUNK_BYTES:]

    if run(connection, text, out, keep_end, data).status != 0:
        raise ToolError(
            "failed", f"on {connection.target}, {said.decode(errors='replace').strip()}"
        )


def ask(connection: Connection, text: str, data: bytes = b"") -> str:
    """Like run_or_fail(), but returns the script's output, which should be short."""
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
        # Send the data only after the script has begun, or `head` might consume some of it.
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
        """Waits for the script to end, and returns whether it did so in time."""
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
