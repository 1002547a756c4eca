"""Run by pycapnp's Python: scenarios.py NAME SCHEMA HOST:PORT IDENTITY."""

import asyncio
import concurrent.futures
import contextlib
import json
import socket
import ssl
import struct
import sys
import tempfile
from pathlib import Path

import capnp

NAME, SCHEMA, ADDRESS, IDENTITY = sys.argv[1:]
HOST, PORT = ADDRESS.split(":")
PACKAGE = Path(capnp.__file__).parent
API = capnp.load(SCHEMA, imports=[str(PACKAGE.parent)])


def tls_of(identity):
    context = ssl.create_default_context(cafile=identity)
    context.load_cert_chain(identity)
    return context


TLS = tls_of(IDENTITY)
CONNECTIONS = []


async def connect(tls=TLS):
    stream = await capnp.AsyncIoStream.create_connection(HOST, int(PORT), ssl=tls)
    CONNECTIONS.append(capnp.TwoPartyClient(stream))
    return CONNECTIONS[-1].bootstrap().cast_as(API.Node)


async def another_tenant():
    return await connect(tls_of(Path(IDENTITY).with_name("beta.pem")))


async def refusal(call):
    try:
        await call
    except capnp.KjException as error:
        return error
    raise AssertionError("it was not refused")


async def shell(run, command):
    reply = await run.call(tool="compute_exec", arguments=json.dumps({"command": command}))
    return json.loads(reply.result.value)["stdout"]


async def concurrent_creates(node):
    made = await asyncio.gather(*(node.createSandbox("once", ifAbsent=True) for _ in range(8)))
    assert [each.existed for each in made] == [False] + [True] * 7
    infos = [(await each.sandbox.inspect()).info for each in made]
    assert len({(info.id, str(info.state)) for info in infos}) == 1 and infos[0].state == "running"
    other = await refusal(node.createSandbox("once", spec={"pids": 99}, ifAbsent=True))
    assert other.type == "FAILED" and "another spec" in other.description


async def mentions_an_actor(node):
    sent = await node.send("@one hello", key="k")
    letter = (await sent.actor.awaitAnswer(sent.letter.id)).letter
    assert (letter.status, letter.answer, letter.source) == ("completed", "by RPC", "tls:acme")
    assert (await node.send("@one hello", key="k")).repeated
    assert "@NAME" in (await refusal(node.send("hello"))).description


async def a_run_held_through_sleep(node):
    sandbox = (await node.createSandbox("sleepy", spec={"idleSeconds": 0.3})).sandbox
    run = (await sandbox.standingRun("held")).run
    await shell(run, "echo kept > file")
    while not (await sandbox.inspect()).info.asleep:
        await asyncio.sleep(0.05)
    assert await shell(run, "cat file") == "kept\n"
    await run.cancel()
    assert "has ended" in (await refusal(shell(run, "true"))).description


class SlowEvents(API.EventSink.Server):
    def __init__(self):
        self.events = []

    async def event(self, _context, **_):
        await asyncio.sleep(0.001)
        self.events.append(json.loads(_context.params.json))


class SlowBytes(API.ByteSink.Server):
    def __init__(self):
        self.bytes = b""

    async def write(self, bytes, **_):
        await asyncio.sleep(0.01)
        self.bytes += bytes

    async def end(self, **_):
        pass


async def every_event_of_a_run(node):
    sandbox = (await node.getSandbox("follows")).sandbox
    run = (await sandbox.startRun({"message": "Work."})).run
    live, later = SlowEvents(), SlowEvents()
    await run.follow(sink=live)
    stored = [event for event in live.events if "seq" in event]
    assert [event["seq"] for event in stored] == list(range(len(stored))) and len(stored) > 18
    assert stored[-1]["type"] == "run.finished"
    await run.follow(sink=later)
    assert later.events == stored


async def every_event_of_a_fleets_run(node):
    fleet = (await node.fleet()).fleet
    message = json.dumps(["do", *["true"] * 6])
    submitted = await fleet.submit(request={"message": message}, sandbox="follows")
    live, later = SlowEvents(), SlowEvents()
    await submitted.run.follow(sink=live)
    stored = [event for event in live.events if "seq" in event]
    assert [event["seq"] for event in stored] == list(range(len(stored))) and len(stored) > 14
    assert (stored[-1]["type"], stored[-1]["status"]) == ("run.finished", "completed")
    await (await fleet.getRun(submitted.id)).run.follow(sink=later)
    assert later.events == stored


async def every_entry_of_both_logs(node):
    for number in range(10):
        made = await node.createSandbox(f"logged{number}")
        await made.sandbox.remove()
    for method in node.events, node.audit:
        sink = SlowEvents()
        await method(query={"from": 0, "wait": False}, sink=sink)
        assert "logged9" in sink.events[-1]["sandbox"] and len(sink.events) >= 20


async def every_byte_of_each_stream(node):
    sandbox = (await node.createSandbox("streams")).sandbox
    lines = "".join(f"{number}\n" for number in range(1, 400001)).encode()
    out, err, tree, read, archive = (SlowBytes() for _ in range(5))
    script = b"seq 400000 | tee lines; for n in 1 2 3; do echo $n >&2; sleep 0.001; done"
    started = await sandbox.exec(command={"argv": [b"sh", b"-c", script]}, stdout=out, stderr=err)
    await started.process.wait()
    assert (out.bytes, err.bytes) == (lines, b"1\n2\n3\n")
    await (await sandbox.copyOut(path=b"lines", tree=tree)).process.wait()
    assert tree.bytes.endswith(lines)
    await (await sandbox.useFile({"kind": "read", "path": "lines"}, read)).process.wait()
    assert read.bytes.endswith(lines)
    await sandbox.exportTo(archive)
    imported = await node.importSandbox("streamed")
    await imported.archive.write(archive.bytes)
    await imported.archive.end()
    await imported.job.wait()


