"""What the code of a node's package imports. See docs/guides/write-packages.md."""

from .call import InvalidArguments, Refusal, scratch, settings
from .files import obtain, read_file, write_file
from .programs import ProgramFailed, run
from .times import format_time, parse_time
from .web import BadStatus, Download, Response, connect, download, request

__all__ = [
    "BadStatus",
    "Download",
    "InvalidArguments",
    "ProgramFailed",
    "Refusal",
    "Response",
    "connect",
    "download",
    "format_time",
    "obtain",
    "parse_time",
    "read_file",
    "request",
    "run",
    "scratch",
    "settings",
    "write_file",
]
