"""The tool that gives out the node's phone number and starts an operation."""

from __future__ import annotations

import os
import time
from datetime import timedelta
from typing import Any

from splox.service import format_time

from ._offer import checked_service, country_of, remark
from ._operations import Operation
from ._twilio import own_number

_LIFETIME = timedelta(minutes=15)


def sms_number(service: str | None = None, country: str | int | None = None) -> dict[str, Any]:
    """Get a phone number for one code. Call it just before you have the code sent there.

    Args:
        service: The site that will send the code, as in `telegram`. Messages that name it go first.
        country: The calling code that you would like, as in `44`. The node has only one number.

    Returns:
        number: With + and the country's code, as in `+15005550006`.
        operation_id: For sms_code and sms_release.
        now, expires_at: Only messages that come in these 15 minutes count.
        service, country: What it is for, and the number's calling code.
        message: Only if the number is of another country.
    """
    name = checked_service(service)
    number, now = own_number()
    # Messages are dated in whole seconds. Starting at the next second separates new messages from
    # old ones.
    time.sleep(1)
    start = now + timedelta(seconds=1)
    operation = Operation(
        os.urandom(8).hex(), name, number, format_time(start), format_time(start + _LIFETIME)
    )
    operation.save()
    return {
        "number": number,
        "operation_id": operation.id,
        "now": operation.started_at,
        "expires_at": operation.expires_at,
        "service": name,
        "country": country_of(number),
        **remark(number, country),
    }
