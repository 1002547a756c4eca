"""`fetch`, on a test network."""

import gzip
import threading

import pytest
from lab import OTHER, PRIVATE, PUBLIC, Lab
from packages.answering_server import AnsweringServer
from packages.media.samples import SCAN, lines, pdf

SITE = "http://www.site.test:8000"
HTML = "text/html"
WIKI = "pt.wikipedia.org"  # In the lab, this is its own server.
LEAD = "A kettle is a vessel with a lid, a spout and a handle, in which water is brought to boil."


class Site(AnsweringServer):
    """`/go?to=URL` redirects, `/meet?n=N` gives N after `meeting`, and other paths give `reply`."""

    request_queue_size = 64

    def answer(self, path, query, headers):
        if path == "/meet":
            self.meeting.wait(60)
            return 200, {}, query["n"].encode()
        return (302, {"Location": query["to"]}, b"") if path == "/go" else self.reply


@pytest.fixture(scope="module")
def lab():
    with Lab() as made:
        yield made


@pytest.fixture(scope="module")
def site(lab):
    with lab.world.make(lambda: Site((PUBLIC, 8000))) as server:
        yield server


@pytest.fixture(scope="module")
def backend(lab):
    with lab.home.make(Site) as server:
        server.reply = 200, {}, {"results": []}
        yield server


@pytest.fixture(scope="module")
def node(lab, backend):
    config = f'[packages.search]\nsearxng_url = "{backend.url}"\nallow = ["other.test:8080"]'
    with lab.node(config) as running:
        yield running


@pytest.fixture(scope="module")
def box(node):
    return node.sandbox("--allow", "*.site.test", "--allow", "inner.test", "--allow", WIKI)


