import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox, Secret, Template, Volume, create, eventually, ids, raw, sh } from "./sdk.mjs";

const HOUR = 3_600_000;
const stateOf = async (box) => (await box.getInfo()).state;

test("a sandbox is described, reached again by its id, and killed", async () => {
  const metadata = { owner: "Zoë" };
  const box = await Sandbox.create({ metadata, envs: { A: "é=1" }, timeoutMs: HOUR });
  const info = await box.getInfo();
  assert.deepEqual([info.state, info.templateId, info.metadata], ["running", "base", metadata]);
  assert.equal(Math.round((info.endAt - info.startedAt) / HOUR), 1);
  assert.ok(info.cpuCount >= 1 && info.memoryMB > 0);
  const again = await Sandbox.connect(box.sandboxId);
  assert.equal(await sh(again, "echo $A $E2B_SANDBOX_ID"), `é=1 ${box.sandboxId}\n`);
  assert.deepEqual((await box.getInfo()).endAt, info.endAt, "connect does not shorten its time");
  assert.equal(await box.isRunning(), true);

  assert.deepEqual([await box.kill(), await box.kill()], [true, false]);
  assert.equal(await box.isRunning(), false);
  const gone = { name: "SandboxNotFoundError" };
  await assert.rejects(box.getInfo(), gone);
  await assert.rejects(box.setTimeout(HOUR), gone);
  await assert.rejects(Sandbox.connect(box.sandboxId), gone);
  await assert.rejects(box.commands.run("true"), gone);
  await assert.rejects(box.files.read("a"), /sandbox was not found/);
});

test("a list is filtered by metadata and state, and comes in pages", async (t) => {
  const odd = { "a b&c=é": "100% +&=/ü" };
  const boxes = [];
  for (const metadata of [odd, odd, { other: "" }]) boxes.push(await create(t, { metadata }));
  const [first, second, third] = boxes.map((box) => box.sandboxId);
  assert.deepEqual(await ids({ query: { metadata: odd } }), [second, first]);
  assert.deepEqual(await ids({ query: { metadata: { other: "x" } } }), []);
  await boxes[1].pause();
  assert.deepEqual(await ids({ query: { state: ["paused"] } }), [second]);
  assert.deepEqual(await ids({ query: { state: ["running"] } }), [third, first]);
  assert.deepEqual(await ids({ query: { template: "tiny" } }), []);
  const startedAfter = (await boxes[2].getInfo()).startedAt;
  assert.deepEqual(await ids({ query: { startedAfter } }), [third]);
  const pages = [];
  for (const list = Sandbox.list({ limit: 2, order: "asc" }); list.hasNext;) {
    pages.push((await list.nextItems()).map((info) => info.sandboxId));
  }
  assert.deepEqual(pages, [[first, second], [third]]);
});

test("at its time-out a sandbox is killed, or paused if it asked", async (t) => {
  const killed = await create(t);
  const paused = await create(t, { lifecycle: { onTimeout: "pause" } });
  const waking = await create(t, { lifecycle: { onTimeout: "pause", autoResume: true } });
  const extended = await create(t);
  const { pid } = await waking.commands.run("sleep 600", { background: true });
  await extended.setTimeout(HOUR);
  for (const box of [killed, paused, waking]) await box.setTimeout(1);
  await eventually(async () => (await stateOf(waking)) === "paused");
  assert.deepEqual(await ids({ query: { state: ["running"] } }), [extended.sandboxId]);
  await assert.rejects(killed.getInfo(), { name: "SandboxNotFoundError" });
  await assert.rejects(paused.files.read("a"), /paused/);
  assert.equal(await sh(waking, `cat /proc/${pid}/comm`), "sleep\n");
  assert.equal(await stateOf(waking), "running");
});

test("a pause keeps the processes, unless it is told not to", async (t) => {
  const box = await create(t);
  await box.files.write("kept", "yes");
  const cat = await box.commands.run("cat", { background: true, stdin: true });
  assert.deepEqual([await box.pause(), await box.pause()], [true, false]);
  assert.deepEqual([await box.isRunning(), await stateOf(box)], [false, "paused"]);
  await assert.rejects(box.commands.run("true"));
  await box.connect();
  await cat.sendStdin("still here");
  await cat.closeStdin();
  assert.equal((await cat.wait()).stdout, "still here");

  for (const [keepMemory, onResume] of [[false], [true, "reboot"]]) {
    await box.commands.run("sleep 600", { background: true });
    await box.pause({ keepMemory });
    await box.connect({ onResume });
    assert.deepEqual(await box.commands.list(), []);
    assert.equal(await box.files.read("kept"), "yes");
  }
});

test("pauses and resumptions at once leave it as it is reported", async (t) => {
  const box = await create(t);
  for (let round = 0; round < 8; ++round) {
    const calls = [() => box.connect(), () => box.pause({ keepMemory: round % 4 < 2 })];
    await Promise.all((round % 2 ? calls : calls.reverse()).map((call) => call()));
    if ((await stateOf(box)) === "paused") await box.connect();
    assert.equal(await sh(box, "echo awake"), "awake\n");
  }
});

test("a kill ends what is in progress", async () => {
  const box = await Sandbox.create();
  const { promise: watched, resolve: onExit } = Promise.withResolvers();
  await box.files.watchDir("/tmp", () => {}, { onExit });
  const command = await box.commands.run("sleep 600", { background: true });
  await box.kill();
  await assert.rejects(command.wait(), { name: "TimeoutError" });
  assert.equal((await watched).name, "TimeoutError");
});

