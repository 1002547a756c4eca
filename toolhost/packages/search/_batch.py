"""Fetches several URLs in parallel, so that one slow or failing URL does not affect the rest."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any

from splox import ToolError, service

_MOST_URLS = 32


def failure(url: str, error: str) -> dict[str, Any]:
    return {"url": url, "kind": "page", "error": error}


def run_batch(urls: list[str], work: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    if len(urls) > _MOST_URLS:
        raise service.InvalidArguments(
            f"`url` is a list of {len(urls)} addresses, and the most is {_MOST_URLS}."
        )
    seconds = service.settings()["batch_seconds"]
    pool = ThreadPoolExecutor(_MOST_URLS)
    call = copy_context()  # It tells service.scratch() which call a thread belongs to.
    futures = [pool.submit(lambda each: call.copy().run(work, each), url) for url in urls]
    # Do not wait for a late thread. At the latest, it ends with the service's sandbox.
    pool.shutdown(wait=False)
    wait(futures, seconds)
    results = [_outcome(url, future, seconds) for url, future in zip(urls, futures)]
    failed = sum("error" in result for result in results)
    return {
        "requested": len(urls),
        "succeeded": len(urls) - failed,
        "failed": failed,
        "results": results,
    }


def _outcome(url: str, future: Future[dict[str, Any]], seconds: float) -> dict[str, Any]:
    if not future.done():
        return failure(url, f"it was not read within the {seconds:g} s that a list may take.")
    if (error := future.exception()) is None:
        return future.result()
    return failure(url, error.message if isinstance(error, ToolError) else f"{error!r:.300}")
