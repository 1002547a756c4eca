"""Twilio's REST API: https://www.twilio.com/docs/usage/requests-to-twilio"""

from __future__ import annotations

import base64
import json
import time
from collections.abc import Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, urlencode

from splox import service
from splox_constants import RELOAD_ADVICE

_PAGE_SIZE = 100
_TRANSIENT_STATUSES = (429, 500, 502, 503, 504)
_BACKOFF_SECONDS = (0.5, 1, 2)
_ADVICE = {
    401: "The operator must check account_sid, auth_token and api_key_sid." + RELOAD_ADVICE,
    404: "The operator must check account_sid and url." + RELOAD_ADVICE,
}


def listing(resource: str, key: str, filters: dict[str, str]) -> Iterator[dict[str, Any]]:
    """The records of one of the account's lists. A page is asked for only when it is reached."""
    uri = _first_page(resource, filters)
    while uri:
        page = _get(uri).json()
        yield from page[key]
        uri = page["next_page_uri"]


def own_number() -> tuple[str, datetime]:
    """Returns the number to use, and the time on Twilio's clock, which dates the messages."""
    wanted = "".join(c for c in service.settings().get("number", "") if c not in " -().")
    answer = _get(_first_page("IncomingPhoneNumbers", {"PhoneNumber": wanted} if wanted else {}))
    page = answer.json()
    numbers = [
        record["phone_number"]
        for record in page["incoming_phone_numbers"]
        # The filter also matches a part of a number.
        if record["capabilities"]["sms"] and wanted in ("", record["phone_number"])
    ]
    if not wanted and (len(numbers) > 1 or page["next_page_uri"]):
        raise service.Refusal(
            "the Twilio account has several numbers. The operator must choose one, as `number` "
            "in [packages.sms]." + RELOAD_ADVICE
        )
    if not numbers:
        raise service.Refusal(
            f"the Twilio account has no number {wanted + ' ' if wanted else ''}that receives SMS. "
            "The operator must rent one, and give it with + and the country's code as `number` "
            "in [packages.sms]." + RELOAD_ADVICE
        )
    return numbers[0], parsedate_to_datetime(str(answer.headers["Date"]))


def _first_page(resource: str, filters: dict[str, str]) -> str:
    account = quote(service.settings()["account_sid"], safe="")
    query = urlencode({**filters, "PageSize": _PAGE_SIZE})
    return f"/2010-04-01/Accounts/{account}/{resource}.json?{query}"


def _get(uri: str) -> service.Response:
    settings = service.settings()
    login = f"{settings.get('api_key_sid', settings['account_sid'])}:{settings['auth_token']}"
    headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
    answer = service.request("GET", settings["url"] + uri, headers)
    for seconds in _BACKOFF_SECONDS:
        if answer.status not in _TRANSIENT_STATUSES:
            break
        time.sleep(seconds)
        answer = service.request("GET", settings["url"] + uri, headers)
    if answer.status != 200:
        raise service.Refusal(f"{_explain(answer)} {_ADVICE.get(answer.status, '')}".strip())
    return answer


def _explain(answer: service.Response) -> str:
    try:
        error = json.loads(answer.body)
        said = f"{error['message'].rstrip('.')} (error {error['code']})."
    except (ValueError, LookupError, TypeError):
        said = answer.excerpt()
    return f"Twilio answered {answer.status}: {said}"
