"""The tool that returns the agent's own email address."""

from __future__ import annotations

from typing import Any

from splox import service

from ._addresses import own


def email_address() -> dict[str, Any]:
    """Your own email address: the one to give to a person or a sign-up form.

    Returns:
        address, name: What your mail is sent as. The name may be empty.
        recipients: The only addresses and @domains that you may write to, or null if any will do.
    """
    name, address = own()
    return {"address": address, "name": name, "recipients": service.settings().get("recipients")}
