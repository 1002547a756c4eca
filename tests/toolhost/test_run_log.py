import json

from node import Node, write_tree

HARNESS = {
    "programs/splox/main.py": """
        from splox import agent
        agent("A", model="m", provider="replay", tools=["noisy"])
    """,
    "tools/noisy.py": """
        import os
        from tools.compute import compute_exec
        def shout() -> None:
            os.write(1, b"\\0\\xe6\\x97")
            compute_exec("true")  # Meanwhile the node reads what has been written.
            os.write(2, b"\\xa5")
    """,
}


def test_a_character_that_a_tool_prints_in_two_writes_is_logged_whole():
    with Node('[providers.replay]\napi = "script"\nfile = "replies.json"') as node:
        replies = [{"calls": [{"name": "noisy__shout", "arguments": {}}]}, {"text": "done"}]
        write_tree(node.dir, {"replies.json": json.dumps(replies)})
        events = node.sandbox(harness=HARNESS).run("go")
    assert "".join(event["text"] for event in events if event["type"] == "log") == "\ufffd日"