async def too_many_calls(node):
    class Sink(API.EventSink.Server):
        async def event(self, **_):
            pass

    sink = Sink()
    waiting = [node.events(query={"from": 1 << 60}, sink=sink) for _ in range(4096)]
    error = await refusal(node.status())
    assert error.type == "OVERLOADED" and "4096 calls" in error.description and waiting
    assert "4096 calls" in (await refusal((await connect()).status())).description
    await (await another_tenant()).status()


async def too_many_bytes_in_calls(node):
    """The bulk is in a field that the node does not know, so that no time goes to parsing it."""
    with tempfile.NamedTemporaryFile("w", suffix=".capnp") as schema:
        schema.write(f"""@0xd1c2b3a495867768; interface Run @{API.Run.schema.node.id:#x} {{
            unused @0 ();
            call @1 (tool :Text, arguments :Text, timeout :Float64, bulk :Data); }}""")
        schema.flush()
        parser = capnp.SchemaParser()
        padded = parser.load(schema.name).Run
    await node.createSandbox("heavy")
    calls, bulk = [], bytes(45 << 20)
    for connection in node, await connect():
        sandbox = (await connection.getSandbox("heavy")).sandbox
        run = (await sandbox.standingRun("held")).run.cast_as(padded)
        for _ in range(3):
            calls.append(refusal(run.call("compute_exec", '{"command": "sleep 600"}', 0, bulk)))
    error = await next(asyncio.as_completed(calls))
    assert error.type == "OVERLOADED" and "256 MiB in calls" in error.description


async def too_many_objects(node):
    await node.createSandbox("held")
    second, held = await connect(), []
    for connection in [node, second] * 7 + [node]:
        held += await asyncio.gather(*(connection.getSandbox("held") for _ in range(1024)))
    error = await refusal(asyncio.gather(*(second.getSandbox("held") for _ in range(1024))))
    assert error.type == "OVERLOADED" and "16384 sandboxes" in error.description
    await (await another_tenant()).createSandbox()


async def too_many_standing_runs(node):
    sandbox = (await node.createSandbox()).sandbox
    runs = [(await sandbox.standingRun(f"run{number}")).run for number in range(64)]
    assert (await refusal(sandbox.standingRun("more"))).type == "OVERLOADED"
    await runs[0].cancel()
    await sandbox.standingRun("more")


class RawPeer:
    """Writes the protocol's messages itself, so that it can leave out what a library would do."""

    def __init__(self):
        self.messages = capnp.load(
            "/usr/include/capnp/rpc.capnp", imports=[str(PACKAGE.parent)]
        ).Message
        self.socket = TLS.wrap_socket(
            socket.create_connection((HOST, int(PORT)), 60), server_hostname=HOST
        )
        self.socket.settimeout(3)
        self.socket.sendall(self.messages.new_message(bootstrap={"questionId": 0}).to_bytes())

    def ask(self, method, count):
        """Calls a method of the Node without ever finishing, until the node stops reading."""
        call = {"interfaceId": API.Node.schema.node.id, "methodId": method, "params": {}}
        call["target"] = {"promisedAnswer": {"questionId": 0}}
        mark = struct.pack("<I", 0xFEEDFACE)
        frame = self.messages.new_message(call={"questionId": 0xFEEDFACE, **call}).to_bytes()
        frames = (frame.replace(mark, struct.pack("<I", 1 + number)) for number in range(count))
        with contextlib.suppress(OSError):
            self.socket.sendall(b"".join(frames))

    def await_end(self):
        self.socket.settimeout(60)
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            while self.socket.recv(1 << 20):
                pass


async def a_huge_message(node):
    peer = RawPeer()
    peer.socket.sendall(struct.pack("<II", 0, (65 << 20) // 8))
    peer.await_end()
    await node.status()


async def unfinished_questions(node):
    peer = RawPeer()
    reading = asyncio.to_thread(peer.await_end)
    peer.ask(method=5, count=65536)  # listArtifacts, whose answers are small.
    await reading
    await node.status()


async def too_many_objects_in_a_message(node):
    peer = RawPeer()
    call = {"questionId": 1, "params": {"capTable": [{"senderHosted": n} for n in range(17)]}}
    peer.socket.sendall(peer.messages.new_message(call=call).to_bytes())
    peer.await_end()
    await node.status()


async def unfinished_messages(node):
    """The node has room for three of them at a time, and takes another as each is given up."""
    nearly_all = struct.pack("<II", 0, (60 << 20) // 8) + bytes(59 << 20)

    def send(peer):
        peer.socket.settimeout(90)
        peer.socket.sendall(nearly_all)
        return peer

    with concurrent.futures.ThreadPoolExecutor(7) as threads:
        sending, sent = [threads.submit(send, RawPeer()) for _ in range(7)], []
        for done in concurrent.futures.as_completed(sending):
            sent.append(done.result())
            await node.status()
            if len(sent) == 3:
                sent.pop(0).socket.close()


async def unread_answers(node):
    env = [{"name": f"V{number}", "value": b"x" * 100_000} for number in range(10)]
    large = await node.createSandbox(spec={"env": env})
    peers = [RawPeer() for _ in range(32)]
    for peer in peers:
        peer.ask(method=4, count=200)  # listSandboxes: 6 GB of answers in all.
    for _ in range(20):
        await asyncio.sleep(0.05)
        await large.sandbox.inspect()


async def main():
    await globals()[NAME](await connect())
    CONNECTIONS.clear()


asyncio.run(capnp.run(main()))
