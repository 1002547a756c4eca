"""What release 0.1.0 stored, opened by this build. make_fixtures.py shows what it holds."""

import json
import lzma
import uuid

import host
import pytest
from gateway.http.gateway_node import fetch
from loop.chat_server import answer, use
from node import Sandbox, eventually
from upgrade.stored import FIXTURES, KINDS, files, new_node, survey, unpack

OLD_CALLS = [
    ("compute_read_file", {"path": "work/list.txt", "offset": 2, "limit": 1}),
    ("compute_edit", {"path": "work/list.txt", "old": "two", "new": "deux"}),
    ("compute_share_port", {"port": 8000}),
]


def recorded(kind):
    """What the old programs showed, and the ids of two runs."""
    return json.loads(lzma.decompress((FIXTURES / f"{kind}.json.xz").read_bytes()))


def narrowed(new, old):
    """`new` without the fields that were added since `old`."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: narrowed(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list):
        return [*map(narrowed, new, old), *new[len(old) :]]
    return new


def say(server, box, chat, *replies):
    """Goes on with a chat. Returns the messages that the model got first, but for the system's."""
    server.expect(*replies, answer("Yes."))
    end = box.run("Still there?", "--chat", chat)[-1]
    assert end["status"] == "completed" and not server.faults, end
    return [message for message in server.requests[0]["messages"] if message["role"] != "system"]


def calls(messages):
    functions = [call["function"] for m in messages for call in m.get("tool_calls", [])]
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def said(messages, role):
    return [m["content"] for m in messages if m["role"] == role and m["content"]]


def check_the_chat_goes_on(server, dev):
    new_calls = use(("voice__shout", {"text": "forbidden"}), ("voice__shout", {"text": "again"}))
    history = say(server, dev, "work", new_calls)
    assert calls(history)[:3] == OLD_CALLS
    assert said(history, "user") == ["Tidy the list of marmalades.", "Thanks.", "Still there?"]
    assert said(history, "assistant") == ["It is tidy.", "You are welcome."]
    denied, shouted = server.results()[-2:]
    assert "not that word" in denied and "AGAIN" in shouted


def check_the_memory(dev):
    [note] = dev.ok("memory_list_notes")["notes"]
    assert note["text"] == "The boiler was serviced in Évora."
    assert "Tidy the list" in json.dumps(dev.ok("memory_search", query="marmalade"))


def check_the_failed_run_resumes(server, dev, run):
    server.expect(answer("Written."))
    assert dev.node.lines("runs", "resume", run)[-1]["text"] == "Written."
    assert dev.sh("cat work/log") == "once\n"


