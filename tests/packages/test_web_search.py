"""`search`, against Debian's searx and mocks of SearXNG and Brave."""

import json

import pytest
from node import Node
from packages.search_backends import BRAVE_KEY, Brave, Engine, Searxng, hit, searx

SITES = {"x": "x.com", "tg": "t.me", "reddit": "reddit.com"}


def urls(result):
    return [int(each["url"].rpartition("/")[2]) for each in result["results"]]


@pytest.fixture
def server(backend):
    backend[0].reset()
    return backend[0]


@pytest.fixture
def box(backend):
    return backend[1]


def test_without_a_backend_the_error_names_both_settings(node):
    box = node.sandbox()
    error = box.error("search", query="x")
    assert "searxng_url" in error["message"] and "brave_api_key" in error["message"]
    assert "search" not in box.sh("ls ~/tools").split()


class TestSearx:
    @pytest.fixture(scope="class")
    def backend(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("searx")
        with Engine() as engine, searx(folder, engine) as url:  # noqa: SIM117
            with Node(f'[packages.search]\nsearxng_url = "{url}/"') as node:
                yield engine, node.sandbox()

    def test_python_in_a_sandbox_without_a_network_can_search(self, server, box):
        code = "import json, tools.search as s; print(json.dumps(s.search('a b', max_results=3)))"
        found = json.loads(box.sh(f'python3 -c "{code}"'))
        results, stats = found.pop("results"), found.pop("engine_stats")
        assert found == {
            "query": "a b",
            "search_type": "web",
            "source": "searxng",
            "number_of_results": 10,
            "partial": False,
            "answers": [],
            "suggestions": ["a b too"],
            "infoboxes": [],
        }
        assert results[1] == {
            "title": "T1",
            "url": "https://site.test/1",
            "snippet": "S1",
            "content": "S1",
            "engine": "local",
            "score": 0.5,
            "published_date": None,
            "category": "general",
        }
        assert stats["local"].pop("duration_ms") > 0
        assert stats == {"local": {"results": 10, "error": None}}

    def test_ten_results_come_by_default_and_scores_fall_across_pages(self, server, box):
        assert urls(box.ok("search", query="x")) == list(range(10))
        scores = [each["score"] for each in box.ok("search", query="x", max_results=12)["results"]]
        assert scores == pytest.approx([1 / rank for rank in range(1, 13)], abs=0.001)

    @pytest.mark.parametrize("vertical", ["news", "images", "videos", "repos", "science"])
    def test_a_vertical_asks_its_own_engines(self, server, box, vertical):
        found = box.ok("search", query="x", search_type=vertical, max_results=1)
        assert (found["search_type"], found["results"][0]["category"]) == (vertical, vertical)
        assert [path for path, _ in server.seen] == ["/" + vertical.replace("news", "dated")]

    @pytest.mark.parametrize(("vertical", "site"), SITES.items())
    def test_a_vertical_of_one_site_confines_the_query(self, server, box, vertical, site):
        assert box.ok("search", query="a", search_type=vertical, max_results=1)["query"] == "a"
        assert server.seen == [("/", {"q": f"a site:{site}", "page": "1"})]

    def test_a_time_range_reaches_the_engines_and_one_without_it_gives_nothing(self, server, box):
        for age in "day", "week", "month", "year":
            box.ok("search", query="x", search_type="news", time_range=age, max_results=1)
        assert [int(query["hours"]) // 24 for _, query in server.seen] == [1, 7, 30, 365]
        assert box.ok("search", query="x", time_range="day")["results"] == []

    @pytest.mark.parametrize(("wanted", "got", "pages"), [(10, 10, 1), (11, 11, 2), (50, 25, 4)])
    def test_it_asks_for_as_many_pages_as_it_needs(self, server, box, wanted, got, pages):
        assert urls(box.ok("search", query="x", max_results=wanted)) == list(range(got))
        assert len(server.seen) == pages

    @pytest.mark.parametrize(
        ("query", "asked"),
        [
            ("a&format=html&pageno=3#b + 100% é 日本", "a&format=html&pageno=3#b + 100% é 日本"),
            ('\ufeff"two\r\nlines" site:a.test -b', '"two lines" site:a.test -b'),
            ("!!g cats", "'!!g' cats"),
            ("!local ?local :fr love <3", "'!local' '?local' ':fr' love '<3'"),
            ('"color: red !important" a < b', "\"color: red '!important'\" a < b"),
        ],
    )
    def test_every_word_of_a_query_reaches_the_engines(self, server, box, query, asked):
        assert urls(box.ok("search", query=query, max_results=1)) == [0]
        assert server.seen == [("/", {"q": asked, "page": "1"})]

    def test_titles_and_snippets_are_plain_text(self, server, box):
        server.hits = [{**hit(0), "title": "<b>Café</b>\r\n &amp; co", "content": "a&lt;int&gt;"}]
        (result,) = box.ok("search", query="x")["results"]
        assert (result["title"], result["snippet"]) == ("Café & co", "a<int>")

    def test_finding_nothing_is_a_result_but_failing_engines_are_an_error(self, server, box):
        server.hits = []
        assert box.ok("search", query="x")["results"] == []
        assert "engines failed: local (" in box.error("search", query="break")["message"]

    @pytest.mark.parametrize(
        ("arguments", "said"),
        [
            ({"query": " \r\n\ufeff"}, "empty"),
            ({"query": "x" * 1001}, "the most is 1000"),
            ({"query": "x", "max_results": 0}, "max_results"),
            ({"query": "x", "max_results": 51}, "max_results"),
            ({"query": "x", "search_type": "maps"}, "search_type"),
            ({"query": "x", "time_range": "hour"}, "time_range"),
        ],
    )
    def test_bad_arguments_reach_no_backend(self, server, box, arguments, said):
        error = box.error("search", **arguments)
        assert error["kind"] == "invalid_arguments" and said in error["message"]
        assert not server.seen


class TestSearxng:
    @pytest.fixture(scope="class")
    def backend(self):
        with Searxng() as mock:  # noqa: SIM117
            with Node(f'[packages.search]\nsearxng_url = "{mock.url}/searxng"') as node:
                yield mock, node.sandbox()

    @pytest.mark.parametrize(
        ("reply", "said"),
        [
            ((403, {}, b"<h1>Forbidden</h1>"), "add json to search.formats"),
            ((429, {}, b"Too Many Requests"), "pass_ip"),
            ((500, {}, {"error": "search error"}), '500. {"error": "search error"}'),
            ((308, {"Location": "/new?q=x"}, b""), "redirects to /new."),
            ((200, {}, b"<html>Log in"), "not JSON: <html>Log in"),
            ((200, {}, []), "not SearXNG's"),
        ],
    )
    def test_errors_are_explained(self, server, box, reply, said):
        server.script = [reply]
        assert said in box.error("search", query="x")["message"]

    def test_a_query_that_it_would_answer_itself_is_searched_for(self, server, box):
        server.script = [(200, {}, {"results": [hit(0)]})]
        assert urls(box.ok("search", query="random string", max_results=1)) == [0]
        assert [query["q"] for _, query in server.seen] == ["random string", "'random' string"]

    def test_a_repeated_page_ends_the_search(self, server, box):
        bare = {"url": "https://site.test/1", "title": "T", "content": None}
        server.script = [(200, {}, {"results": [hit(0), {"title": "no URL"}, bare]})] * 10
        assert urls(box.ok("search", query="x")) == [0, 1]
        assert len(server.seen) == 2

    def test_a_partial_failure_keeps_the_results_and_says_so(self, server, box):
        page = {"results": [hit(0)], "unresponsive_engines": [["bing", "CAPTCHA"]]}
        server.script = [(200, {}, page), (429, {}, b"")]
        assert "bing (CAPTCHA)" in box.ok("search", query="x", max_results=1)["message"]
        result = box.ok("search", query="x")
        assert urls(result) == [0] and "SearXNG answered 429" in result["message"]
        assert result["partial"] and result["engine_stats"]["bing"]["error"] == "CAPTCHA"

    def test_dates_images_answers_and_the_estimate_are_passed_on(self, server, box):
        picture = {**hit(2), "category": "images"}
        results = [
            {**hit(0), "publishedDate": "2030-01-31T09:30:00"},
            {**hit(1), "publishedDate": "2 hours ago", "pubdate": "2030-01-31 07:30:00"},
            *({**picture, "img_src": f"https://site.test/{name}.png"} for name in "ab"),
        ]
        more = {"answers": ["one", {"answer": "two"}], "infoboxes": [{"infobox": "Box"}]}
        server.script = [(200, {}, {"results": results, "number_of_results": 900.0, **more})]
        found = box.ok("search", query="x", max_results=4)
        dates = [each["published_date"] for each in found["results"]]
        assert dates == ["2030-01-31T09:30:00", "2030-01-31T07:30:00", None, None]
        assert [each["img_src"][-5:] for each in found["results"][2:]] == ["a.png", "b.png"]
        assert (found["answers"], found["infoboxes"]) == (["one", "two"], more["infoboxes"])
        assert found["number_of_results"] == 900


class TestBrave:
    @pytest.fixture(scope="class")
    def backend(self):
        with Brave() as mock:
            config = f'[packages.search]\nbrave_api_key_env = "KEY"\nbrave_url = "{mock.url}"'
            with Node(config, env={"KEY": BRAVE_KEY}) as node:
                yield mock, node.sandbox()

    @pytest.mark.parametrize(("wanted", "got", "pages"), [(3, 3, 1), (21, 21, 2), (50, 45, 3)])
    def test_it_asks_for_as_many_pages_as_it_needs(self, server, box, wanted, got, pages):
        assert urls(box.ok("search", query="x", max_results=wanted)) == list(range(got))
        assert len(server.seen) == pages

    def test_queries_and_results_are_text(self, server, box):
        snippet = "<strong>l&#x27;été</strong> &lt;strong&gt;"
        server.hits = [{"url": "https://site.test/0", "title": "A &amp; B", "description": snippet}]
        server.about = {"altered": "summer"}
        found = box.ok("search", query='!g "été"&count=1')
        [result] = found["results"]
        assert (result["title"], result["snippet"]) == ("A & B", "l'été <strong>")
        assert found["message"] == "Brave corrected the query to: summer" and not found["partial"]
        assert server.seen[0][1]["q"] == '!g "été"&count=1'

    def test_the_envelope_and_a_result_have_every_field(self, server, box):
        server.hits[0]["page_age"] = "2030-01-31T09:30:00"
        found = box.ok("search", query="x", max_results=1)
        assert found.pop("engine_stats")["brave"]["results"] == 20
        assert found == {
            "query": "x",
            "search_type": "web",
            "source": "brave",
            "number_of_results": 20,
            "partial": False,
            "results": [
                {
                    **hit(0),
                    "snippet": "S0",
                    "engine": "brave",
                    "score": 1,
                    "published_date": "2030-01-31T09:30:00",
                    "category": "general",
                }
            ],
            "answers": [],
            "suggestions": [],
            "infoboxes": [],
        }

    @pytest.mark.parametrize("vertical", ["news", "videos", "images"])
    def test_a_vertical_has_an_address_of_its_own(self, server, box, vertical):
        server.hits[0]["properties"] = {"url": "https://site.test/a.png"}
        found = box.ok("search", query="x", search_type=vertical, max_results=50)
        assert urls(found) == list(range(45)) and found["results"][0]["category"] == vertical
        assert ("img_src" in found["results"][0]) == (vertical == "images")
        assert [path for path, _ in server.seen] == [f"/res/v1/{vertical}/search"]

    def test_the_other_verticals_search_the_web(self, server, box):
        sites = {**SITES, "repos": "github.com"}
        for vertical in sites:
            box.ok("search", query="a", search_type=vertical)
        assert "whole web" in box.ok("search", query="a", search_type="science")["message"]
        asked = [query["q"] for _, query in server.seen]
        assert asked == [*(f"a site:{site}" for site in sites.values()), "a"]

    def test_a_time_range_is_sent_or_refused_but_never_ignored(self, server, box):
        for age in "day", "week", "month", "year":
            box.ok("search", query="x", time_range=age)
        error = box.error("search", query="x", search_type="images", time_range="day")
        assert "time_range" in error["message"]
        assert [query["freshness"] for _, query in server.seen] == ["pd", "pw", "pm", "py"]

    def test_it_may_find_nothing(self, server, box):
        server.hits = []
        assert box.ok("search", query="x")["results"] == []

    @pytest.mark.parametrize(
        ("longest", "more"), [("é" * 400, "é"), ("a " * 50, "a")], ids=["c", "w"]
    )
    def test_a_query_past_the_limits_is_not_sent(self, server, box, longest, more):
        box.ok("search", query=longest)
        error = box.error("search", query=longest + more)
        assert error["kind"] == "invalid_arguments" and "at most 400 and 50" in error["message"]
        assert len(server.seen) == 1

    def test_the_limit_for_a_second_is_waited_out(self, server, box):
        server.limited = [("1, 2000", "0, 5", "1, 99999"), ("50, 0", "0, 0", "0, 99999")]
        assert urls(box.ok("search", query="x", max_results=1)) == [0]

    def test_it_gives_up_on_a_spent_quota_and_on_endless_refusals(self, server, box):
        server.limited = [("1, 2000", "1, 0", "1, 99999")]
        assert "next search in 99999 s" in box.error("search", query="x")["message"]
        server.limited = [("1, 2000", "0, 5", "0, 99999")] * 9
        assert "429 RATE_LIMITED" in box.error("search", query="x")["message"]
        assert len(server.seen) == 1 + 4

    def test_a_wrong_key_is_named_but_not_shown(self, server, box):
        server.key = "another"
        message = box.error("search", query="x")["message"]
        assert "422 SUBSCRIPTION_TOKEN_INVALID" in message and "brave_api_key" in message
        assert BRAVE_KEY not in message