test("forks have the files and variables, no process, and tokens of their own", async (t) => {
  const box = await create(t, { envs: { A: "1" }, metadata: { m: "1" } });
  await box.files.write("file", "before");
  await box.commands.run("sleep 600", { background: true });
  const forks = await box.fork({ count: 2 });
  t.after(() => Promise.all(forks.map((fork) => fork.kill())));
  await forks[0].files.write("file", "changed");
  const seen = await Promise.all([box, ...forks].map((each) => sh(each, "echo $A $(cat file)")));
  assert.deepEqual(seen, ["1 before\n", "1 changed\n", "1 before\n"]);
  assert.deepEqual(await forks[1].commands.list(), []);
  assert.equal((await box.commands.list()).length, 1);
  assert.notEqual(forks[0].envdAccessToken, box.envdAccessToken);

  await box.pause();
  forks.push(...(await box.fork()));
  assert.equal(await forks[2].files.read("file"), "before");
  assert.equal(await stateOf(box), "paused");
});

test("a snapshot outlasts its sandbox, and is a template", async (t) => {
  const box = await create(t, { envs: { A: "1", B: "1" } });
  await box.files.write("file", "then");
  const snapshot = await box.createSnapshot({ name: "prêt" });
  await box.files.write("file", "later");
  assert.deepEqual(await box.listSnapshots().nextItems(), [snapshot]);
  assert.deepEqual(await ids(), [box.sandboxId]);
  await box.kill();
  const copy = await create(t, snapshot.snapshotId, { envs: { B: "2" } });
  assert.equal(await sh(copy, "echo $A $B $(cat file); echo mine > file"), "1 2 then\n");
  assert.equal(await (await create(t, "prêt")).files.read("file"), "then");
  await assert.rejects(Sandbox.connect(snapshot.snapshotId), { name: "SandboxNotFoundError" });
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), true);
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), false);
  assert.equal(await copy.files.read("file"), "mine\n");
  await assert.rejects(Sandbox.create(snapshot.snapshotId), /image/);
});

test("a template is an image, and file calls need nothing of it", async (t) => {
  const box = await create(t, "tiny");
  assert.equal((await box.getInfo()).templateId, "tiny");
  assert.equal(await box.files.exists("/usr/bin/python3"), false);
  await box.files.write("a/b", "text");
  assert.equal(await box.files.read("a/b"), "text");
  await assert.rejects(box.commands.run("true"), /\/bin\/bash/);
  await assert.rejects(Sandbox.create("missing"), /image.*missing/);
  assert.deepEqual(
    [await Template.exists("tiny"), await Template.exists("missing")],
    [true, false],
  );
});

test("metrics show what it uses", async (t) => {
  const box = await create(t);
  const before = (await box.getMetrics()).at(-1);
  assert.ok(before.memUsed > 0 && before.memUsed < before.memTotal, JSON.stringify(before));
  assert.ok(before.cpuCount >= 1 && before.cpuUsedPct >= 0 && before.cpuUsedPct <= 100);
  assert.ok(before.diskUsed < before.diskTotal && before.timestamp > new Date(2020, 1));
  assert.deepEqual(await box.getMetrics({ start: new Date(Date.now() + HOUR) }), []);
  assert.deepEqual(await box.getMetrics({ end: new Date(Date.now() - HOUR) }), []);
  const hog = "python3 -c 'import time; a = b\"x\" * (64 << 20); time.sleep(600)'";
  await box.commands.run(hog, { background: true });
  await eventually(async () => {
    const all = await box.getMetrics();
    return all.some((each) => each.memUsed > 64 << 20) && all.some((each) => each.cpuUsedPct > 0);
  });
});

test("what the node lacks is refused with the reason", async () => {
  await assert.rejects(Template.build(Template().fromImage("a"), "b"), /node's images/);
  await assert.rejects(Volume.create("data"), /no volumes/);
  await assert.rejects(Secret.create("name", "value"), /in its config/);
  await assert.rejects(Sandbox.create({ volumeMounts: { "/data": "data" } }), /no volumes/);
  await assert.rejects(Sandbox.create({ mcp: { fetch: {} } }), /MCP gateway/);
  const iam = { tokens: { aws: { audience: "a", tokenType: "JWT-SVID" } } };
  await assert.rejects(Sandbox.create({ iam }), /identity/);
  assert.deepEqual(await ids(), []);
});

test("a request that is no good makes no sandbox", async () => {
  const bodies = ["{", "[]", { timeout: -1 }, { timeout: "1" }, { metadata: { a: 1 } }];
  bodies.push({ envVars: ["A"] }, { envVars: { "A=B": "" } }, { envVars: { A: "\0" } });
  bodies.push({ templateID: 1 }, { network: { allowOut: "a.test" } });
  for (const body of bodies) {
    assert.equal((await raw("POST", "/v2/sandboxes", body)).status, 400, JSON.stringify(body));
  }
  assert.deepEqual(await ids(), []);
});

test("the routes of earlier SDKs are served", async () => {
  const { status, body } = await raw("POST", "/sandboxes", { templateID: "base", timeout: 60 });
  assert.equal(status, 201);
  assert.equal((await raw("POST", `/sandboxes/${body.sandboxID}/connect`, {})).status, 200);
  assert.equal((await raw("GET", "/sandboxes")).body[0].sandboxID, body.sandboxID);
  assert.equal(await Sandbox.kill(body.sandboxID), true);
});
