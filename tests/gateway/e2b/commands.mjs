import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Sandbox, eventually, raw, sh, tokenOf } from "./sdk.mjs";

const box = await Sandbox.create({ envs: { A: "sandbox", B: "sandbox" } });
after(() => box.kill());
const background = (command, more) => box.commands.run(command, { background: true, ...more });
const lives = (pid) => box.files.exists(`/proc/${pid}`);

test("a command has its streams, status, directory, variables and user", async () => {
  const done = await box.commands.run("echo é; echo ü >&2; cat");
  assert.deepEqual([done.exitCode, done.stdout, done.stderr], [0, "é\n", "ü\n"]);
  const failure = { name: "CommandExitError", exitCode: 3, stderr: "no\n" };
  await assert.rejects(box.commands.run("echo no >&2; exit 3"), failure);
  assert.equal(await sh(box, "whoami; pwd"), "user\n/home/user\n");
  assert.equal(await sh(box, "id -u; pwd", { user: "root", cwd: "/tmp" }), "0\n/tmp\n");
  assert.equal(await sh(box, "echo $A $B", { envs: { B: "own" } }), "sandbox own\n");
});

test("a command that cannot start says why", async () => {
  await assert.rejects(box.commands.run("true", { cwd: "/missing" }), /\/missing/);
  await assert.rejects(box.commands.run("true", { user: "absent" }), /no user "absent"/);
  await assert.rejects(box.commands.run("echo \0"), { name: "InvalidArgumentError" });
  assert.deepEqual(await box.commands.list(), []);
});

test("much output arrives whole, and many commands run at once", async () => {
  assert.equal(await sh(box, "yes é | head -n 2000000"), "é\n".repeat(2_000_000));
  const numbers = Array.from({ length: 20 }, (_, i) => `${i}`);
  assert.deepEqual(await Promise.all(numbers.map((i) => sh(box, `printf ${i}`))), numbers);
});

test("input goes in while it runs, until it is closed", async () => {
  const cat = await background("cat", { stdin: true });
  await box.commands.sendStdin(cat.pid, "première\n");
  await eventually(() => cat.stdout === "première\n");
  await cat.sendStdin("x".repeat(1 << 20));
  await cat.closeStdin();
  assert.equal((await cat.wait()).stdout.length, 9 + (1 << 20));
  await assert.rejects(cat.sendStdin("late"), { name: "NotFoundError" });
  const deaf = await background("sleep 600");
  await assert.rejects(deaf.sendStdin("a"), /stdin: true/);
  await deaf.kill();
  await assert.rejects(deaf.wait());
});

test("a command outlasts its stream, and is listed and joined again", async () => {
  const command = "echo $$; read line; echo got $line";
  const first = await background(command, { stdin: true, cwd: "/tmp" });
  await eventually(() => first.stdout === `${first.pid}\n`);
  await first.disconnect();
  const other = await Sandbox.connect(box.sandboxId);
  const [listed] = await other.commands.list();
  assert.deepEqual([listed.pid, listed.args.at(-1), listed.cwd], [first.pid, command, "/tmp"]);
  const joined = await Promise.all([box, other].map((each) => each.commands.connect(first.pid)));
  await other.commands.sendStdin(first.pid, "it\n");
  for (const handle of joined) assert.equal((await handle.wait()).stdout, "got it\n");
  await assert.rejects(box.commands.connect(first.pid), { name: "NotFoundError" });
});

test("a command that nobody reads is not held up", async () => {
  const loud = await background("read go; head -c 20M /dev/zero; touch done", { stdin: true });
  await loud.disconnect();
  await box.commands.sendStdin(loud.pid, "\n");
  await eventually(() => box.files.exists("done"));
});

test("kill and the time-out end a command", async () => {
  const killed = await background("sleep 600");
  assert.equal(await box.commands.kill(killed.pid), true);
  await assert.rejects(killed.wait(), { name: "CommandExitError", exitCode: -1 });
  assert.equal(await box.commands.kill(killed.pid), false);
  assert.equal(await box.commands.kill(1), false);
  const late = box.commands.run("sleep 601", { timeoutMs: 300 });
  await assert.rejects(late, { name: "TimeoutError" });
  await (await background("sleep 602", { timeoutMs: 1000 }).catch(() => null))?.disconnect();
  await eventually(async () => (await sh(box, "pgrep -x sleep || true")) === "");
});

test("what a command leaves in the background goes on", async () => {
  const pid = Number(await sh(box, "nohup sleep 600 >/dev/null 2>&1 & echo $!"));
  await sh(box, "true");
  assert.equal(await lives(pid), true);
});

test("a terminal is typed on, resized, joined again and killed", async () => {
  let screen = "";
  const onData = (bytes) => void (screen += Buffer.from(bytes));
  const terminal = await box.pty.create({ cols: 100, rows: 30, onData, envs: { B: "own" } });
  const shows = async (keys, text) => {
    await box.pty.sendInput(terminal.pid, Buffer.from(keys));
    await eventually(() => screen.includes(text));
  };
  await shows("echo $(stty size) $TERM $A $B\n", "30 100 xterm-256color sandbox own");
  await box.pty.resize(terminal.pid, { cols: 50, rows: 10 });
  await terminal.disconnect();
  const joined = await box.pty.connect(terminal.pid, { onData });
  await shows("stty size\n", "10 50");
  await shows("sh -c 'echo $((6 * 7))th; exec sleep 600'\n", "42th");
  await shows("\x03", "^C");
  await shows("echo status $?\n", "status 130");
  assert.equal(await box.pty.kill(terminal.pid), true);
  await assert.rejects(joined.wait(), { exitCode: -1 });

  const second = await box.pty.create({ cols: 80, rows: 24, onData });
  await box.pty.sendInput(second.pid, Buffer.from("exit 7\n"));
  await assert.rejects(second.wait(), { exitCode: 7 });
});

test("the git helpers work", async () => {
  await box.git.init("repo", { initialBranch: "main" });
  await box.files.write("repo/file", "text");
  await box.git.add("repo");
  await box.git.commit("repo", "First", { authorName: "A", authorEmail: "a@example.com" });
  const status = await box.git.status("repo");
  assert.deepEqual([status.currentBranch, status.isClean], ["main", true]);
});

test("a call that is no good is refused", async () => {
  const call = async (method, body, more) =>
    (await raw("POST", `/process.Process/${method}`, body, { ...tokenOf(box), ...more })).status;
  assert.equal(await call("List", "{"), 400);
  assert.equal(await call("List", {}, { "Content-Type": "application/proto" }), 415);
  assert.equal(await call("SendSignal", { process: 1 }), 404);
  assert.equal(await call("StreamInput", {}), 501);
});
