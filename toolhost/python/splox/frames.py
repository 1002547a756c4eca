"""JSON in length-prefixed frames.

This uses `_json` directly because `json` imports `re` and `enum`, which would double the start-up
time of a tool host and add a third to its memory.
"""

from __future__ import annotations

import _json
import os

from splox_constants import MOST_FRAME_BYTES

from .values import MAX_DIGITS, NotJsonError, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Below the limit of a frame, so that the node can pass a value on in a frame of its own.
MAX_JSON_BYTES = MOST_FRAME_BYTES - (2 << 20)

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_LONG_NUMBER = b"0" * (MAX_DIGITS + 1)


class _Syntax:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _refuse(value: object) -> None:
    raise TypeError


_native: Any = _json
_parse = _native.make_scanner(_Syntax)
_dump = _native.make_encoder(
    None, _refuse, _native.encode_basestring, None, ":", ",", False, False, False
)


def encode(message: object) -> bytes:
    try:
        text = "".join(_dump(message, 0)).encode()
        plain = _LONG_NUMBER not in text.translate(_DIGITS_TO_ZERO)
    except (TypeError, ValueError, RecursionError):
        plain = False
    if not plain:
        text = "".join(_dump(to_json(message), 0)).encode()
    if len(text) > MAX_JSON_BYTES:
        raise NotJsonError(
            f"it is {len(text):,} bytes of JSON, and the limit is {MAX_JSON_BYTES >> 20} MiB. "
            "Write the data to a file and pass its path"
        )
    return len(text).to_bytes(4, "little") + text


def as_text(message: object) -> str:
    """Encodes JSON as a string.

    The node passes that on unparsed, keeping key order and long integers.
    """
    return encode(message)[4:].decode()


def decode(frame: bytes | bytearray) -> Any:
    return _parse(frame[4:].decode("utf-8", "replace").lstrip(), 0)[0]


def send(fd: int, frame: bytes) -> None:
    sent = os.write(fd, frame)
    while sent < len(frame):
        sent += os.write(fd, memoryview(frame)[sent:])


def receive(fd: int) -> Any:
    """Returns the next message, or None if the peer has gone.

    It may read past a frame's end, which is safe because a peer sends one frame and then waits.
    """
    data: bytes | bytearray = os.read(fd, 16384)
    while len(data) < 4 or len(data) - 4 < int.from_bytes(data[:4], "little"):
        more = os.read(fd, 1 << 18)
        if not more:
            return None
        if isinstance(data, bytes):
            data = bytearray(data)
        data += more
    return decode(data)
