import re
import runpy

from node import ROOT

document = runpy.run_path(ROOT / "scripts/document_tools.py")["document"]


def test_the_tools_page_is_current_and_has_every_tool_of_a_sandbox(box):
    page = (ROOT / "docs/tools.md").read_text(encoding="utf-8")
    assert page == document(), "run scripts/document_tools.py"
    offered = [tool["name"] for tool in box.node.json("tools", "-s", box.name)]
    assert sorted(re.findall(r"^### (\w+)", page, re.MULTILINE)) == sorted(offered)