@pytest.fixture
def serve(site):
    def put(body, kind=HTML, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = body.encode() if isinstance(body, str) else body
        site.reply = 200, {"Content-Type": kind, **headers} if kind else headers, body
        return f"{SITE}/a/page"

    return put


def test_html_becomes_markdown_with_absolute_links(box, serve):
    serve("""<!doctype html><title>Caf&eacute;\r\n menu</title><style>p {}</style>
        <h1 id=top>Menu</h1><script>document.write("<p>no")</script><svg><text>no</text></svg>
        <p hidden>no<p>It is <b>un</b>done, 1 &lt; 2 &check;<!-- no -->
        <p><a href="../b (1)?x=1&amp;y=2">next</a> <a href="javascript:go()">run</a>
        <a href="http://[">odd</a> <img src="data:image/png;base64,AAAA"><img alt=Cat src=c.png>
        <section>one</section><section>two</section></html>after""")
    text = "# Menu\n\nIt is undone, 1 < 2 ✓\n\n"
    text += f"[next]({SITE}/b%20%281%29?x=1&y=2) run odd ![Cat]({SITE}/a/c.png)\n\n"
    text += "one\n\ntwo\n\nafter"
    assert box.ok("fetch", url=f"{SITE}/go?to=/a/page") == {
        "url": f"{SITE}/a/page",
        "kind": "page",
        "title": "Café menu",
        "description": "",
        "summary": "",
        "content": text,
        "content_chars": len(text),
        "lang": "",
        "truncated": False,
        "content_type": HTML,
        "page": 1,
        "pages": 1,
    }


def test_a_page_tells_its_description_summary_and_language(box, serve):
    url = serve(f"""<html lang=en-GB><meta property=og:description content=Second>
        <meta name=Description content="All about\r\n kettles"><p>By Ada<p hidden>{"no " * 40}
        <p><!-- no -->{LEAD.replace("lid", "<a href=lid>lid</a>")}""")
    page = box.ok("fetch", url=url)
    assert (page["description"], page["summary"]) == ("All about kettles", LEAD)
    assert page["lang"] == "en-GB"
    page = box.ok("fetch", url=serve(f"<title>{'x' * 5000}</title>", Content_Language="pt"))
    assert (page["lang"], len(page["title"])) == ("pt", 1000)


def test_of_wikipedia_only_the_article_is_read(box, serve):
    serve(f"""<html lang=pt><title>Kettle - Wikipedia</title><nav>Main menu</nav>
        <h1 id=firstHeading><span>Kettle</span></h1><div id=mw-content-text>
        <div class="shortdescription noprint" style=display:none>Vessel for water</div>
        <table class=infobox><tr><td><p>{"Steel " * 20}</table><p class=mw-empty-elt></p>
        <p>{LEAD}<sup class="mw-ref reference"><a href=#note>[1]</a></sup></p>
        <h2>Use<span class=mw-editsection>[edit]</span></h2><div class=navbox>Teapot</div>
        </div>Privacy policy""")
    urls = [f"http://{WIKI}:8000/wiki/Kettle", f"{SITE}/wiki/Kettle"]
    article, elsewhere = box.ok("fetch", url=urls)["results"]
    facts = [article[name] for name in ("kind", "title", "description", "summary", "lang")]
    assert facts == ["wikipedia", "Kettle", "Vessel for water", LEAD, "pt"]
    assert article["content"].startswith("Steel") and article["content"].endswith("boil.\n\n## Use")
    assert elsewhere["kind"] == "page" and "Main menu" in elsewhere["content"]
    serve("<p>Laid out anew")
    assert box.ok("fetch", url=urls[0])["kind"] == "page"


def test_a_pdf_is_read_as_text_whatever_its_server_calls_it(box, serve):
    file = pdf(lines("Café one"), lines("Page two"), title=b"Minutes")
    for body, headers in (file, {}), (gzip.compress(file), {"Content_Encoding": "gzip"}):
        url = serve(body, "binary/octet-stream", **headers)
        for page in box.ok("fetch", url=url), *box.ok("fetch", url=[url, url])["results"]:
            assert (page["kind"], page["title"]) == ("pdf", "Minutes")
            assert page["content"] == "Café one\n\nPage two"


def test_lists_tables_code_and_the_base_are_kept(box, serve):
    url = serve("""<base href="/docs/"><ol start=3><li><a href=x>X</a><li>Y</ol>
        <table><tr><th>k<th>v<tr><td><p>a<td><p>1</table><pre>if a &lt; b:\n  c(*d)</pre>""")
    rows = [line.rstrip() for line in box.ok("fetch", url=url)["content"].splitlines()]
    assert list(filter(None, rows)) == [
        f"  3. [X]({SITE}/docs/x)",
        "  4. Y",
        "k| v",
        "---|---",
        "a| 1",
        "    if a < b:",
        "      c(*d)",
    ]


@pytest.mark.parametrize(
    ("kind", "before", "text", "charset"),
    [
        (HTML, "", "é 日本", "utf-8"),
        (HTML, "", "é €", "cp1252"),
        (None, "<!DOCTYPE html>", "é", "utf-8"),
        (HTML, "<meta charset=shift_jis>", "日本", "shift_jis"),
        (
            HTML,
            "<meta http-equiv=content-type content='text/html; charset=koi8-r'>",
            "да",
            "koi8-r",
        ),
        (f'{HTML}; charset="windows-1251"', "<meta charset=utf-8>", "да", "cp1251"),
        (f"{HTML}; charset=iso-8859-1", "", "“é”", "cp1252"),
        (f"{HTML}; charset=iso-8859-1", "\ufeff", "日本", "utf-8"),
        (f"{HTML}; charset=nonsense", "", "é", "utf-8"),
        ("text/plain; charset=gb2312", "", "中文", "gbk"),
        ("text/plain", "\ufeff", "é\r\n<b>  'x'\r\n", "utf-16-le"),
        ("application/json", "\ufeff", '{"a":  "<é>"}', "utf-8"),
        ("application/xml", "", '<?xml version="1.0" encoding="KOI8-R"?><a>да</a>', "koi8-r"),
        ("application/octet-stream", "", "#!/bin/sh\n", "utf-8"),
        (HTML, "", "", "utf-8"),
    ],
)
def test_text_is_decoded_as_a_browser_would(box, serve, kind, before, text, charset):
    assert box.ok("fetch", url=serve((before + text).encode(charset), kind))["content"] == text


def test_pages_add_up_to_the_text_even_if_the_site_changes(box, serve):
    text = "".join(f"line é {number}\n" for number in range(3000)) + "x" * 30_000
    url = serve(text, "text/plain")
    first = box.ok("fetch", url=url)
    serve("changed", "text/plain")
    pages = [first["content"], *(box.ok("fetch", url=url, page=n)["content"] for n in (2, 3, 4))]
    assert (first["pages"], "".join(pages)) == (4, text)
    assert (first["truncated"], first["content_chars"]) == (True, len(pages[0]))
    assert not box.ok("fetch", url=url, page=4)["truncated"]
    assert pages[0].endswith("\n") and max(map(len, pages)) == 20_000
    assert "the last is 4" in box.error("fetch", url=url, page=5)["message"]
    assert box.ok("fetch", url=url)["content"] == "changed"


def test_gzip_is_unpacked_up_to_the_limit(box, serve):
    url = serve(gzip.compress(b"<p>hi"), Content_Encoding="gzip")
    assert box.ok("fetch", url=url)["content"] == "hi"
    serve(gzip.compress(b"a" * (33 << 20), 1), Content_Encoding="gzip")
    assert "more than 32 MiB" in box.error("fetch", url=url)["message"]
    serve(gzip.compress(b"<p>hi")[:-10], Content_Encoding="gzip")
    assert "damaged gzip" in box.error("fetch", url=url)["message"]


@pytest.mark.parametrize(
    ("body", "kind", "headers", "said"),
    [
        pytest.param(b"%PDF-1.7\n", "binary/octet-stream", {}, "damaged PDF", id="pdf"),
        pytest.param(pdf(SCAN), "application/pdf", {}, "media_read_pdf", id="scan"),
        pytest.param(b"\x89PNG\r\n\x1a\n\0\0", "image/png", {}, "10 bytes of image/png", id="png"),
        pytest.param(b"", HTML, {"Content_Length": 33 << 20}, "larger than 32 MiB", id="large"),
        pytest.param(b"a" * (9 << 20), HTML, {}, "8 MiB of HTML", id="much_html"),
        pytest.param(b"<div>" * 100_000, HTML, {}, "1000 deep", id="deep"),
        pytest.param(b"half", HTML, {"Content_Length": 9}, "failed", id="cut_short"),
    ],
)
def test_what_cannot_be_read_is_refused(box, serve, body, kind, headers, said):
    assert said in box.error("fetch", url=serve(body, kind, **headers))["message"]


@pytest.mark.parametrize("url", ["", "site.test/a", "file:///nothing", "http://site.test:port/"])
def test_only_web_addresses_are_taken(box, url):
    assert box.error("fetch", url=url)["kind"] == "invalid_arguments"


def test_https_is_verified(box):
    assert box.ok("fetch", url="https://www.site.test/hello#top")["content"] == "hello\n"
    assert "CERTIFICATE" in box.error("fetch", url="https://bad.site.test/hello")["message"]


def test_a_bad_status_is_the_results_error_and_nobody_else_is_asked(lab, box):
    lab.seen.clear()
    url = "https://www.site.test/nothing"
    assert box.ok("fetch", url=url) == {"url": url, "kind": "page", "error": "HTTP 404"}
    assert len(lab.seen) == 1


def test_a_list_of_32_is_fetched_at_once_and_keeps_its_order(site, box):
    site.meeting = threading.Barrier(32)  # No answer comes until every request has.
    urls = [f"{SITE}/meet?n={number}" for number in range(33)]
    batch = box.ok("fetch", url=urls[:32])
    assert [page["content"] for page in batch.pop("results")] == [str(n) for n in range(32)]
    assert batch == {"requested": 32, "succeeded": 32, "failed": 0}
    error = box.error("fetch", url=urls)
    assert error["kind"] == "invalid_arguments" and "the most is 32" in error["message"]
    assert box.ok("fetch", url=[]) == {"requested": 0, "succeeded": 0, "failed": 0, "results": []}


def test_no_bad_url_ends_a_list_and_the_rules_hold_for_each(lab, box, serve):
    lab.seen.clear()
    bad = {
        "https://www.site.test/nothing": "HTTP 404",
        "nonsense": "not a web address",
        "http://other.test/hello": "refused a connection to other.test:80",
        f"{SITE}/go?to=http://inner.test/hello": "refused a connection to inner.test:80",
        f"{SITE}/go?to=http://[": "IPv6",
        serve(b"\0\1", "image/png"): "not text",
    }
    batch = box.ok("fetch", url=[*bad, "https://www.site.test/hello"])
    *failures, good = batch.pop("results")
    assert batch == {"requested": 7, "succeeded": 1, "failed": 6} and good["content"] == "hello\n"
    for failure, (url, said) in zip(failures, bad.items()):
        assert said in failure.pop("error") and failure == {"url": url, "kind": "page"}
    assert sorted(line.split()[1] for line, _, _ in lab.seen) == ["/hello", "/nothing"]


def test_a_site_that_never_answers_does_not_hold_up_a_list(lab, backend, site):
    site.meeting = threading.Event()
    with lab.node(f'[packages.search]\nsearxng_url = "{backend.url}"\nbatch_seconds = 3') as node:
        box = node.sandbox("--allow", "*.site.test")
        batch = box.ok("fetch", url=[f"{SITE}/meet?n=1", "http://www.site.test/nothing"])
    site.meeting.set()
    late, prompt = batch["results"]
    assert "within the 3 s" in late["error"] and prompt["error"] == "HTTP 404"


@pytest.mark.parametrize("way", ["", f"{SITE}/go?to="], ids=["directly", "by_redirect"])
@pytest.mark.parametrize("host", ["other.test", OTHER, "inner.test", PRIVATE])
def test_the_rules_of_the_caller_hold(lab, box, way, host):
    lab.seen.clear()
    message = box.error("fetch", url=f"{way}http://{host}/hello")["message"]
    assert f"refused a connection to {host}:80" in message
    assert not lab.seen


def test_the_backend_can_be_searched_but_not_fetched(sandbox, backend):
    box = sandbox("--allow", "*")
    assert box.ok("search", query="x")["results"] == []
    for way in "", f"{SITE}/go?to=":
        assert "refused" in box.error("fetch", url=f"{way}{backend.url}/config")["message"]
    assert [path for path, _ in backend.seen] == ["/search"]


def test_allow_in_the_config_widens_fetch_even_without_a_network(sandbox, site):
    box = sandbox()
    assert box.ok("fetch", url="http://other.test:8080/hello")["content"] == "hello\n"
    assert "refused" in box.error("fetch", url=SITE)["message"]
