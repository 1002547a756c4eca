"""Finds, fetches and marks the messages of one IMAP folder."""

from __future__ import annotations

import imaplib
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from typing import Any

from splox import service

from ._imap import Session, folder_argument, logged_in
from ._servers import reply_text

MOST_BYTES = 50 << 20
START_BYTES = 1 << 20
_MOST_CHARACTERS = 1000
_BATCH = 200
# Servers refuse dates outside the range of their clocks, so searches stay within these.
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=timezone.utc) for year in (1971, 2100))
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_HEADERS = "HEADER.FIELDS (FROM TO CC REPLY-TO SUBJECT MESSAGE-ID IN-REPLY-TO REFERENCES)"
_ID = re.compile(r"(.+):([0-9]{1,10}):([1-9][0-9]{0,9})", re.DOTALL)
_claiming = threading.Lock()


@dataclass(frozen=True)
class Stored:
    uid: int
    id: str
    received: datetime
    unread: bool
    size: int
    source: bytes  # Only the part of the message that was fetched.


class Folder:
    def __init__(self, session: Session, name: str) -> None:
        if not 0 < len(name) <= _MOST_CHARACTERS or re.search("[\0-\x1f]", name):
            raise service.InvalidArguments(
                f"a folder's name has 1 to {_MOST_CHARACTERS} characters, and no control character."
            )
        self._session = session
        self._name = "INBOX" if name.upper() == "INBOX" else name
        offered = b" ".join(session.checked("CAPABILITY", session.capability())).upper().split()
        option = " (CONDSTORE)" if b"CONDSTORE" in offered else ""
        status, lines = session.select(folder_argument(name) + option)
        if status != "OK":
            names = ", ".join(repr(folder["name"]) for folder in session.folders()[:50])
            raise service.InvalidArguments(
                f"the folder {name!r} cannot be opened: {reply_text(lines[-1])}. There are {names}."
            )
        self._validity = int(session.response("UIDVALIDITY")[1][-1])
        self._has_versions = session.response("HIGHESTMODSEQ")[1] != [None]

    def id_of(self, uid: int) -> str:
        return f"{self._name}:{self._validity}:{uid}"

    def uid_of(self, id: str) -> int:
        name, validity, uid = _split(id)
        if name != self._name:
            raise service.InvalidArguments(f"{id!r} is not of the folder {self._name!r}.")
        if validity != self._validity:
            raise service.InvalidArguments(
                f"{id!r} is out of date, since the server has renumbered the folder. "
                "Find the message again with email_inbox."
            )
        return uid

    def search(self, keys: Sequence[str], texts: Mapping[str, str | None]) -> list[int]:
        """The UIDs, oldest first, that match all `keys`, and have each text in its field."""
        # Only an IMAP literal can hold arbitrary text, and imaplib sends one literal per command.
        # So each text needs a search of its own.
        found = [self._search([*keys, key], text) for key, text in texts.items() if text]
        return sorted(set.intersection(*found) if found else self._search(keys, ""))

    def received_since(self, moment: datetime) -> set[int]:
        """The UIDs of the messages that came at that moment or later."""
        # SINCE compares only dates, in a time zone of the server's choice. So each message from the
        # days around that moment is checked by its exact time.
        day = min(max(moment, _EARLIEST), _LATEST).date()
        earlier, later = (day_argument(day + timedelta(days)) for days in (-1, 2))
        near = self.search(["SINCE", earlier, "BEFORE", later], {})
        recent = {message.uid for message in self.headers(near) if message.received >= moment}
        return recent.union(self.search(["SINCE", later], {}))

    def refresh(self) -> None:
        self._session.checked("to look for new mail", self._session.noop())

    def headers(self, uids: Sequence[int]) -> list[Stored]:
        """Fetches the messages' headers, oldest first. Deleted messages are left out."""
        batches = (uids[at : at + _BATCH] for at in range(0, len(uids), _BATCH))
        return [
            found for batch in batches for found in self._fetch(batch, f"BODY.PEEK[{_HEADERS}]")
        ]

    def beginnings(self, uids: Sequence[int]) -> list[Stored]:
        """Fetches the first START_BYTES of each message, oldest first."""
        return self._fetch(uids, f"BODY.PEEK[]<0.{START_BYTES}>") if uids else []

    def message(self, uid: int, content: bool = True) -> Stored | None:
        """Fetches one message, or only its start if it is larger than MOST_BYTES."""
        found = self.headers([uid])
        if found and content:
            part = f"<0.{START_BYTES}>" if found[0].size > MOST_BYTES else ""
            found = self._fetch([uid], f"BODY.PEEK[]{part}")
        return found[0] if found else None

    def mark_read(self, uid: int) -> None:
        self._uid("STORE", str(uid), "+FLAGS.SILENT", r"(\Seen)")

    def claim(self, uid: int) -> bool:
        """Marks a message as read, and returns False if another caller did so first.

        A lock prevents a race within one run, and RFC 7162's UNCHANGEDSINCE prevents one between
        runs.
        """
        items = "(FLAGS MODSEQ)" if self._has_versions else "(FLAGS)"
        with _claiming:
            self.refresh()
            lines = [line for line, _ in self._fetched(str(uid), items) if _uid_in(line) == uid]
            if not lines or not _is_unread(lines[-1]):
                return False
            version = re.search(rb"MODSEQ \((\d+)\)", lines[-1])
            condition = [f"(UNCHANGEDSINCE {int(version[1])})"] if version else []
            self._uid("STORE", str(uid), *condition, "+FLAGS.SILENT", r"(\Seen)")
            return self._session.response("MODIFIED")[1] == [None]

    def _search(self, keys: Sequence[str], text: str) -> set[int]:
        if len(text) > _MOST_CHARACTERS or "\0" in text:
            raise service.InvalidArguments(
                f"a text to search for has at most {_MOST_CHARACTERS} characters, and no NUL."
            )
        # Exchange refuses CHARSET UTF-8 even for ASCII text, so it is sent only when needed.
        charset = [] if text.isascii() else ["CHARSET", "UTF-8"]
        self._session.literal = text.encode() or None  # type: ignore[assignment]
        lines = self._uid("SEARCH", *charset, "UNDELETED", *keys)
        return {int(uid) for line in lines for uid in line.partition(b"(")[0].split()}

    def _fetch(self, uids: Sequence[int], part: str) -> list[Stored]:
        items = f"(FLAGS INTERNALDATE RFC822.SIZE {part})"
        found = []
        for line, source in self._fetched(",".join(map(str, uids)), items):
            # Skip the unsolicited lines in which the server reports flags that others changed.
            if facts := re.search(rb'(?=.*INTERNALDATE " ?(.*?)")(?=.*RFC822\.SIZE (\d+))', line):
                uid = _uid_in(line)
                received = datetime.strptime(facts[1].decode(), "%d-%b-%Y %H:%M:%S %z")
                unread, size = _is_unread(line), int(facts[2])
                found.append(Stored(uid, self.id_of(uid), received, unread, size, source))
        return sorted(found, key=lambda message: message.uid)

    def _fetched(self, uids: str, items: str) -> Iterator[tuple[bytes, bytes]]:
        """Yields each FETCH response as its text and its literal.

        Items may come both before and after the literal, so those two parts of the text are joined.
        """
        lines = iter(self._uid("FETCH", uids, items))
        for line in lines:
            yield (line[0] + next(lines), line[1]) if isinstance(line, tuple) else (line, b"")

    def _uid(self, command: str, *arguments: str) -> list[Any]:
        return self._session.checked(f"the {command}", self._session.uid(command, *arguments))


@contextmanager
def opened(name: str) -> Iterator[Folder]:
    with logged_in() as session:
        yield Folder(session, name)


@contextmanager
def located(id: str, content: bool = True) -> Iterator[tuple[Folder, Stored]]:
    with opened(_split(id)[0]) as folder:
        if not (message := folder.message(folder.uid_of(id), content)):
            raise service.InvalidArguments(f"there is no message {id!r}: it was moved or deleted.")
        yield folder, message


def day_argument(day: date) -> str:
    return f"{day.day}-{_MONTHS[day.month - 1]}-{day.year:04}"


def _split(id: str) -> tuple[str, int, int]:
    parts = _ID.fullmatch(id)
    if not parts or int(parts[3]) >= 1 << 32:
        raise service.InvalidArguments(
            f"{id!r:.200} is not a message's `id`, as email_inbox and email_wait give it."
        )
    return parts[1], int(parts[2]), int(parts[3])


def _uid_in(line: bytes) -> int:
    found = re.search(rb"\bUID (\d+)", line)
    return int(found[1]) if found else 0


def _is_unread(line: bytes) -> bool:
    return rb"\Seen" not in imaplib.ParseFlags(line)
