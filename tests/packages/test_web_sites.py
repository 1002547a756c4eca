"""The sites that `fetch` knows. One server of a closed test network imitates them all."""

import base64
import http.server
import json
import ssl
import subprocess
import threading
from html import escape
from unittest import mock

import pytest
from lab import NAMES, PUBLIC, Lab, Server
from packages.media.samples import lines, pdf

HOSTS = ["github.com", "api.github.com", "raw.githubusercontent.com", "news.ycombinator.com"]
HOSTS += ["arxiv.org", "www.reddit.com", "www.youtube.com", "archive.org", "web.archive.org"]
API = "api.github.com/repos/ada/tea.pot"
PLAYER = "www.youtube.com/youtubei/v1/player"
VIDEO = "abcde-ghi_k"
HTML, TEXT, ATOM = "text/html", "text/plain", "application/atom+xml"


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers with `pages[HOST/PATH]`: a status, a value for JSON, or a type and a body."""

    def do_GET(self):
        self.answer(405 if self.headers["Host"] + self.path == PLAYER else None)

    def do_POST(self):
        question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert self.headers["Content-Type"] == "application/json" and question["videoId"] == VIDEO
        assert set(question["context"]["client"]) == {"clientName", "clientVersion"}
        self.answer()

    def answer(self, refusal=None):
        assert self.headers["User-Agent"] and not self.headers["Cookie"]
        self.server.seen.append(self.headers["Host"] + self.path)
        page = refusal or self.server.pages.get(self.headers["Host"] + self.path, 404)
        kind, body = page if isinstance(page, tuple) else ("application/json", json.dumps(page))
        body = body.encode() if isinstance(body, str) else body
        self.send_response(page if isinstance(page, int) else 200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Web(Lab):
    def certify(self):
        self.authority, key = self.work / "ca.pem", self.work / "key.pem"
        names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
        argv = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
        files = ["-keyout", key, "-out", self.authority, "-addext", names]
        subprocess.run([*argv.split(), *files], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.authority, key)

    def serve(self, place, port):
        if port != 443:
            return
        self.site = site = place.make(lambda: Server(("::", port), Handler))
        site.socket = self.tls.wrap_socket(site.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        self.callback(site.server_close)
        self.callback(site.shutdown)


@pytest.fixture(scope="module")
def web():
    with mock.patch.dict(NAMES, dict.fromkeys(HOSTS, PUBLIC)):
        made = Web()
    with made:
        yield made


@pytest.fixture
def site(web):
    web.site.pages, web.site.seen = {}, []
    return web.site


def searching(web, settings=""):
    return web.node(f'[packages.search]\nsearxng_url = "https://search.test"\n{settings}')


@pytest.fixture(scope="module")
def node(web):
    with searching(web) as running:
        yield running


@pytest.fixture(scope="module")
def box(node):
    return node.sandbox("--allow", "*")


def facts(page, *names):
    return [page.get(name) for name in names]


def post(body, login="ada", **more):
    return {"user": login and {"login": login}, "created_at": "2030-01-02", "body": body, **more}


def issue(comments, **more):
    labels = [{"name": "bug"}]
    return post(
        "It\r\nleaks.", title="Spout", state="open", labels=labels, comments=comments, **more
    )


def test_a_repository_is_its_facts_and_readme(box, site):
    site.pages[API] = {
        "full_name": "ada/tea.pot",
        "description": "Brews thé",
        **dict.fromkeys(["language", "license", "homepage"]),
        **{"stargazers_count": 12, "forks_count": 0, "open_issues_count": 3, "topics": ["a", "b"]},
        **{"default_branch": "main", "pushed_at": "2030-01-02", "archived": False},
    }
    text = "# ada/tea.pot\n\nBrews thé\n\n- Stars: 12\n- Forks: 0\n"
    text += "- Open issues and pull requests: 3\n- Topics: a, b\n- Default branch: main\n"
    text += "- Last push: 2030-01-02"
    assert box.ok("fetch", url="http://www.github.com/ada/tea.pot.git")["content"] == text
    readme = base64.encodebytes("\ufeff# Théière\r\n\r\nPour.\r\n".encode()).decode()
    site.pages[f"{API}/readme"] = {"content": readme, "encoding": "base64"}
    text += "\n\n# Théière\n\nPour."
    assert box.ok("fetch", url="https://github.com/ada/tea.pot/#readme") == {
        "url": "https://github.com/ada/tea.pot/#readme",
        "kind": "github_repo",
        "title": "ada/tea.pot",
        "description": "Brews thé",
        "summary": "Brews thé",
        "content": text,
        "content_chars": len(text),
        "lang": "",
        "truncated": False,
        "content_type": "application/json",
        "page": 1,
        "pages": 1,
    }


def test_an_issue_has_its_comments_or_says_where_the_rest_is(box, site):
    url, comments = "https://github.com/ada/tea.pot/issues/7", f"{API}/issues/7/comments"
    for number in range(1, 6):
        site.pages[f"{comments}?per_page=100&page={number}"] = [post(f"Note {number}", None)]
    site.pages[f"{API}/issues/7"] = issue(101)
    page = box.ok("fetch", url=url + "#issuecomment-1")
    assert facts(page, "kind", "title", "summary") == ["github_issue", "Spout", "It leaks."]
    assert page["content"] == (
        "# Spout\n\n- Opened by: ada, 2030-01-02\n- State: open\n- Labels: bug\n\nIt\nleaks.\n\n"
        "## ghost, 2030-01-02\n\nNote 1\n\n## ghost, 2030-01-02\n\nNote 2"
    )
    site.pages[f"{API}/issues/7"] = issue(501)
    assert box.ok("fetch", url=url)["content"].endswith(
        f"Note 5\n\nThe next of its 501 comments are at https://{comments}?per_page=100&page=6"
    )
    site.pages[f"{API}/issues/7"] = issue(0, pull_request={})
    site.pages[url[8:]] = HTML, "Reviews"
    assert facts(box.ok("fetch", url=url), "kind", "content", "message") == [
        "page",
        "Reviews",
        None,
    ]


def test_a_file_comes_as_it_is_and_in_pages(box, site):
    source, raw = "<p>  é</p>\n" * 2500, "raw.githubusercontent.com/ada/tea.pot/fix/lid"
    site.pages = {f"{raw}/a%20b.html": (TEXT, source), f"{raw}/a.pdf": (TEXT, pdf(lines("Manual")))}
    url = "https://github.com/ada/tea.pot/blob/fix/lid/a%20b.html?plain=1#L2"
    first, second = (box.ok("fetch", url=url, page=page) for page in (1, 2))
    assert first["content"] + second["content"] == source
    assert facts(first, "kind", "title") == ["github_file", "ada/tea.pot/fix/lid/a b.html"]
    manual = box.ok("fetch", url="https://github.com/ada/tea.pot/blob/fix/lid/a.pdf")
    assert facts(manual, "kind", "content") == ["pdf", "Manual"]


def test_replies_on_hacker_news_are_quoted_below_what_they_answer(box, site):
    def by(user):
        age = '<span class=age title="2030-01-02T03:04:05 1893553445"><a>1 hour ago</a></span>'
        return f'<a href="user?id={user}" class=hnuser>{user}</a> {age}'

    def comment(depth, user, text):
        return f"""<tr class="athing comtr"><td><table><tr><td class=ind indent={depth}>
            <td class=default><span class=comhead>{by(user)} | <a href=#2>next</a></span>
            <div class=comment>{text}<div class=reply><a href=reply>reply</a></div></div></table>"""

    html = f"""<title>Kettles | Hacker News</title>
        <table><tr><td><a href=login>login</a><tr><td><table class=fatitem>
        <tr><td><span class=titleline><a href="https://a.test/k">Kettles</a> (<a>a.test</a>)</span>
        <tr><td><span class=score>57 points</span> by {by("ada")}
        <tr><td><div class=toptext>Ask me.</div></table><table class=comment-tree>
        {comment(0, "bo", '<div class="commtext c00">One<p>Two</div>')}
        {comment(1, "cy", '<div class="commtext c5A">Três</div>')}{comment(2, "di", "[flagged]")}
        {comment(0, "ed", '<div class="commtext c00">Four</div>')}
        <tr><td><a class=morelink href="item?id=1&p=2">More</a></table></table>"""
    site.pages["news.ycombinator.com/item?id=1"] = HTML, html
    page, time = (
        box.ok("fetch", url="https://news.ycombinator.com/item?id=1"),
        "2030-01-02T03:04:05",
    )
    assert facts(page, "kind", "title") == ["hackernews_item", "Kettles"]
    text = page["content"].replace("> >", ">>")  # Markdown has both spellings.
    assert [line.rstrip() for line in text.splitlines() if line.strip("> ")] == [
        "# [Kettles](https://a.test/k)",
        *(f"ada, {time}, 57 points", "Ask me."),
        *(f"bo, {time}", "One", "Two"),
        *(f"> cy, {time}", "> Três"),
        *(f">> di, {time}", ">> [flagged]"),
        *(f"ed, {time}", "Four"),
        "[More comments](https://news.ycombinator.com/item?id=1&p=2)",
    ]


def test_a_paper_is_its_abstract_and_a_link_to_the_rest(box, site):
    tags = [("title", "On Tea"), ("author", "Lee, A"), ("author", "Roy, É"), ("date", "2030/01/02")]
    tags += [("abstract", "We show a &lt; b."), ("pdf_url", "https://arxiv.org/pdf/3001.00001")]
    html = "".join(f'<meta name=citation_{name} content="{text}">' for name, text in tags)
    html += '<nav>Donate</nav><table><td class="tablecell subjects">Fluids</table>'
    site.pages = {f"arxiv.org/{part}/3001.00001": (HTML, html) for part in ("abs", "other")}
    paper, other = box.ok("fetch", url=[f"https://{path}" for path in site.pages])["results"]
    assert facts(paper, "kind", "title", "summary") == ["arxiv", "On Tea", "We show a < b."]
    assert other["kind"] == "page" and paper["content"] == (
        "# On Tea\n\nLee, A; Roy, É\n\n2030/01/02\n\nFluids\n\nWe show a < b.\n\n"
        "[The whole paper, as a PDF](https://arxiv.org/pdf/3001.00001)"
    )


def feed(*entries):
    items = "".join(
        f"""<entry><author><name>/u/ada</name></author><id>{name}</id><updated>2030</updated>
        <content type="html">{escape(html)}</content><title>Tea &amp; &lt;b&gt;</title></entry>"""
        for name, html in entries
    )
    xml = f"""<?xml version="1.0" encoding="UTF-8"?><feed xmlns="http://www.w3.org/2005/Atom">
        <title>Thé</title><subtitle>Leaves</subtitle>{items}</feed>"""
    return ATOM, xml


def test_threads_and_subreddits_are_read_from_their_feeds(box, site):
    story = "t3_a1", '<div class="md"><p>See <a href="/r/pots">pots</a></p></div>'
    site.pages["www.reddit.com/r/tea/comments/a1/why/.rss"] = feed(story, ("t1_b", "<p>Oui</p>"))
    site.pages["www.reddit.com/r/tea/top/.rss?t=week"] = feed(story)
    urls = ["https://old.reddit.com/r/tea/comments/a1/why/", "https://reddit.com/r/tea/top?t=week"]
    thread, listing = box.ok("fetch", url=urls)["results"]
    text = "## Tea & <b>\n\n/u/ada, 2030\n\nSee [pots](https://www.reddit.com/r/pots)"
    assert facts(listing, "kind", "title", "description") == ["reddit_subreddit", "Thé", "Leaves"]
    assert facts(thread, "kind", "url") == ["reddit_thread", urls[0]]
    assert [listing["content"], thread["content"]] == [text, f"{text}\n\n### /u/ada, 2030\n\nOui"]


def video(*tracks):
    captions = [
        {"baseUrl": f"https://www.youtube.com/api/timedtext?lang={code}&fmt=srv3", **more}
        | {"languageCode": code}
        for code, more in tracks
    ]
    return {
        "playabilityStatus": {"status": "OK"},
        "videoDetails": {"title": "Brewing", "shortDescription": "How to"},
        "captions": {"playerCaptionsTracklistRenderer": {"captionTracks": captions}},
    }


def test_a_video_is_a_persons_captions_in_the_spoken_language(box, site):
    site.pages[PLAYER] = video(("de", {}), ("fr", {"kind": "asr"}), ("fr-CA", {}))
    xml = """<transcript>
        <text start="1.5" dur="2">L&amp;#39;eau\n&lt;i&gt;bout&lt;/i&gt;</text><text start="3"/>
        <text start="4">à 100</text><text start="65.2">1 &amp;lt; 2</text></transcript>"""
    site.pages["www.youtube.com/api/timedtext?lang=fr-CA"] = "text/xml", xml
    urls = [f"https://youtu.be/{VIDEO}?t=4", f"https://m.youtube.com/watch?list=a&v={VIDEO}"]
    for page in box.ok("fetch", url=urls)["results"]:
        assert facts(page, "kind", "title", "lang") == ["youtube_transcript", "Brewing", "fr-CA"]
        assert page["content"] == "[0:01] L'eau bout à 100\n\n[1:05] 1 < 2"


def test_when_a_reader_fails_the_page_is_read_and_the_reason_given(box, site):
    watch, bot = (
        f"www.youtube.com/watch?v={VIDEO}",
        {"status": "LOGIN_REQUIRED", "reason": "A bot?"},
    )
    for page, source, answer, cause in [
        ("github.com/ada/tea.pot", API, 403, "answered 403"),
        ("github.com/ada/tea.pot", API, [], "not as expected"),
        ("www.reddit.com/r/tea", "www.reddit.com/r/tea/.rss", (HTML, "Log in"), "not as expected"),
        (watch, PLAYER, video(), "no captions"),
        (watch, PLAYER, {"playabilityStatus": bot}, "A bot?"),
    ]:
        site.pages = {page: (HTML, "The page"), source: answer}
        result = box.ok("fetch", url=f"https://{page}")
        assert facts(result, "kind", "content") == ["page", "The page"]
        assert cause in result["message"]
    site.seen.clear()
    gone = box.ok("fetch", url="https://github.com/ada/gone")
    assert gone["error"] == "HTTP 404" and "answered 404" in gone["message"]
    assert site.seen == ["api.github.com/repos/ada/gone", "github.com/ada/gone"]


def test_the_rules_hold_for_what_is_read_in_a_pages_place(sandbox, site):
    site.pages["github.com/ada/tea.pot"] = HTML, "The page"
    urls = ["https://github.com/ada/tea.pot", f"https://www.youtube.com/watch?v={VIDEO}"]
    page, refused = sandbox("--allow", "github.com").ok("fetch", url=urls)["results"]
    assert page["content"] == "The page" and "connection to api.github.com:443" in page["message"]
    assert "refused a connection to www.youtube.com:443" in refused["error"]
    assert site.seen == ["github.com/ada/tea.pot"]


def test_the_wayback_machine_stands_in_for_a_site_that_refuses_if_it_is_set_to(web, site):
    question = "archive.org/wayback/available?url=https%3A%2F%2Farxiv.org%2F"
    copy = {"available": True, "status": "200", "timestamp": "20300102030405"}
    site.pages = {
        f"{question}old": {"archived_snapshots": {"closest": copy}},
        f"{question}lost": {"archived_snapshots": {}},
        "web.archive.org/web/20300102030405id_/https://arxiv.org/old": (HTML, "<a href=/b>On</a>"),
    }
    urls = ["https://arxiv.org/old", "https://arxiv.org/lost", "https://github.com/"]
    with searching(web, 'wayback = true\nallow = ["archive.org", "web.archive.org"]') as node:
        old, lost, refused = node.sandbox("--allow", "arxiv.org").ok("fetch", url=urls)["results"]
    assert facts(old, "url", "content") == [urls[0], "[On](https://arxiv.org/b)"]
    assert "HTTP 404" in old["message"] and "copy of 2030-01-02" in old["message"]
    assert lost["error"] == "HTTP 404" and "no copy" in lost["message"]
    assert "refused a connection" in refused["error"] and "github" not in str(site.seen)