@pytest.mark.parametrize("kind", KINDS, scope="class")
class TestStateDirectory:
    @pytest.fixture(scope="class")
    def old(self, kind):
        return recorded(kind)

    @pytest.fixture(scope="class")
    def node(self, kind, server):
        node = new_node(kind, server)
        unpack(FIXTURES / f"{kind}.tar.xz", node.dir)
        # The id names the node's cgroups, which another run of these tests must not share.
        host.query(node, "UPDATE node SET id = ?", uuid.uuid4().hex[:12])
        with node:
            node.at_first = {"survey": survey(node), "files": files(node, "dev")}
            yield node

    @pytest.fixture
    def dev(self, node):
        return Sandbox(node, "dev")

    def test_every_record_and_file_is_as_it_was(self, node, old):
        assert narrowed(node.at_first["survey"], old["survey"]) == old["survey"]
        assert node.at_first["files"] == old["files"]

    def test_a_stopped_sandbox_starts_on_its_image(self, node):
        assert node.json("sandbox", "inspect", "small")["state"] == "stopped"
        node.cli("sandbox", "start", "small")
        for path, text in ("/etc/motd", "from the image\n"), ("own.txt", "from the disk\n"):
            node.cli("cp", f"small:{path}", node.dir / "copy")
            assert (node.dir / "copy").read_text() == text
        assert node.cli("exec", "--image", "base", "--", "cat", "deleted.txt").stdout == b"gone\n"

    def test_a_transcript_shows_its_old_names_and_its_sub_agent(self, node, old):
        shown = node.cli("runs", "show", old["edited"]).stdout.decode()
        for part in "compute_edit", "deux", "compute_share_port", "Helper", "Added.", "It is tidy.":
            assert part in shown
        [change] = node.json("runs", "diff", old["edited"], "--step", "2")
        assert "-two\n+deux\n" in change["diff"]

    def test_a_chat_goes_on_with_its_harness(self, server, dev):
        check_the_chat_goes_on(server, dev)

    def test_a_chat_goes_on_from_its_summary_once_its_harness_is_upgraded(self, server, node):
        talk = Sandbox(node, "talk")
        talk.sh("sed -i 's/max_tokens/context_tokens/; s/1000/99000/' harness/programs/*/main.py")
        history = json.dumps(say(server, talk, "long"))
        assert "THE GIST" in history and "Counted." in history and "echo early" not in history

    def test_a_failed_run_resumes(self, server, dev, old):
        check_the_failed_run_resumes(server, dev, old["failed"])

    def test_notes_and_chats_are_remembered(self, dev):
        check_the_memory(dev)

    def test_the_artifact_has_its_bytes(self, node, old):
        [artifact] = old["survey"]["artifacts"]
        assert node.cli("artifact", "get", artifact["id"], "-").stdout == b"one\ndeux\nthree\n"

    def test_the_shared_port_keeps_its_url(self, node, dev):
        [share] = node.json("sandbox", "ports", "dev")
        dev.sh("python3 -m http.server -b 127.0.0.1 -d /tmp 8000 >/dev/null 2>&1 &")
        eventually(lambda: fetch(share["url"] + "kept").data == b"kept\n")

    def test_the_actor_answers_its_waiting_mail_and_knows_its_keys(self, server, node):
        server.expect(answer("Filed too."))
        node.cli("actor", "start", "clerk")
        eventually(lambda: node.json("actor", "show", "clerk")["unanswered"] == 0)
        node.cli("actor", "send", "clerk", "--key", "first", "File this.")
        [request] = server.requests
        assert said(request["messages"], "user") == ["File this.", "And this."]

    def test_a_checkpoint_is_forked(self, node):
        node.cli("sandbox", "fork", "dev", "twin", "--at", "filled")
        assert (
            Sandbox(node, "twin").sh("cat work/list.txt; ./work/run.sh") == "one\ntwo\nthree\nran\n"
        )

    def test_a_run_is_rewound_and_the_rewind_undone(self, server, node, dev, old):
        rewound = node.json("runs", "rewind", old["edited"], "--step", "2")
        assert dev.sh("cat work/list.txt") == "one\ndeux\nthree\n"
        assert calls(say(server, dev, "work")) == OLD_CALLS[:2]
        node.cli("runs", "rewind", rewound["run"], "--undo")
        assert files(node, "dev") == old["files"]


class TestExport:
    @pytest.fixture(scope="class")
    def old(self):
        return recorded("root")

    @pytest.fixture(scope="class")
    def dev(self, server):
        with new_node("root", server) as node:
            node.cli("sandbox", "import", "dev", FIXTURES / "dev.tar.zst")
            yield Sandbox(node, "dev")

    def test_its_files_spec_and_transcripts_arrive(self, dev, old):
        assert files(dev.node, "dev") == old["files"]
        spec = dev.info()["spec"]
        assert (spec["env"], spec["labels"]) == ({"MOOD": "très bien"}, {"team": "a"})
        assert (spec["pids"], spec["disk_bytes"]) == (300, 64 << 20)
        runs = {id: run for id, run in old["survey"]["runs"].items() if run["sandbox"] == "dev"}
        assert narrowed({id: dev.node.json("runs", "show", id) for id in runs}, runs) == runs

    def test_its_chat_goes_on_and_the_new_run_is_rewound(self, server, dev):
        check_the_chat_goes_on(server, dev)
        [last] = dev.node.json("runs", "list", "--chat", "work", "--limit", "1")
        fork = dev.node.json("runs", "rewind", last["run"], "--step", "0", "--fork", "twin")
        history = say(server, Sandbox(dev.node, "twin"), fork["chat"])
        assert calls(history)[:3] == OLD_CALLS and "AGAIN" not in json.dumps(history)

    def test_its_failed_run_resumes(self, server, dev, old):
        check_the_failed_run_resumes(server, dev, old["failed"])

    def test_its_notes_and_chats_are_remembered(self, dev):
        check_the_memory(dev)
