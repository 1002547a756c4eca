"""A session with the IMAP server, and the names of its folders."""

from __future__ import annotations

import imaplib
import re
import socket
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from splox import service

from ._servers import Server, reply_text, tls

# A search result comes as one line, and imaplib's default limit fits only about 140,000 messages.
imaplib._MAXLINE = 64 << 20  # type: ignore[attr-defined]

_LISTED = re.compile(rb'\((?P<flags>[^)]*)\) (?:"\\?."|NIL) (?P<name>.+)', re.IGNORECASE)
_ROLES = ("all", "archive", "drafts", "flagged", "junk", "sent", "trash")  # RFC 6154


class Session(imaplib.IMAP4):
    def __init__(self, server: Server) -> None:
        self.server = server
        super().__init__(server.host, server.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self.server.connect()

    def checked(self, what: str, reply: tuple[str, list[Any]]) -> list[Any]:
        status, lines = reply
        if status != "OK":
            raise service.Refusal(f"{self.server} refused {what}: {reply_text(lines[-1])}.")
        return [line for line in lines if line]

    def folders(self) -> list[dict[str, Any]]:
        found = []
        for line in self.checked("to list the folders", self.list()):
            head, literal = line if isinstance(line, tuple) else (line, None)
            if not (listed := _LISTED.fullmatch(head)):
                continue
            flags = listed["flags"].decode().lower().replace("\\", "").split()
            name = literal or re.sub(rb'\\(.)|"', rb"\1", listed["name"])
            if "noselect" not in flags:
                role = next((flag for flag in flags if flag in _ROLES), None)
                found.append({"name": _from_utf7(name.decode(errors="replace")), "role": role})
        return sorted(found, key=lambda folder: (folder["name"] != "INBOX", folder["name"]))

    def keep(self, folder: str, message: bytes) -> None:
        reply: Any = self.append(folder_argument(folder), r"\Seen", "", message)
        self.checked(f"a copy for {folder!r}", reply)


@contextmanager
def logged_in() -> Iterator[Session]:
    server = Server("imap")
    with server.explaining_failures():
        session = Session(server)
        try:
            _secure(session, server)
            _log_in(session, server)
            yield session
            with suppress(OSError, session.error):
                session.logout()
        finally:
            with suppress(OSError):
                session.shutdown()


def folder_argument(name: str) -> str:
    """Quotes a folder's name in the modified UTF-7 of RFC 3501, section 5.1.3.

    That encoding leaves no control character in the command.
    """

    def shifted(run: re.Match[str]) -> str:
        return "&" + b64encode(run[0].encode("utf-16-be"), b"+,").decode().rstrip("=") + "-"

    return _quoted(re.sub(r"[^ -~]+", shifted, name.replace("&", "&-")))


def _from_utf7(name: str) -> str:
    def unshifted(run: re.Match[str]) -> str:
        return f"+{run[1]}-".replace(",", "/").encode().decode("utf-7", "replace")

    return re.sub(r"&([\w+,]*)-", lambda run: unshifted(run) if run[1] else "&", name)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _secure(session: Session, server: Server) -> None:
    if server.security == "starttls":
        if "STARTTLS" not in session.capabilities:
            raise server.lacks_starttls()
        session.starttls(tls())


def _log_in(session: Session, server: Server) -> None:
    both = server.username + server.password
    try:
        if both.isascii() and both.isprintable():
            session.login(_quoted(server.username), server.password)
        else:
            session.authenticate("PLAIN", lambda _: server.plain_credentials())
    except session.abort:
        raise
    except session.error as error:
        raise server.refused_login(reply_text(error.args[0])) from None
