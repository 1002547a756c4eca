"""/metrics, /healthz and `top`."""

import os
import pty
import signal

from prometheus_client.parser import text_string_to_metric_families


def samples(node):
    families = text_string_to_metric_families(node.ask("GET /metrics").data.decode())
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_parse_and_follow_the_sandboxes(node, sandbox):
    box, stopped = sandbox("--memory", "256M"), sandbox()
    node.cli("sandbox", "stop", stopped.name)
    before = samples(node)
    box.sh("head -c 32M /dev/zero > /dev/shm/f")
    node.ask("GET /metrics", key="wrong")
    after = samples(node)
    assert after["splox_sandboxes", "running"] == after["splox_sandboxes", "stopped"] == 1
    assert after["splox_sandbox_memory_limit_bytes", box.name] == 256 << 20
    assert after["splox_sandbox_memory_bytes", box.name] >= 32 << 20
    cpu = ("splox_sandbox_cpu_seconds_total", box.name)
    assert after[cpu] > before[cpu]
    assert after["splox_http_responses_total", "401"] == 1
    assert after[("splox_longest_turn_seconds",)] >= after[("splox_recent_turn_seconds",)] > 0


def test_a_draining_node_is_not_healthy(node):
    node.cli("drain")
    health = node.ask("GET /healthz")
    assert (health.status, health.data) == (503, b"draining\n")
    assert samples(node)[("splox_node_draining",)] == 1
    node.cli("drain", "--cancel")
    assert node.ask("GET /healthz").status == 200


def test_top_puts_the_busiest_first_and_redraws_a_terminal(node, sandbox):
    idle, busy = sandbox(), sandbox()
    busy.sh("yes > /dev/null &")
    rows = node.json("top", "--interval", "300ms")
    assert [row["name"] for row in rows] == [busy.name, idle.name]
    assert rows[0]["cpu_percent"] > rows[1]["cpu_percent"] and rows[0]["memory_bytes"] > 0
    assert "2 of 2 sandboxes running" in node.cli("top", "--interval", "100ms").stdout.decode()

    ours, theirs = pty.openpty()
    with node.spawn("top", "--interval", "100ms", stdout=theirs) as top:
        shown = b""
        while shown.count(b"\x1b[J") < 2:
            shown += os.read(ours, 4096)
        top.send_signal(signal.SIGINT)
    for end in (ours, theirs):
        os.close(end)
    assert shown.count(busy.name.encode()) >= 2
