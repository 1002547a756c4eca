// Uses a sandbox's tools through an official SDK: mcp_client.mjs SDK TRANSPORT WORD...
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const require = createRequire(`${process.env.MODULES}/`);
const [sdk, kind, ...words] = process.argv.slice(2);
const load = (old, current) =>
  require(`@modelcontextprotocol/${sdk === "handshake" ? `sdk/client/${old}.js` : current}`);
const { Client } = load("index", "client");
const { StdioClientTransport } = load("stdio", "client/stdio");
const { StreamableHTTPClientTransport } = load("streamableHttp", "client");

const options = sdk === "stateless" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
const client = new Client({ name: "test", version: "1" }, options);
await client.connect(
  kind === "stdio"
    ? new StdioClientTransport({ command: words[0], args: words.slice(1), env: process.env })
    : new StreamableHTTPClientTransport(new URL(words[0]), {
        requestInit: { headers: { Authorization: `Bearer ${words[1]}` } },
      }),
);
const call = (name, args, rest) =>
  client.callTool({ name, arguments: args }, ...(sdk === "handshake" ? [undefined, rest] : [rest]));
const sh = async (command) => (await call("compute_exec", { command })).structuredContent;

const names = (await client.listTools()).tools.map((tool) => tool.name);
for (const name of ["compute_exec", "repo_clone", "voice__shout"]) assert(names.includes(name), name);
assert.equal((await sh("echo été")).stdout, "été\n");
assert.deepEqual((await call("voice__shout", { text: "été" })).content, [{ type: "text", text: "ÉTÉ" }]);

const denied = await call("compute_exec", { command: "touch forbidden" });
assert(denied.isError && denied.content[0].text.includes("not that word"));
assert.equal((await sh("ls forb*")).exit_code, 2);
assert((await call("voice__shout", { text: 1 })).isError);
await assert.rejects(call("absent", {}), { code: -32602 });

const picture = (await call("compute_read_file", { path: "harness/dot.png" })).content[1];
assert.equal(picture.mimeType, "image/png");
assert.equal(picture.data, (await sh("base64 -w0 harness/dot.png")).stdout);

const stop = new AbortController();
const sleeping = call("compute_exec", { command: "sleep 987" }, { signal: stop.signal });
const until = async (status) => {
  while ((await sh("pgrep -x sleep")).exit_code !== status) await sleep(20);
};
await until(0);
stop.abort();
await assert.rejects(sleeping);
await until(1);

await client.close();
console.log("done");
