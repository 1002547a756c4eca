"""What a program in the test's own sandbox may send to /run/splox/tools.sock."""

import json
import subprocess
import textwrap

import host
import pytest
from node import eventually

CLIENT = """
import json, socket, struct, sys
def frame(payload):
    return struct.pack("<I", len(payload)) + payload
def request(command):
    call = {"token": "", "tool": "compute_exec", "args": {"command": command}}
    return frame(json.dumps(call).encode())
def send(data):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect("/run/splox/tools.sock")
    if data:  # Even an empty write fails once the node has refused the connection.
        connection.sendall(data)
    return connection
def reply(connection):
    header = connection.recv(4, socket.MSG_WAITALL)
    if not header:
        return "null"
    return connection.recv(*struct.unpack("<I", header), socket.MSG_WAITALL).decode()
"""


def printed(box, script):
    return json.loads(box.exec("python3", "-c", CLIENT + textwrap.dedent(script)).stdout)


def call_with(args):
    return f"""b'{{"token": "", "tool": "compute_exec", "args": ' + {args} + b'}}'"""


@pytest.mark.parametrize(
    "payload, said",
    [
        ("b'not json'", "as a JSON string"),
        ("b'[1, 2]'", "as a JSON string"),
        ("b'{:}'", "as a JSON string"),
        ("""b'{"token": 1, "tool": "compute_exec"}'""", '"token" as a JSON string'),
        ("""b'{"token": "", "tool": "\\xff"}'""", "UTF-8"),
        ("""b'{"token": "", "tool": "' + b'x' * 10**7 + b'"}'""", "there is no tool"),
        (call_with("b'{\"command\" 1}'"), "cannot be read as JSON"),
        (call_with("b'[' * 10**5 + b']' * 10**5"), "200 levels"),
        (call_with("b'[' + b'{},' * 7 * 10**6 + b'0]'"), "a million values"),
        (call_with("b'\"' + b'x' * (25 << 20) + b'\"'"), "24 MiB"),
    ],
)
def test_a_malformed_request_gets_a_short_error(box, payload, said):
    message = printed(box, f"print(reply(send(frame({payload}))))")["error"]["message"]
    assert said in message
    assert len(message) < 500


@pytest.mark.parametrize("length", [0, (32 << 20) + 1, 0xFFFFFFFF])
def test_an_empty_or_oversized_frame_ends_only_its_connection(box, length):
    assert printed(box, f"print(reply(send(struct.pack('<I', {length}))))") is None
    assert printed(box, "print(reply(send(request('echo hi'))))")["result"]["stdout"] == "hi\n"


def test_closing_the_connection_cancels_the_call(node, box):
    script = """
        import os, time
        connection = send(request("touch begun; sleep 930"))
        while not os.path.exists("begun"): time.sleep(0.01)
        print(1)
    """
    printed(box, script)
    eventually(lambda: not any("sleep 930" in line for line in host.processes(node).values()))


def test_a_sandbox_that_uses_up_its_connections_holds_up_no_other(node, sandbox):
    script = CLIENT + "held = [send(b'x') for _ in range(128)]; print(reply(send(b''))); input()"
    with node.spawn(
        "exec", "-s", sandbox().name, "-i", "--", "python3", "-c", script, stdin=subprocess.PIPE
    ) as hog:
        assert b"128 imported calls" in hog.stdout.readline()
        assert printed(sandbox(), "print(reply(send(request('true'))))")["ok"]
        hog.communicate(b"\n")


def test_unfinished_frames_cost_the_supervisor_a_bounded_memory(node, sandbox):
    script = """
        held, start = [], bytes(30 << 20)
        for _ in range(16):
            held.append(send(struct.pack("<I", 32 << 20)))
            held[-1].settimeout(0.1)
            try:
                held[-1].sendall(start)
            except TimeoutError:
                pass
        print(len(held))
    """
    host.forget_peak_memory(node)
    before = host.peak_memory(node)
    assert printed(sandbox(), script) == 16
    assert host.peak_memory(node) - before < 200 << 20


def test_large_calls_side_by_side_wait_their_turn(box):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        from tools.compute import compute_exec
        count = lambda _: int(compute_exec("sleep 0.2; wc -c", stdin="x" * 15_000_000)["stdout"])
        print(list(ThreadPoolExecutor(7).map(count, range(7))))
    """
    assert printed(box, script) == [15_000_000] * 7
