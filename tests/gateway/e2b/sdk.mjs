// The unmodified SDKs, and what the tests of them share.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"]) {
  assert.match(process.env[name] ?? "", /^https?:\/\/127\.0\.0\.1:/, `${name} must be a test node`);
}

const require = createRequire(new URL("../../../build/npm/", import.meta.url));
export const { Sandbox, Secret, Template, Volume, ALL_TRAFFIC } = require("e2b");
export const { Sandbox: Interpreter } = require("@e2b/code-interpreter");

export async function eventually(condition) {
  for (const end = Date.now() + 60_000; Date.now() < end; ) {
    const value = await condition();
    if (value) return value;
    await sleep(25);
  }
  assert.fail(`still false: ${condition}`);
}

// It is killed after the test `t`.
export async function create(t, ...options) {
  const box = await Sandbox.create(...options);
  t.after(() => box.kill());
  return box;
}

export const sh = async (box, command, options) =>
  (await box.commands.run(command, options)).stdout;

export const ids = async (options) =>
  (await Sandbox.list(options).nextItems()).map((info) => info.sandboxId);

// For requests that the npm SDKs do not make. A body that is not text is sent as JSON.
export async function raw(method, path, body, headers = { "X-API-Key": process.env.E2B_API_KEY }) {
  const response = await fetch(process.env.E2B_API_URL + path, {
    method,
    headers: { "Content-Type": "application/json", ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  const text = await response.text();
  return { status: response.status, body: text && JSON.parse(text) };
}

export const tokenOf = (box) => ({
  "E2b-Sandbox-Id": box.sandboxId,
  "X-Access-Token": box.envdAccessToken,
});
