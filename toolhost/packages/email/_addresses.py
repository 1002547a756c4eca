"""Parses recipients' addresses, strictly enough that every server reads them the same way."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from splox import service
from splox_constants import RELOAD_ADVICE

_MOST_CHARACTERS = 800
_MOST_ADDRESS_BYTES = 254  # RFC 5321, section 4.5.3.1.3
_NAMED = re.compile(r'(?:"(?P<quoted>(?:[^"\\]|\\.)*)" *|(?P<bare>[^<>]*))<(?P<address>[^<>]*)>')
_ATOM = r'[^\s"(),.:;<>@\[\\\]]+'
_ADDRESS = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@({_ATOM}(?:\.{_ATOM})*)")
_FORMS = "Write ada@example.com or Ada <ada@example.com>, and several as a list."


class Mailbox(NamedTuple):
    name: str
    address: str


def parsed(text: str) -> Mailbox:
    try:
        if len(text) > _MOST_CHARACTERS:
            raise ValueError(f"it has more than {_MOST_CHARACTERS} characters")
        if re.search("[\0-\x1f\x7f\x85\u2028\u2029]", text):
            raise ValueError("it has a line break or a control character")
        if not (named := _NAMED.fullmatch(text.strip())):
            return Mailbox("", _address(text.strip()))
        if re.search("@.*[,;]", named["bare"] or ""):
            raise ValueError("it has several")
        name = named["bare"] or re.sub(r"\\(.)", r"\1", named["quoted"] or "")
        return Mailbox(name.strip(), _address(named["address"]))
    except ValueError as error:
        raise service.InvalidArguments(
            f"{text!r:.200} is not an email address: {error}. {_FORMS}"
        ) from None


def own() -> Mailbox:
    settings = service.settings()
    try:
        return Mailbox(settings.get("name", ""), _address(settings["address"]))
    except ValueError as error:
        raise service.Refusal(
            f"`address` in [packages.email] is wrong: {error}." + RELOAD_ADVICE
        ) from None


def shown(name: str, address: str) -> str:
    """Formats a name and an address so that `parsed` can read them back."""
    if re.search(r'["(),:;<>@\[\\\]]', name):
        name = '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'
    return f"{name} <{address}>" if name else address


def check_allowed(addresses: list[str]) -> None:
    rules = service.settings().get("recipients")
    if rules is None:
        return
    allowed = {_rule(rule) for rule in rules}
    for address in addresses:
        local, _, domain = address.lower().partition("@")
        # Some servers pass a%b@c and b!a@c on to the host b.
        by_domain = f"@{domain}" in allowed and not re.search("[%!]", local)
        if not by_domain and address.lower() not in allowed:
            raise service.Refusal(
                f"nothing was sent, since mail may not go to {address}. `recipients` in "
                f"[packages.email] allows {', '.join(rules) or 'nobody'}."
            )


def _rule(rule: str) -> str:
    try:
        return ("@" + _domain(rule[1:]) if rule.startswith("@") else _address(rule)).lower()
    except ValueError:
        raise service.Refusal(
            f"`recipients` in [packages.email] has {rule!r}, which is no address and no @domain."
            + RELOAD_ADVICE
        ) from None


def _address(text: str) -> str:
    parts = _ADDRESS.fullmatch(text)
    if not parts or not text.isprintable() or "=?" in text:
        raise ValueError("it is not of the form NAME@DOMAIN")
    if text.startswith("*@"):
        raise ValueError("it is a pattern")
    address = f"{parts[1]}@{_domain(parts[2])}"
    if len(address.encode()) > _MOST_ADDRESS_BYTES:
        raise ValueError(f"it has more than {_MOST_ADDRESS_BYTES} bytes")
    return address


def _domain(text: str) -> str:
    name = unicodedata.normalize("NFC", text.lower())
    encoded = name if name.isascii() else name.encode("idna").decode()
    if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*", encoded):
        raise ValueError("its domain is not a host name")
    # Python implements IDNA 2003, which turns faß.example into fass.example, a different domain.
    if encoded != name and encoded.encode().decode("idna") != name:
        raise ValueError("its domain must be written in the form that starts with xn--")
    return encoded
