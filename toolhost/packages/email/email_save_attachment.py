"""The tool that saves a message's attachment in the sandbox."""

from __future__ import annotations

from hashlib import sha256
from typing import Annotated, Any

from splox import Range, service

from ._folder import MOST_BYTES, located
from ._mime import Mail


def email_save_attachment(
    id: str, number: Annotated[int, Range(ge=1)] = 1, path: str | None = None
) -> dict[str, Any]:
    """Save an attachment of a message as a file in this sandbox.

    Args:
        id: The message, which may have at most 50 MiB.
        number: The attachment's `number` from email_read.
        path: The file to write or replace. By default it keeps its name, in a directory of its own
            below ~/attachments.

    Returns:
        path: Where the file is.
        name, media_type, bytes: As in email_read.
    """
    with located(id) as (_, message):
        if message.size > MOST_BYTES:
            raise service.Refusal(f"the message is larger than {MOST_BYTES >> 20} MiB.")
    files = Mail(message.source).attachments()
    if number > len(files):
        raise service.InvalidArguments(
            f"there is no attachment {number}: the message has {len(files)}."
        )
    file = files[number - 1]
    copy = service.scratch() / "attachment"
    copy.write_bytes(file.data)
    place = f"~/attachments/{sha256(message.id.encode()).hexdigest()[:8]}-{number}/{file.name}"
    return {
        "path": service.write_file(copy, path or place),
        "name": file.name,
        "media_type": file.media_type,
        "bytes": len(file.data),
    }
