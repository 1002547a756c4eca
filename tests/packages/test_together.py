"""Several packages in one command, as agents use them."""

from lab import Lab
from packages.media.samples import lines, pdf
from packages.search_backends import Searxng, hit

EXAMPLE = r'''
from tools.compute import compute_exec
result = compute_exec(command="""python3 - <<'PY'
from tools.media import media_read_pdf
from tools.search import search
print(media_read_pdf("https://arxiv.org/pdf/1706.03762v7", pages="1"))
print(search("attention is all you need citations", max_results=3)["results"][0]["url"])
PY""")
print(result["stdout"], result["stderr"])
'''


def test_one_command_reads_a_paper_and_searches_from_a_sandbox_without_a_network():
    with Lab() as lab, lab.home.make(Searxng) as backend:
        (lab.files / "pdf").mkdir()
        (lab.files / "pdf/1706.03762v7").write_bytes(pdf(lines("Page one"), lines("Page two")))
        backend.script = [(200, {}, {"results": [hit(number) for number in range(5)]})]
        config = f"""
            [packages.search]
            searxng_url = "{backend.url}/searxng"
            [packages.media]
            allow = ["*"]
        """
        with lab.node(config) as node:
            printed = node.sandbox().sh("python3", stdin=EXAMPLE)
    assert printed.startswith("1706.03762v7 (1 page(s) rendered)\n")
    assert printed.split()[-1] == "https://site.test/0"
