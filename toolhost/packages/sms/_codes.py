"""Tells a one-time code from the other numbers in a message."""

from __future__ import annotations

import re

# The last line of a message for autofill: https://wicg.github.io/sms-one-time-codes/
_BOUND_TO_A_SITE = re.compile(r"^@\S+ #(\w+)", re.MULTILINE)
_CUE = re.compile(
    r"c[oó]d(?:e|igo|ice)|\bk[oó]d|koodi|\b(?:pin|otp|tan|2fa|cod|mã)\b|passwor[dt]|v[eé]rif|confirm"
    r"|\b(?:sign|log)[ -]?(?:in|on|up)\b|şifre|код|пароль|κωδικ|קוד|رمز|کد|कोड|รหัส"
    r"|验证码|驗證碼|コード|認証|인증",
    re.IGNORECASE,
)
_NO_CODE = re.compile(
    r"""https?://\S+ | www\.\S+
    | (?:\+|\(\d{3}\))[\d ()-]{7,}\d | \d+(?:-\d+){2,}          # Phone numbers and dates.
    | \d+(?:[.,:/]\d+)+ | [$€£¥₹]\ ?\d+ | \d+\ ?[$€£¥₹%]        # Times and amounts.
    | (?i:ending(?:\ in|\ with)?|order|call|ref)[ :#]+\d[\d-]* | (?:\*+|[xX]{2,})\d+
    """,
    re.VERBOSE,
)
_CANDIDATE = re.compile(
    r"(?<![A-Za-z\d])(?:\d{3}[ -]\d{3}|\d{4}[ -]\d{4}|(?=[A-Z]*\d)[A-Z\d]{4,10})(?![A-Za-z\d])"
)


def find_code(text: str) -> str | None:
    if bound := _BOUND_TO_A_SITE.search(text):
        return bound[1]
    text = _NO_CODE.sub("_", text).strip("\ufeff \r\n")
    cues = list(_CUE.finditer(text))
    candidates = [found for found in _CANDIDATE.finditer(text) if cues or found[0] == text]

    def rank(found: re.Match[str]) -> tuple[bool, bool, int]:
        gaps = (max(cue.start() - found.end(), found.start() - cue.end()) for cue in cues)
        has_letters = bool(re.search("[A-Z]", found[0]))
        return has_letters, bool(re.fullmatch(r"20\d\d", found[0])), min(gaps, default=0)

    return re.sub("[ -]", "", min(candidates, key=rank)[0]) if candidates else None
