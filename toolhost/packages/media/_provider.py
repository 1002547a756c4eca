"""Sends requests to a model at one of the node's providers."""

from __future__ import annotations

import json
import re
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from splox import service
from splox_constants import RELOAD_ADVICE

OPENAI_APIS = ("openai-chat", "openai-responses")
# A model may send nothing for a long time. The package's `timeout` ends the call instead.
SILENCE = 24 * 3600
_VERSIONS = {"anthropic": "/v1", "gemini": "/v1beta"}
_BUSY = (429, 503, 529)
_ATTEMPTS = 3
_LONGEST_WAIT = 30


class Upload(NamedTuple):
    field: str
    filename: str
    media_type: str
    content: bytes


class Provider:
    def __init__(self, job: str, apis: Collection[str], ability: str) -> None:
        """Reads the settings `<job>_provider` and `<job>_model`. The API must be one of `apis`."""
        settings, self._setting = service.settings(), f"{job}_provider"
        given = settings[self._setting]
        self.api: str = given["api"]
        if self.api not in apis:
            raise service.Refusal(
                f'the API "{self.api}" has no {ability}. The operator can set {self._setting} in '
                f"[packages.media] to a provider whose api is one of: {', '.join(apis)}."
                + RELOAD_ADVICE
            )
        if f"{job}_model" not in settings:
            raise service.Refusal(
                f"[packages.media] has {self._setting}, and needs {job}_model too." + RELOAD_ADVICE
            )
        self.model: str = settings[f"{job}_model"]
        self._base_url: str = given["base_url"]
        self._key: str = given.get("api_key") or ""

    def post_json(self, path: str, body: dict[str, Any]) -> Any:
        return self._post(path, json.dumps(body).encode(), "application/json")

    def post_form(self, path: str, fields: dict[str, Any], uploads: list[Upload]) -> Any:
        """Posts multipart/form-data. A field whose value is an empty string is left out."""
        boundary = secrets.token_hex(16)
        head = f"--{boundary}\r\nContent-Disposition: form-data; name="
        parts = [
            f'{head}"{name}"\r\n\r\n{value}'.encode()
            for name, value in fields.items()
            if value != ""
        ]
        for field, filename, media_type, content in uploads:
            about = f'"{field}"; filename="{filename}"\r\nContent-Type: {media_type}'
            parts.append(f"{head}{about}\r\n\r\n".encode() + content)
        body = b"\r\n".join([*parts, f"--{boundary}--\r\n".encode()])
        return self._post(path, body, f"multipart/form-data; boundary={boundary}")

    def _post(self, path: str, body: bytes, content_type: str) -> Any:
        headers = {"Content-Type": content_type, **self._credentials()}
        for attempt in range(1, _ATTEMPTS + 1):
            answer = service.request("POST", self._url(path), headers, body, SILENCE)
            asked = answer.headers.get("Retry-After", "")
            wait = int(asked) if asked.isdecimal() else 2**attempt
            if answer.status not in _BUSY or wait > _LONGEST_WAIT or attempt == _ATTEMPTS:
                break
            time.sleep(wait)
        if answer.status != 200:
            hint = f" Try again in {asked} s." if asked.isdecimal() and wait else ""
            if answer.status in (404, 405):
                hint = f" It has no {path}, or no model {self.model}."
            raise service.Refusal(
                f"the {self._setting} answered {answer.status}: {_error_message(answer)}{hint}"
            )
        reply = answer.json()
        # OpenRouter sends status 200 before the model runs, so a failure shows only in the body.
        if isinstance(reply, dict) and reply.get("error"):
            raise service.Refusal(f"the {self._setting} failed: {_error_message(answer)}")
        return reply

    @contextmanager
    def reading(self, reply: Any) -> Iterator[None]:
        """Reports an error in reading `reply` inside the block as a malformed provider answer."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, ValueError):
            raise service.Refusal(
                f"the {self._setting}'s answer is not of its API: {json.dumps(reply):.300}"
            ) from None

    def _url(self, path: str) -> str:
        base, mark, query = self._base_url.partition("?")
        base = base.rstrip("/")
        version = "" if re.search(r"[^/]/v\d[^/]*$", base) else _VERSIONS.get(self.api, "")
        return base + version + path + mark + query

    def _credentials(self) -> dict[str, str]:
        if self.api == "anthropic":
            key = {"x-api-key": self._key} if self._key else {}
            return {"anthropic-version": "2023-06-01", **key}
        if self.api == "gemini":
            return {"x-goog-api-key": self._key} if self._key else {}
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}


def _error_message(answer: service.Response) -> str:
    try:
        return f"{json.loads(answer.body)['error']['message']:.1000}"
    except (LookupError, TypeError, ValueError):
        return answer.excerpt()
