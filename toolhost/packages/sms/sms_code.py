"""The tool that waits for a one-time code in a text message."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from itertools import islice
from typing import Annotated, Any

from splox import Range, service

from ._codes import find_code
from ._inbox import received
from ._operations import Operation, load
from ._twilio import own_number

_POLL_SECONDS = 2
_MOST_MESSAGES = 1000


def sms_code(
    operation_id: str,
    wait_seconds: Annotated[float, Range(ge=0, le=600)] = 180,
    next: bool = False,
    sender: str | None = None,
    contains: str = "",
    pattern: str | None = None,
) -> dict[str, Any]:
    r"""Wait for a text message with a one-time code, and return the code. One call is enough.

    It may have arrived already, but never before sms_number. Calling again gives the same code. If
    none comes, the call fails and says what did come.

    Args:
        operation_id: From sms_number.
        wait_seconds: The longest time to wait.
        next: Pass over the code that you last got, and wait for the one after it.
        sender: Only a message from this number, short code or name.
        contains: Only a message with this text, in upper or lower case.
        pattern: A regular expression for an unusual code, as in `word is (\w+)`. The code is its
            first group, or else all of it. By default, a code is 4 to 10 digits, or capitals and
            digits, near a word like "code".

    Returns:
        code: The code. By default, `123-456` and `G-123456` give `123456`.
        text: The whole message. Check that it is the one that you expect.
        id, sender, received: As in sms_list.
    """
    began = time.monotonic()
    find = _finder(pattern) if pattern else find_code
    operation = _unreleased(operation_id)
    if next and operation.current:
        operation.passed.append(operation.current)
        operation.current = None
        operation.save()
    lifetime = _seconds_to_expiry(operation)
    deadline = min(began + wait_seconds, time.monotonic() + lifetime)
    while True:
        fitting = [
            message
            for message in _messages(operation, sender)
            if contains.casefold() in message["text"].casefold()
            and (message["redacted"] or find(message["text"]))
        ]
        if fitting:
            return _take(_unreleased(operation_id), fitting, find)
        if (left := deadline - time.monotonic()) <= 0:
            raise _explain_silence(operation, wait_seconds, expired=lifetime <= wait_seconds)
        time.sleep(min(_POLL_SECONDS, left))
        operation = _unreleased(operation_id)


def _unreleased(operation_id: str) -> Operation:
    operation = load(operation_id)
    if operation.released:
        raise service.Refusal("this operation was released. sms_number starts another.")
    return operation


def _seconds_to_expiry(operation: Operation) -> float:
    _, now = own_number()
    return (service.parse_time("expires_at", operation.expires_at) - now).total_seconds()


def _messages(operation: Operation, sender: str | None) -> list[dict[str, Any]]:
    """Returns the messages that came during the operation and were not skipped, oldest first."""
    start = service.parse_time("started_at", operation.started_at)
    newest = list(islice(received(operation.number, start, sender), _MOST_MESSAGES))
    return [
        message
        for message in reversed(newest)
        if message["received"] < operation.expires_at and message["id"] not in operation.passed
    ]


def _take(
    operation: Operation, messages: list[dict[str, Any]], find: Callable[[str], str | None]
) -> dict[str, Any]:
    """Picks a message and returns its code.

    Several sign-ups share the number, so a message that names the operation's service is preferred.
    """
    name = re.compile(rf"(?<!\w){re.escape(operation.service)}(?!\w)", re.IGNORECASE)

    def rank(message: dict[str, Any]) -> tuple[bool, bool]:
        named = operation.service != "any" and name.search(f"{message['sender']} {message['text']}")
        return message["id"] != operation.current, not named

    message = min(messages, key=rank)
    operation.current = message["id"]
    operation.save()
    if message.pop("redacted"):
        raise service.Refusal(
            f"a code came from {message['sender']}, but Twilio removed it (error 30038), as it "
            "generally does. Asking again will not help. The operator can ask Twilio's support "
            "about an exception."
        )
    return {"code": find(message["text"]), **message}


def _finder(pattern: str) -> Callable[[str], str | None]:
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise service.InvalidArguments(f"pattern is no regular expression: {error}.") from None

    def find(text: str) -> str | None:
        found = compiled.search(text)
        return found[min(compiled.groups, 1)] if found else None

    return find


def _explain_silence(operation: Operation, seconds: float, expired: bool) -> service.Refusal:
    said = f"no new code has come to {operation.number} since {operation.started_at}, "
    if expired:
        said += f"and the operation expired at {operation.expires_at}. sms_number starts another."
    else:
        said += f"after a wait of {seconds:g} s."
    if (latest := next(received(operation.number, None, None), None)) is None:
        return service.Refusal(f"{said} The number has received no message.")
    # Leave out the message's text, which the agent could mistake for the code.
    return service.Refusal(
        f"{said} The last message came at {latest['received']} from {latest['sender']}: "
        "see sms_list."
    )
