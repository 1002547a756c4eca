"""The interpreter behind compute_python. guest/sessions/dialects.h says how it is driven."""

from __future__ import annotations

import ast
import base64
import contextlib
import io
import itertools
import json
import linecache
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

from splox_constants import INTERRUPT_SIGNAL, KEPT_OUTPUT_BYTES

MOST_IMAGES = 8
MOST_IMAGE_BYTES = 12 << 20  # The limit is for all the images of one call.
COROUTINE = 0x80  # inspect.CO_COROUTINE, without that slow import.


class Context:
    def __init__(self) -> None:
        # A real __main__, so that what the code defines can be pickled.
        self.main = sys.modules["__main__"] = ModuleType("__main__")
        self.numbers = itertools.count(1)
        self.loop: Any = None
        self.running = False
        self.pid = os.getpid()

    def interrupt(self, *_: object) -> None:
        """Interrupts only running code, so that a late time-out does not end the interpreter."""
        if self.running:
            raise KeyboardInterrupt

    def run(self, source: str) -> dict[str, Any]:
        report: dict[str, Any] = {}
        signal.signal(INTERRUPT_SIGNAL, self.interrupt)
        try:
            self.running = True
            value = self.evaluate(source)
            report["value"] = None if value is None else shorten(repr(value))
            report["images"] = encode(pictures(value))
            self.running = False
        except BaseException as error:
            self.running = False
            report["error"] = shorten(describe(error))
        if os.getpid() != self.pid:
            os._exit(0)  # The code forked, and this is the child.
        return report

    def evaluate(self, source: str) -> object:
        name = f"<call {next(self.numbers)}>"
        linecache.cache[name] = (len(source), None, source.splitlines(True), name)
        tree = compile(source, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        statements = compile(tree, name, "exec", flags, dont_inherit=True)
        final = last and compile(ast.Expression(last.value), name, "eval", flags, dont_inherit=True)
        self.execute(statements)
        return self.execute(final) if final else None

    def execute(self, code: CodeType) -> object:
        value = eval(code, vars(self.main))
        if not code.co_flags & COROUTINE:
            return value
        import asyncio

        self.loop = self.loop or asyncio.new_event_loop()
        task = self.loop.create_task(value)
        try:
            return self.loop.run_until_complete(task)
        finally:
            task.cancel()  # An interrupted task would otherwise continue during a later call.


def describe(error: BaseException) -> str:
    """The traceback, from the first frame of the caller's code."""
    shown = traceback.TracebackException.from_exception(error)
    frames = itertools.dropwhile(lambda frame: not frame.filename.startswith("<call"), shown.stack)
    shown.stack[:] = [frame for frame in frames if frame.filename != __file__]
    return "".join(shown.format())


def shorten(text: str) -> str:
    text = text.encode(errors="replace").decode()
    if len(text) <= KEPT_OUTPUT_BYTES:
        return text
    half, cut = KEPT_OUTPUT_BYTES // 2, len(text) - KEPT_OUTPUT_BYTES
    return f"{text[:half]}\n[... {cut} characters omitted; print a slice ...]\n{text[-half:]}"


def pictures(value: object) -> Iterator[tuple[str, bytes]]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    for number in pyplot.get_fignums() if pyplot else ():
        assert pyplot
        picture = io.BytesIO()
        try:
            pyplot.figure(number).savefig(picture, format="png", bbox_inches="tight")
        finally:
            pyplot.close(number)
        yield "image/png", picture.getvalue()
    for kind in ("png", "jpeg"):
        show = getattr(type(value), f"_repr_{kind}_", None)
        if isinstance(data := show and show(value), bytes):
            yield f"image/{kind}", data
            return


def encode(found: Iterator[tuple[str, bytes]]) -> list[dict[str, str]]:
    images: list[dict[str, str]] = []
    room = MOST_IMAGE_BYTES
    for media_type, data in found:
        if len(images) == MOST_IMAGES or len(data) > room:
            print("[an image was left out: a call returns 8, of 12 MiB in all]", file=sys.stderr)
            continue
        room -= len(data)
        images.append({"media_type": media_type, "data": base64.b64encode(data).decode()})
    return images


def redirect(descriptor: int, path: str, flags: int = os.O_WRONLY) -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # The code may have closed or replaced it.
            stream.flush()
    opened = os.open(path, flags)
    if opened != descriptor:
        os.dup2(opened, descriptor)
        os.close(opened)
    os.set_inheritable(descriptor, True)


def serve() -> None:
    instructions = os.fdopen(os.dup(0))
    redirect(0, os.devnull, os.O_RDONLY)
    sys.path[0], sys.argv = "", [""]
    os.environ.setdefault("MPLBACKEND", "Agg")
    context = Context()
    for instruction in instructions:
        directory, os.environ["SPLOX_RUN_TOKEN"] = instruction.split()
        with open(f"{directory}/input", encoding="utf-8-sig") as file:
            source = file.read()
        redirect(1, f"{directory}/out")
        redirect(2, f"{directory}/err")
        report = context.run(source)
        redirect(1, os.devnull)
        redirect(2, os.devnull)
        with open(f"{directory}/report", "w", encoding="ascii") as file:
            file.write(json.dumps(report) + "\n")


if __name__ == "__main__":
    # Keeps this module alive after Context replaces __main__.
    this_module = sys.modules["__main__"]
    serve()
