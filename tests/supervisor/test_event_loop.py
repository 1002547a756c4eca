"""What the supervisor keeps off its event loop. strace watches it, and no time is judged."""

import contextlib
import math
import subprocess

import host
import pytest
from loop.chat_server import answer
from node import Node, write_tree
from supervisor.checkpoints.agents import provider

CONFIG = """
[gateway]
listen = "127.0.0.1:0"
api_key_env = "KEY"
[secrets.TOKEN]
env = "TOKEN"
"""
TOKEN = "a-value-to-hide-0123"
HARNESS = {
    "programs/splox/main.py": """
        from splox import actor, agent
        actor("one", agent("Ada", model="m", provider="mock"), restart_on_error=False)
    """,
    "tools/bulk.py": '''
        def echo(rows: list[dict[str, int]], note: str = "") -> list[dict[str, int]]:
            """Return the rows."""
            return rows
    ''',
}


@pytest.fixture(scope="module")
def node(server):
    with Node(provider(server) + CONFIG, env={"KEY": "k" * 32, "TOKEN": TOKEN}) as running:
        write_tree(running.dir / "harness", HARNESS)
        yield running


@contextlib.contextmanager
def traced(node, *options):
    """Without -f, strace sees only the main thread, which runs the event loop."""
    log = node.dir / "trace"
    argv = ["strace", "-o", log, "-p", str(node.process.pid), *options]
    with subprocess.Popen(argv, stderr=subprocess.PIPE) as strace:
        try:
            assert b"attached" in strace.stderr.readline()
            yield log
        finally:
            strace.terminate()
            try:
                strace.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                strace.kill()  # With -f, it deadlocks if it detaches during a vfork.


@contextlib.contextmanager
def no_flush_on_the_loop(node):
    with traced(node, "-e", "trace=fsync,fdatasync,syncfs,pwrite64") as log:
        yield
    assert "pwrite64(" in log.read_text()
    assert [line for line in log.read_text().splitlines() if line.startswith(("f", "s"))] == []


def log_generation(node):
    """SQLite changes this salt whenever its log starts over."""
    with open(node.state / "node.db-wal", "rb") as log:
        return log.read(20)[16:]


def test_the_status_has_the_longest_turn(node):
    with traced(node, "-e", "trace=pwrite64", "-e", "inject=pwrite64:delay_enter=300ms:when=1"):
        node.cli("drain", "--cancel")  # Its entry in the audit log is a write.
        node.cli("audit")
    status = node.json("status")
    assert status["longest_turn_ms"] >= status["recent_turn_ms"] >= 300
    assert b"Longest turn" in node.cli("status").stdout


def test_the_event_loop_never_flushes(node, server):
    server.expect(answer("done"))
    with no_flush_on_the_loop(node):
        box = node.sandbox()
        node.cli("checkpoint", "create", box.name, "saved")
        node.cli("checkpoint", "restore", box.name, "saved")
        node.cli("sandbox", "ports", box.name, "--share", "8000")
        node.cli("sandbox", "ports", box.name, "--revoke", "8000")
        node.cli("sandbox", "network", box.name, "--allow", "example.test")
        node.cli("sandbox", "rm", box.name)
        node.cli("actor", "up", node.dir / "harness")
        node.cli("actor", "up", node.dir / "harness")
        node.cli("actor", "send", "one", "hello")
        node.cli("actor", "stop", "one")
        node.cli("actor", "rm", "one")


def test_the_event_loop_does_not_flush_when_the_log_starts_over(node):
    node.cli("actor", "up", node.dir / "harness")
    node.cli("actor", "stop", "one")

    def write_until_it_starts_over(most_bytes):
        first, log = log_generation(node), node.state / "node.db-wal"
        while log_generation(node) == first and log.stat().st_size < most_bytes:
            node.cli("actor", "send", "one", "--no-wait", "-", stdin=b"x" * (3 << 20))

    write_until_it_starts_over(72 << 20)  # Most of the way, without the cost of strace.
    with no_flush_on_the_loop(node):
        write_until_it_starts_over(math.inf)
    node.cli("actor", "rm", "one")
    assert host.query(node, "PRAGMA quick_check") == [("ok",)]


def test_mail_whose_flush_fails_is_neither_acknowledged_nor_answered(server):
    server.expect(answer("done"))
    send = "actor", "send", "one", "--key", "k"
    with Node(provider(server) + "[node]\npool = 0") as node:
        write_tree(node.dir / "harness", HARNESS)
        node.cli("actor", "up", node.dir / "harness")
        with traced(node, "-f", "-e", "trace=fdatasync", "-e", "inject=fdatasync:error=EIO"):
            assert "Input/output" in node.refusal(*send, "first")
        # The kernel reports a failed flush only once, so a later one would prove nothing.
        assert "Input/output" in node.refusal(*send, "second")
        assert not server.requests
        node.kill()
        node.start()
        node.cli("actor", "start", "one")
        assert b"done" in node.cli(*send, "third").stdout
        [request] = server.requests
        assert request["messages"][-1]["content"].endswith("third")


def test_arguments_and_results_that_are_large_enough_for_a_thread_are_treated_alike(node, sandbox):
    box = sandbox(harness=HARNESS)
    rows = [{"n" * 100: n} for n in range(1000)]
    assert box.ok("bulk__echo", note=TOKEN, rows=rows) == rows
    assert '"rows[1000].n" must be' in box.error("bulk__echo", rows=[*rows, {"n": ""}])["message"]
    audit = node.cli("audit", "-s", box.name, "--json").stdout.decode()
    assert "[secret TOKEN]" in audit and TOKEN not in audit
    text = 'a "line" \\\n' * 20000
    box.ok("compute_write_file", path="f", content=text)
    assert box.exec("cat", "f").stdout.decode() == text


def test_a_shutdown_ends_an_export_whose_reader_has_stalled():
    with Node() as node:
        box = node.sandbox()
        box.sh("head -c 16M /dev/urandom > f")
        with node.spawn("sandbox", "export", box.name, "-") as export:
            export.stdout.read(1)
            node.cli("shutdown", "--stop-sandboxes")
            # A supervisor that had given up waiting would leave those of the export's sandboxes.
            assert not host.cgroups(node)
            export.stdout.read()
            assert export.wait() != 0
        assert node.process.wait() == 0
