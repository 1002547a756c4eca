"""Made the files in 0.1.0/ with that release's programs. Those files are never to be made anew.

    SPLOX_NODE=BUILD_OF_0.1.0/splox-node PYTHONPATH=tests python3 -m upgrade.make_fixtures FOLDER

It needs root, and speaks with the names of 0.1.0. For a later release, adapt it and give another
folder. A state directory is kept as a sparse archive, so the disk pool is there byte for byte.
"""

import json
import lzma
import subprocess
import sys
from pathlib import Path

import host
from archives import entry, tar
from loop.chat_server import ChatServer, answer, refuse, shell, use
from node import Sandbox, eventually, write_tree
from upgrade.stored import KINDS, TAR, files, new_node, survey

HARNESS = {
    "programs/splox/main.py": """
        from splox import agent

        helper = agent("Helper", model="m", provider="mock", tools=["system:compute"])
        agent("Ada", model="m", provider="mock", tools=["system:compute", "voice"], agents=[helper])
    """,
    "tools/voice.py": '''
        def shout(text: str) -> str:
            """Says it louder."""
            return text.upper()
    ''',
    "hooks/tools.py": """
        def before(t, call):
            return t.Deny("not that word") if "forbidden" in str(call["args"]) else None
    """,
}
FORGETFUL = {
    "programs/splox/main.py": """
        from splox import agent

        memory = {"max_tokens": 1000}
        agent("Bo", model="m", provider="mock", tools=["system:compute"], context_memory=memory)
    """
}
FILL = r"""
mkdir -p work/empty && cd work
printf 'one\ntwo\nthree\n' > list.txt
printf '\357\273\277caf\303\251\r\n' > 'résumé 1.txt'
printf '#!/bin/sh\necho ran\n' > run.sh && chmod 750 run.sh
ln -s list.txt link && ln run.sh twin.sh
truncate -s 5M holes && echo end >> holes
echo kept > /tmp/kept
rm ../deleted.txt
"""
# The supervisor makes these again, and they hold copies of the host's own files.
LEFT_OUT = ["host-image", "runtime", "jails", "ballast", "node.lock", "node.sock", "node.log"]


def create(node, name, harness, *spec):
    write_tree(node.dir / name, harness)
    node.cli("sandbox", "create", name, "--harness-copy", node.dir / name, *spec)
    return Sandbox(node, name)


def run(server, box, chat, message, *replies, status="completed"):
    server.expect(*replies)
    events = box.run(message, "--chat", chat)
    assert events[-1]["status"] == status and not server.replies + server.faults, events
    return events[0]["run"]


def make_images(node, disk):
    """`tiny` has no programs, and `base` is a layer on the host's /usr."""
    node.cli("image", "import", "tiny", "-", stdin=tar(entry("etc/motd", b"from the image\n")))
    node.cli("sandbox", "create", "small", "--image", "tiny", "--idle", "30m", *disk)
    Sandbox(node, "small").ok("compute_write_file", path="own.txt", content="from the disk\n")
    node.cli("sandbox", "stop", "small")
    draft = node.sandbox(*disk)
    draft.sh("echo base > base.txt; echo gone > deleted.txt")
    node.cli("sandbox", "commit", draft.name, "base")
    node.cli("sandbox", "rm", draft.name)


def make_dev(node, server, disk):
    spec = ["--image", "base", "--env", "MOOD=très bien", "--label", "team=a", "--pids", "300"]
    dev = create(node, "dev", HARNESS, *spec, *disk)
    dev.sh(FILL)
    node.cli("checkpoint", "create", "dev", "filled")
    dev.ok("memory_save", text="The boiler was serviced in Évora.")
    edited = run(
        server,
        dev,
        "work",
        "Tidy the list of marmalades.",
        use(("compute_read_file", {"path": "work/list.txt", "offset": 2, "limit": 1})),
        use(("compute_edit", {"path": "work/list.txt", "old": "two", "new": "deux"})),
        use(("compute_share_port", {"port": 8000}), ("compute_download", {"path": "work/link"})),
        use(("voice__shout", {"text": "forbidden"}), ("voice__shout", {"text": "hush"})),
        use(("helper", {"prompt": "Add a line."})),
        shell("echo four >> work/list.txt"),
        answer("Added."),
        answer("It is tidy."),
    )
    run(server, dev, "work", "Thanks.", answer("You are welcome."))
    cut = shell("echo once >> work/log"), refuse(400, "out of credit")
    failed = run(server, dev, "broken", "Write the log.", *cut, status="failed")
    return {"edited": edited, "failed": failed}


def make_summary(node, server, disk):
    talk = create(node, "talk", FORGETFUL, *disk)
    replies = shell("echo early; seq 400"), shell("seq 400"), answer("THE GIST"), answer("Counted.")
    run(server, talk, "long", "Count twice.", *replies)


def make_actor(node, server, disk):
    write_tree(node.dir / "clerk", HARNESS)
    node.cli("actor", "create", "clerk", "--harness-copy", node.dir / "clerk", *disk)
    server.expect(answer("Filed."))
    node.cli("actor", "send", "clerk", "--key", "first", "File this.")
    node.cli("actor", "stop", "clerk")
    node.cli("actor", "send", "clerk", "--no-wait", "And this.")


def make(kind, server, folder):
    disk = ["--disk", "64M"] if kind == "root" else []
    with new_node(kind, server) as node:
        make_images(node, disk)
        runs = make_dev(node, server, disk)
        make_summary(node, server, disk)
        make_actor(node, server, disk)
        assert Sandbox(node, "dev").ok("memory_search", query="marmalades")  # It fills the index.
        shown = {**runs, "files": files(node, "dev"), "survey": survey(node)}
        (folder / f"{kind}.json.xz").write_bytes(lzma.compress(json.dumps(shown).encode()))
        if kind == "root":
            node.cli("sandbox", "export", "dev", folder / "dev.tar.zst")
        node.cli("shutdown", "--stop-sandboxes")
        eventually(lambda: not host.loop_devices(str(node.dir)))
        left_out = [f"--exclude=state/{name}" for name in LEFT_OUT]
        archive = folder / f"{kind}.tar.xz"
        subprocess.run([*TAR, *left_out, "-cf", archive, "-C", node.dir, "state"], check=True)


if __name__ == "__main__":
    with ChatServer() as model:
        for each in KINDS:
            make(each, model, Path(sys.argv[1]).resolve())
