import json
import re
import runpy

from node import BINARY, ROOT

document = runpy.run_path(ROOT / "scripts/document_tools.py")["document"]


def test_the_tools_page_is_current_and_has_every_tool_of_the_node():
    page = (ROOT / "docs/reference/tools.md").read_text(encoding="utf-8")
    assert page == document(), "run scripts/document_tools.py"
    packages = json.loads((BINARY.parent / "share/packages.json").read_text())
    offered = [tool["name"] for package in packages for tool in package["tools"]]
    assert sorted(re.findall(r"^### (\w+)", page, re.MULTILINE)) == sorted(offered)
