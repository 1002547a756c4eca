"""Reads public repositories, issues and files of GitHub, without an account."""

from __future__ import annotations

import base64
import json
import re
from typing import Any
from urllib.parse import unquote

from splox import service

from ._content import Content, short_line
from ._document import Document, read

_START = r"https?://(?:www\.)?github\.com/([\w-]+/[\w.-]+?)"
_END = r"/?(?:[?#].*)?"
REPOSITORY = re.compile(rf"{_START}(?:\.git)?{_END}", re.IGNORECASE)
ISSUE = re.compile(rf"{_START}/issues/(\d+){_END}", re.IGNORECASE)
FILE = re.compile(rf"{_START}/blob/([^?#]+?){_END}", re.IGNORECASE)
_COMMENTS_A_PAGE = 100
_MOST_PAGES = 5  # Each page uses one of the 60 requests an hour that GitHub allows an IP address.


def read_repository(address: re.Match[str]) -> Document:
    found = _ask(address[1])
    title, about = found["full_name"], found["description"] or ""
    facts = {
        "Stars": found["stargazers_count"],
        "Forks": found["forks_count"],
        "Open issues and pull requests": found["open_issues_count"],
        "Language": found["language"],
        "License": (found["license"] or {}).get("name"),
        "Topics": ", ".join(found.get("topics", [])),
        "Home page": found["homepage"],
        "Default branch": found["default_branch"],
        "Last push": found["pushed_at"],
        "Archived": "yes" if found["archived"] else None,
    }
    parts = [f"# {title}", about, _listed(facts), _readme(address[1])]
    return _document(address, "github_repo", parts, title, about, about)


def _readme(repository: str) -> str:
    try:
        content = _ask(f"{repository}/readme")["content"]
    except service.BadStatus as refusal:
        if refusal.status != 404:
            raise
        return ""
    return base64.b64decode(content).decode("utf-8-sig", "replace")


def read_issue(address: re.Match[str]) -> Document | None:
    """Reads an issue. Returns None for a pull request, whose reviews this API leaves out."""
    path = f"{address[1]}/issues/{address[2]}"
    issue = _ask(path)
    if "pull_request" in issue:
        return None
    labels = ", ".join(label["name"] for label in issue["labels"])
    facts = {"Opened by": _byline(issue), "State": issue["state"], "Labels": labels}
    title, text = issue["title"], issue["body"] or ""
    parts = [f"# {title}", _listed(facts), text]
    pages = -(-issue["comments"] // _COMMENTS_A_PAGE)
    for page in range(1, min(pages, _MOST_PAGES) + 1):
        for comment in _ask(f"{path}/comments?per_page={_COMMENTS_A_PAGE}&page={page}"):
            parts += [f"## {_byline(comment)}", comment["body"] or ""]
    if pages > _MOST_PAGES:
        parts.append(f"The next of its {issue['comments']} comments are at {_url(path)}")
        parts[-1] += f"/comments?per_page={_COMMENTS_A_PAGE}&page={_MOST_PAGES + 1}"
    about = f"{address[1]}#{address[2]}, {issue['state']}"
    return _document(address, "github_issue", parts, title, about, text)


def read_file(address: re.Match[str]) -> Document:
    got = read(f"https://raw.githubusercontent.com/{address[1]}/{address[2]}")
    content = got.content
    if content.kind == "page":
        title = short_line(unquote(f"{address[1]}/{address[2]}"))
        content = content._replace(kind="github_file", title=title)
    return Document(address[0], got.content_type, content)


def _url(path: str) -> str:
    return f"https://api.github.com/repos/{path}"


def _ask(path: str) -> Any:
    return json.loads(read(_url(path)).content.text)


def _byline(post: dict[str, Any]) -> str:
    return f"{(post['user'] or {}).get('login', 'ghost')}, {post['created_at']}"


def _listed(facts: dict[str, Any]) -> str:
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact not in (None, ""))


def _document(address: re.Match[str], kind: str, parts: list[str], *fields: str) -> Document:
    text = "\n\n".join(part.strip("\r\n") for part in parts if part).replace("\r\n", "\n")
    return Document(address[0], "application/json", Content(kind, text, *map(short_line, fields)))
