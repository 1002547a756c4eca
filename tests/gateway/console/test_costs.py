"""How the console shows tokens and money."""

import pytest
from gateway.console.scenes import MARKUP
from loop.chat_server import answer, use

pytestmark = pytest.mark.peers

PRICES = """
[models."m"]
input_price = 100
output_price = 1000
[clients.acme]
role = "tenant"
budget = { month = 20 }
"""


def test_runs_and_the_usage_page_show_costs_and_never_zero_for_unknown(page, node, box, server):
    node.config.write_text(node.config.read_text() + PRICES)
    node.cli("reload")
    server.expect(use(("helper", {"prompt": "Help."})), answer("a"), answer("b"), answer("c"))
    priced = box.run("Priced.")[0]["run"]
    box.run("Unpriced.", "--model", MARKUP)
    page.open(f"runs/{priced}")
    page.shows(".end", "300 in · 21 out · $0.051")
    page.shows(".step", "100 in · 7 out · $0.017")
    page.shows(".fact:has-text('Cost with children')", "$0.051")
    page.shows(".run:has-text('Unpriced.')", "cost unknown")
    page.do(None, "screenshot", {"path": "/var/tmp/wt/logs/cost/run.png"})

    page.open("usage")
    by_model = [
        "mock/m\t3\t300\t0\t0\t21\t$0.051",
        f"mock/{MARKUP}\t1\t100\t0\t0\t7\tunknown",
        "Total\t4\t400\t0\t0\t28\t$0.051 + unknown",
    ]
    page.lists(".sums:first-child tr:has(td)", by_model)
    page.shows(".sums:last-child", "$20.00")
    page.do(None, "screenshot", {"path": "/var/tmp/wt/logs/cost/usage.png"})
    page.do("select[aria-label=Group]", "selectOption", "Agent")
    page.lists(".sums:first-child td:first-child", ["Ada", "Helper", "Total"])
    page.fits_a_phone()
