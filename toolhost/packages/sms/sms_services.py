"""The tool that describes the node's phone number as an offer for a service."""

from __future__ import annotations

from typing import Any

from ._offer import checked_service, country_of, remark
from ._twilio import own_number


def sms_services(service: str | None = None, country: str | int | None = None) -> dict[str, Any]:
    """See which number sms_number can give. This node has one, which is free and for any service.

    Args:
        service: The site that will send the code, as in `telegram`.
        country: The calling code that you would like, as in `44`.

    Returns:
        offers: One, with `service`, `name`, `country` (the number's calling code), `country_name`
            (null), `numbers_available` and `price`.
        message: Only if the number is of another country.
    """
    name = checked_service(service)
    number, _ = own_number()
    offer = {
        "service": name,
        "name": name.title(),
        "country": country_of(number),
        "country_name": None,
        "numbers_available": 1,
        "price": 0,
    }
    return {"offers": [offer], **remark(number, country)}
