"""Turns what user code raised into a message for its author."""

from __future__ import annotations

from splox.places import PROJECTION, PYTHON

from .dependencies import stamp
from .process import exit_if_forked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from traceback import TracebackException

_NOT_USER_CODE = (PYTHON + "/", PROJECTION + "/", "<frozen importlib")
_MAX_HEADLINE = 1000
_MAX_TRACEBACK = 16000


class Failure(Exception):
    """An error that becomes the reply to the supervisor's request."""

    def __init__(self, kind: str, message: str) -> None:
        self.kind, self.message = kind, message


def explain(subject: str, error: BaseException) -> str:
    """Describes the error. In a forked child of the tool host, it ends the process instead."""
    exit_if_forked(error)
    return describe(subject, error)


def explain_tool(error: BaseException) -> str:
    """Like explain(), for a tool's error. The text begins as in `ValueError: its message`."""
    return explain("", error)


def describe(subject: str, error: BaseException) -> str:
    """What `subject` raised, then the traceback. The subject is empty for a tool."""
    import linecache
    from traceback import TracebackException

    # Like bytecode, linecache misses an edit that keeps a file's size and time.
    linecache.clearcache()
    report = TracebackException.from_exception(error)
    _keep_user_frames(report)
    if subject:
        lines = report.format_exception_only()
        gist = next((line for line in lines if not line.startswith(" ")), type(error).__name__)
        headline = f"{subject} raised {_shorten(gist.strip(), _MAX_HEADLINE)}"
    else:
        gist = ": ".join(filter(None, (type(error).__name__, str(report))))
        headline = _shorten(gist, _MAX_HEADLINE)
    headline += _advice(error)
    if not report.stack and not isinstance(error, SyntaxError):
        return headline
    return f"{headline}\n{_shorten(''.join(report.format()).rstrip(), _MAX_TRACEBACK)}"


def _advice(error: BaseException) -> str:
    if not isinstance(error, Exception):
        return ". Return a value or raise an ordinary exception instead."
    if isinstance(error, ModuleNotFoundError) and (error.name or "").startswith("tools."):
        return ". `tools` is ~/tools. Import a sibling by its name, as in `from _db import add`."
    if isinstance(error, ImportError) and stamp.failure:
        return f". {stamp.failure[1]}"
    return ""


def _keep_user_frames(first: TracebackException) -> None:
    reports = [first]
    for report in reports:
        report.stack[:] = [f for f in report.stack if not f.filename.startswith(_NOT_USER_CODE)]
        reports += filter(None, (report.__cause__, report.__context__))
        reports += getattr(report, "exceptions", None) or ()


def _shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [{len(text) - 2 * half:,} characters omitted] {text[-half:]}"
