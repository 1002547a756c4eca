"""Turns a question into an FTS5 query in which no word is read as an operator."""

from __future__ import annotations

import re
import unicodedata

from splox import service

_LONGEST = 2000
_MOST_TERMS = 32
# These scripts put no spaces between words, so the index cannot split them into words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
)


def parse(query: str) -> tuple[str, list[str]]:
    """Returns the FTS5 query, which may be empty, and the substrings to search for separately."""
    if len(query) > _LONGEST:
        raise service.InvalidArguments(f"a query is at most {_LONGEST} characters.")
    query = unicodedata.normalize("NFC", query)
    found = re.findall(r'"([^"]*)"|([^\s"]+)', _UNSPACED.sub(" ", query).replace("\0", " "))
    terms = [phrase or word for phrase, word in found if any(map(str.isalnum, phrase or word))]
    runs = _UNSPACED.findall(query)
    pairs = [run[at : at + 2] for run in runs for at in range(len(run) - 1)]
    if not terms and not runs:
        raise service.InvalidArguments("the query has no word to look for.")
    match = " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms))[:_MOST_TERMS])
    return match, list(dict.fromkeys(runs + pairs))[:_MOST_TERMS]
