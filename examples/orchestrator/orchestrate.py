"""Runs a job's shell command in its own sandbox, on the first node that has room for it.

    python orchestrate.py --identity acme.pem --node node1:7419 --node node2:7419 JOB COMMAND

It needs pycapnp 2, and without the node's package `--schema rpc/node.capnp`.
Repeat a JOB, and the command finds the files of the last one.
"""

import argparse
import asyncio
import json
import ssl
import sys
from pathlib import Path
from typing import Any

import capnp  # type: ignore[import]

INSTALLED_SCHEMA = "/usr/share/splox-node/node.capnp"


async def connect(api: Any, address: str, identity: Path) -> tuple[Any, Any]:
    """The connection, which must be kept, and its Node."""
    tls = ssl.create_default_context(cafile=identity)  # An identity ends with its authority.
    tls.load_cert_chain(identity)
    host, _, port = address.rpartition(":")
    stream = await capnp.AsyncIoStream.create_connection(host.strip("[]"), int(port), ssl=tls)
    connection = capnp.TwoPartyClient(stream)
    return connection, connection.bootstrap().cast_as(api.Node)


async def place(nodes: list[Any], job: str) -> tuple[Any, Any]:
    """The job's node and sandbox. A node that has the job comes first, then the emptiest."""
    spec = {"labels": [{"key": "job", "value": job}], "idleSeconds": 600}
    ranked = []
    for node in nodes:
        has_job = len((await node.listSandboxes(labels=spec["labels"])).sandboxes) > 0
        ranked.append((not has_job, (await node.status()).status.capacity.sandboxes, node))
    for *_, node in sorted(ranked, key=lambda entry: entry[:2]):
        try:
            return node, (await node.createSandbox(job, spec=spec, ifAbsent=True)).sandbox
        except capnp.KjException as refusal:
            if refusal.type != "OVERLOADED":  # Another node would say the same.
                raise
            print(refusal.description, file=sys.stderr)
    sys.exit("no node has room")


async def main(options: argparse.Namespace) -> int:
    api = capnp.load(options.schema, imports=[str(Path(capnp.__file__).parent.parent)])

    class Events(api.EventSink.Server):  # type: ignore[name-defined, misc]
        async def event(self, json: str, **_: Any) -> None:
            print(json, file=sys.stderr)

    connections = [await connect(api, address, options.identity) for address in options.node]
    node, sandbox = await place([node for _, node in connections], options.job)
    following = node.events(query={"from": -5, "sandbox": options.job}, sink=Events())
    run = sandbox.standingRun("").run  # Pipelined: no round trip of its own.
    arguments = json.dumps({"command": options.command, "timeout": 3600, "timeout_seconds": 3600})
    result = (await run.call(tool="compute_exec", arguments=arguments)).result
    del following  # Dropping a call ends it.
    if result.which() == "error":
        sys.exit(result.error.message)
    ran = json.loads(result.value)
    sys.stdout.write(ran["stdout"])
    sys.stderr.write(ran["stderr"])
    return int(ran["exit_code"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--node", action="append", required=True, metavar="HOST:PORT")
    parser.add_argument("--identity", type=Path, required=True)
    parser.add_argument("--schema", default=INSTALLED_SCHEMA)
    parser.add_argument("job")
    parser.add_argument("command")
    sys.exit(asyncio.run(capnp.run(main(parser.parse_args()))))
