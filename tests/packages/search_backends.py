"""Debian's searx with engines on loopback, and mocks of SearXNG and of Brave."""

import contextlib
import html
import socket
import subprocess

import yaml
from host import reserve_port
from node import eventually
from packages.answering_server import AnsweringServer

BRAVE_KEY = "BSA-test-key-0123456789"
SETTINGS = """
general: {debug: false, instance_name: test}
search: {safe_search: 0, autocomplete: "", default_lang: "", ban_time_on_fail: 0,
  max_ban_time_on_fail: 0}
server: {bind_address: 127.0.0.1, secret_key: test, base_url: false, http_protocol_version: "1.0"}
ui: {static_path: /usr/share/python3-searx/static, default_theme: oscar, default_locale: "",
  templates_path: /usr/share/python3-searx/templates}
outgoing: {request_timeout: 30.0}
locales: {en: English}
doi_resolvers: {doi.test: "https://doi.test/"}
default_doi_resolver: doi.test
"""


def hit(number):
    return {"url": f"https://site.test/{number}", "title": f"T{number}", "content": f"S{number}"}


class Engine(AnsweringServer):
    """What searx asks: ten hits a page. The path names one of its engines."""

    def reset(self):
        super().reset()
        self.hits = [hit(number) for number in range(25)]

    def answer(self, path, query, headers):
        if query["q"] == "break":
            return 200, {}, b"not JSON"
        start = (int(query["page"]) - 1) * 10
        hits = self.hits[start : start + 10]
        if path != "/dated":
            return 200, {}, {"hits": hits, "related": f"{query['q']} too"}
        links = "".join(f'<p><a href="{h["url"]}">{html.escape(h["title"])}</a>' for h in hits)
        return 200, {}, f"<html>{links}".encode()


def engines(url):
    """One for the web, one for each vertical, and one for news that can tell their age."""
    common = {"enable_http": True, "paging": True, "timeout": 30.0}
    plain = {
        "engine": "json_engine",
        "results_query": "hits",
        "suggestion_query": "related",
        **{f"{field}_query": field for field in ("url", "title", "content")},
    }
    dated = {
        "engine": "xpath",
        "search_url": url + "/dated?q={query}&page={pageno}{time_range}",
        "time_range_support": True,
        "results_xpath": "//p",
        **{"url_xpath": "a/@href", "title_xpath": "a", "content_xpath": "a"},
    }
    made = [{**common, **dated, "name": "dated", "shortcut": "da", "categories": "news"}]
    for category in "general", "images", "videos", "repos", "science":
        name, path = ("local", "") if category == "general" else (category, category)
        own = {"search_url": f"{url}/{path}?q={{query}}&page={{pageno}}", "categories": category}
        made.append({**common, **plain, **own, "name": name, "shortcut": name})
    return made


@contextlib.contextmanager
def searx(folder, engine):
    port = reserve_port()
    # Debian's example is in /usr/share/doc, which some hosts leave empty.
    settings = yaml.safe_load(SETTINGS)
    settings["server"]["port"], settings["engines"] = port, engines(engine.url)
    (folder / "settings.yml").write_text(yaml.safe_dump(settings))
    env = {"SEARX_SETTINGS_PATH": str(folder / "settings.yml")}
    with open(folder / "log", "wb") as log:
        process = subprocess.Popen(["/usr/bin/searx-run"], env=env, stdout=log, stderr=log)

    def listens():
        assert process.poll() is None, (folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listens, 60)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


class Searxng(AnsweringServer):
    """For what Debian's searx cannot be made to do. It gives `script`, a reply for each page."""

    def answer(self, path, query, headers):
        assert (path, query["format"]) == ("/searxng/search", "json")
        if query["q"] == "random string":
            return 200, {}, {"results": [], "answers": [{"answer": "x7Qp"}]}
        return self.script[int(query["pageno"]) - 1]


class Brave(AnsweringServer):
    """`limited` holds the X-RateLimit headers of each 429 that comes before the next results."""

    def reset(self):
        super().reset()
        self.key, self.limited, self.about = BRAVE_KEY, [], {}
        self.hits = [
            {"url": f"https://site.test/{n}", "title": f"T{n}", "description": f"S{n}"}
            for n in range(45)
        ]

    def answer(self, path, query, headers):
        vertical = path.removeprefix("/res/v1/").removesuffix("/search")
        most = {"web": 20, "news": 50, "videos": 50, "images": 200}[vertical]
        assert headers["Accept"] == "application/json"
        if headers["X-Subscription-Token"] != self.key:
            detail = "The provided subscription token is invalid."
            return self.error(422, "SUBSCRIPTION_TOKEN_INVALID", detail)
        if self.limited:
            limits = zip(("Limit", "Remaining", "Reset"), self.limited.pop(0))
            headers = {f"X-RateLimit-{name}": value for name, value in limits}
            return self.error(429, "RATE_LIMITED", "Request rate limit exceeded for plan.", headers)
        text, count, offset, age = query.pop("q"), int(query.pop("count")), 0, "pd"
        if vertical != "images":
            offset, age = int(query.pop("offset", 0)), query.pop("freshness", age)
        fits = 0 < len(text) <= 400 and len(text.split()) <= 50 and age in ("pd", "pw", "pm", "py")
        if query or not (fits and 1 <= count <= most and 0 <= offset <= 9):
            return self.error(422, "VALIDATION", "Unable to validate request parameter(s)")
        rest = self.hits[offset * count :]
        if vertical != "web":
            return 200, {}, {"type": vertical, "query": {"original": text}, "results": rest[:count]}
        about = {"original": text, "more_results_available": len(rest) > count, **self.about}
        web = {"web": {"type": "search", "results": rest[:count]}} if rest else {}
        return 200, {}, {"type": "search", "query": about, **web}

    def error(self, status, code, detail, headers=None):
        error = {"id": "1", "status": status, "code": code, "detail": detail, "meta": {}}
        return status, headers or {}, {"type": "ErrorResponse", "error": error}
