import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox, create, ids, raw, tokenOf } from "./sdk.mjs";

const acme = { apiKey: process.env.ACME_KEY };
const rival = { apiKey: process.env.RIVAL_KEY };

test("a wrong key or none is refused", async () => {
  await assert.rejects(Sandbox.create({ apiKey: "e2b_0000" }), { name: "AuthenticationError" });
  assert.equal((await raw("GET", "/v2/sandboxes", undefined, {})).status, 401);
});

test("a tenant has only its own sandboxes and snapshots", async (t) => {
  const box = await create(t, acme);
  const id = box.sandboxId;
  const { snapshotId } = await box.createSnapshot({ name: "ours" });
  t.after(() => Sandbox.deleteSnapshot(snapshotId, acme));
  assert.deepEqual([await ids(acme), await ids(rival)], [[id], []]);
  const gone = { name: "SandboxNotFoundError" };
  for (const call of ["connect", "getInfo", "getMetrics", "pause", "fork", "createSnapshot"]) {
    await assert.rejects(Sandbox[call](id, rival), gone, call);
  }
  await assert.rejects(Sandbox.setTimeout(id, 1, rival), gone);
  await assert.rejects(Sandbox.updateNetwork(id, {}, rival), gone);
  assert.equal(await Sandbox.kill(id, rival), false);
  assert.deepEqual(await Sandbox.listSnapshots(rival).nextItems(), []);
  assert.equal(await Sandbox.deleteSnapshot(snapshotId, rival), false);
  for (const name of [snapshotId, "ours", "tiny"])
    await assert.rejects(Sandbox.create(name, rival), /image/);
  assert.equal(await (await create(t, "ours", acme)).isRunning(), true);
});

test("a tenant's capacity holds, for forks too", async (t) => {
  const box = await create(t, rival);
  const [fork, refused] = await box.fork({ count: 2 });
  t.after(() => fork.kill());
  assert.match(refused.message, /sandboxes/);
  await assert.rejects(Sandbox.create({ ...rival, retries: 0 }), /sandboxes/);
});

test("a full disk is reported as such", async (t) => {
  const box = await create(t, rival);
  const write = box.files.write("large", new ArrayBuffer(80 << 20));
  await assert.rejects(write, { name: "NotEnoughSpaceError" });
  assert.equal(await box.files.exists("large"), false);
  await box.commands.run("sync; head -c 40M /dev/zero > half");
  const { diskUsed, diskTotal } = (await box.getMetrics()).at(-1);
  assert.ok(diskUsed > diskTotal / 2 && diskTotal <= 64 << 20, `${diskUsed} of ${diskTotal}`);
});

test("a sandbox's calls take only its own token", async (t) => {
  const [box, other] = [await create(t), await create(t)];
  const own = tokenOf(box);
  for (const headers of [
    { ...own, "X-Access-Token": other.envdAccessToken },
    { ...own, "X-Access-Token": "" },
    { ...own, "X-Access-Token": "", "E2B-Traffic-Access-Token": box.trafficAccessToken },
  ]) {
    for (const path of ["/process.Process/List", "/files?path=a", "/execute"]) {
      assert.equal((await raw("POST", path, {}, headers)).status, 401, path);
    }
  }
  assert.equal((await raw("POST", "/process.Process/List", {}, own)).status, 200);
});
