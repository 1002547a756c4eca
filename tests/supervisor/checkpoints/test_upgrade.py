"""Records of format 1."""

import host
from node import Node
from supervisor.checkpoints.agents import create, history, provider, work

BACK_TO_FORMAT_1 = """
    DROP TABLE harness_store; DROP TABLE hook_answers; DROP TABLE download_links;
    DROP INDEX runs_by_sandbox_name; DROP TABLE actors; DROP TABLE letters; DROP TABLE schedules;
    DROP TABLE spent_keys; DROP TABLE past_grants; DROP TABLE lost_grants;
    DROP TRIGGER first_event_deleted; DROP TABLE run_spending; DROP TABLE spending;
    DROP TABLE tenant_spending;
    DROP TABLE unsent_traces; DROP TABLE volumes;
    DROP VIEW kept_runs; DROP TABLE expired_chats;
    DROP INDEX audit_by_tenant; DROP INDEX node_events_by_tenant;
    DROP TRIGGER run_deleted; DROP TABLE memory_index; DROP TABLE memories; DROP TABLE remembered;
    DROP INDEX runs_by_memory; ALTER TABLE runs DROP memory;
    DROP TABLE shares; ALTER TABLE sandboxes DROP note;
    DROP TABLE checkpoints; DROP TABLE steps; DROP TABLE arrivals; DROP INDEX runs_by_follows;
    DROP INDEX runs_by_sandbox; ALTER TABLE runs DROP follows; ALTER TABLE sandboxes DROP disk;
    ALTER TABLE sandboxes DROP last_checkpoint; PRAGMA user_version = 1
"""


def test_their_sandboxes_and_chats_open_whole_and_can_be_rewound_from_then_on(server):
    with Node(provider(server)) as node:
        box, plain = create(node, "dev"), ["--no-checkpoints"]
        for word in ("one", "two", "three"):
            work(server, box, f"echo {word} | tee f", message=word, chat="old", flags=plain)
            work(server, box, message="elsewhere", chat="other", flags=plain)
        node.cli("shutdown")
        node.process.wait()
        for statement in BACK_TO_FORMAT_1.split(";"):
            host.query(node, statement)
        node.start()
        tokens = {"input_tokens": 900, "output_tokens": 63}
        row = {"provider": "mock", "model": "m", **tokens, "requests": 9, "unpriced_requests": 9}
        assert node.json("usage", "--since", "1h")["groups"] == [row]
        spent = [run["total_usage"]["input_tokens"] for run in node.json("runs", "list")]
        assert spent == [100, 200] * 3
        assert [hit["text"] for hit in box.ok("memory_search", query="two")["results"]] == ["two"]
        run = work(server, box, "rm f", message="four", chat="old")["run"]
        node.cli("runs", "rewind", run, "--step", "0")
        assert box.sh("cat f") == "three\n"
        expected = [text for word in ("one", "two", "three") for text in (word, word, "done")]
        assert history(server, box, "old") == [*expected, "four"]
