import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Interpreter, eventually } from "./sdk.mjs";

const box = await Interpreter.create({ envs: { A: "sandbox" } });
after(() => box.kill());
const text = async (code, options) => (await box.runCode(code, options)).text;
const printed = async (code, options) => (await box.runCode(code, options)).logs.stdout.join("");

// Fires the SDK's timer when the code first prints, so that it is the code that is interrupted.
async function timesOut(t, code, options) {
  const timeoutMs = 123_456;
  const { mock } = t.mock.method(globalThis, "setTimeout");
  const onStdout = () => mock.calls.find((call) => call.arguments[1] === timeoutMs).arguments[0]();
  await assert.rejects(box.runCode(code, { ...options, timeoutMs, onStdout }), {
    name: "TimeoutError",
  });
}

test("code keeps its state, and gives its output and last value", async () => {
  const first = await box.runCode(
    "import os, sys\nx = 20\nprint('é\\0')\nprint('ü', file=sys.stderr)",
  );
  assert.deepEqual([first.logs.stdout.join(""), first.logs.stderr.join("")], ["é\0\n", "ü\n"]);
  assert.deepEqual([first.results, first.error], [[], undefined]);
  const second = await box.runCode("x + 22");
  assert.deepEqual([second.text, second.executionCount], ["42", 2]);
  assert.equal(await printed("_ = os.system('echo child')"), "child\n");
  assert.equal(await printed("%matplotlib inline\n!echo $A"), "sandbox\n");
  assert.equal(await text("import asyncio\nawait asyncio.sleep(0, 7)"), "7");
  assert.equal((await printed("print('é' * 1_000_000)")).length, 1_000_001);
  assert.equal(await text("os.environ['A']", { envs: { A: "once" } }), "once");
  assert.equal(await text("os.environ['A']"), "sandbox");
});

test("code sees the sandbox's files", async () => {
  await box.files.write("numbers.txt", "1 2 3");
  assert.equal(await text("sum(map(int, open('numbers.txt').read().split()))"), "6");
});

test("output comes while the code runs", async () => {
  const code =
    "import os, time\nprint('waiting')\nwhile not os.path.exists('go'): time.sleep(0.01)";
  assert.equal(
    (await box.runCode(code, { onStdout: () => box.files.write("go", "") })).error,
    undefined,
  );
});

test("an exception is reported, and the state stays", async () => {
  const { error } = await box.runCode("y = 1\ny / 0");
  assert.deepEqual([error.name, error.value], ["ZeroDivisionError", "division by zero"]);
  assert.match(error.traceback, /y \/ 0/);
  const unprintable = "class Odd(Exception):\n  def __str__(self): raise self\nraise Odd";
  const cases = {
    "def (": "SyntaxError",
    "exit(1)": "SystemExit",
    "input()": "EOFError",
    [unprintable]: "Odd",
  };
  for (const [code, name] of Object.entries(cases))
    assert.equal((await box.runCode(code)).error.name, name);
  await box.runCode("class Odd:\n  def _repr_json_(self): return {1: {2}, 3: float('nan')}\nOdd()");
  assert.equal(await text("y"), "1");
});

test("values show themselves as in a notebook", async () => {
  const page = "class Page:\n  def _repr_html_(self): return '<b>'\ndisplay(Page())\n{'a': [1]}";
  const [shown, last] = (await box.runCode(page)).results;
  assert.deepEqual([shown.html, shown.isMainResult, last.json], ["<b>", false, { a: [1] }]);
  const plot = await box.runCode("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()");
  assert.equal(Buffer.from(plot.results[0].png, "base64").toString("latin1", 1, 4), "PNG");
});

test("a time-out interrupts the code, and the state stays", async () => {
  await box.runCode("z = 5");
  const endless = box.runCode("while True: pass", { timeoutMs: 300 });
  const queued = box.runCode("import time; time.sleep(600)", { timeoutMs: 100 });
  await Promise.all([endless, queued].map((run) => assert.rejects(run, { name: "TimeoutError" })));
  assert.equal(await text("z"), "5");
});

test("an interpreter that dies is reported and replaced", async () => {
  assert.equal((await box.runCode("import os; w = 1; os._exit(9)")).error.name, "ContextEnded");
  assert.equal((await box.runCode("w")).error.name, "NameError");
});

test("contexts are apart, and are listed, restarted and removed", async () => {
  const context = await box.createCodeContext({ cwd: "/tmp" });
  assert.equal(await text("import os; own = 1; os.getcwd()", { context }), "/tmp");
  assert.equal((await box.runCode("own")).error.name, "NameError");
  assert.deepEqual(
    (await box.listCodeContexts()).find(({ id }) => id === context.id),
    context,
  );
  const pid = await text("os.getpid()", { context });
  await box.restartCodeContext(context);
  assert.equal((await box.runCode("own", { context })).error.name, "NameError");
  await eventually(async () => !(await box.files.exists(`/proc/${pid}`)));
  await box.removeCodeContext(context);
  await assert.rejects(box.runCode("1", { context }), /no such context/);
  const lost = await box.createCodeContext({ cwd: "/missing" });
  assert.match((await box.runCode("1", { context: lost })).error.value, /\/missing/);
});

test("bash keeps its state, and other languages are refused", async (t) => {
  const bash = { language: "bash" };
  assert.equal(
    await printed("cd /tmp; v='é'; f() { echo $v $PWD $A; }; cat; f", bash),
    "é /tmp sandbox\n",
  );
  assert.equal(await printed("f", { ...bash, envs: { A: "it's once" } }), "é /tmp it's once\n");
  assert.equal((await box.runCode("(exit 3)", bash)).error.value, "exit status 3");
  assert.ok((await box.runCode("if 'open", bash)).error);
  await timesOut(t, "sh -c 'echo began; exec sleep 600'", bash);
  assert.equal(await printed("f", bash), "é /tmp sandbox\n");
  await box.runCode("exit", bash);
  assert.equal(await printed("echo new $v", bash), "new\n");
  await assert.rejects(box.runCode("1", { language: "r" }), /commands\.run/);
});

test("javascript keeps its state", async (t) => {
  const js = { language: "js" };
  assert.equal(await printed("const a = await Promise.resolve(20); console.log('é')", js), "é\n");
  assert.equal(await text("const b = [a + 22]; b", js), "[ 42 ]");
  assert.equal(await text("const b = NaN; b", js), "NaN");
  assert.equal(await text("require('os').EOL + process.env.A", { ...js, envs: { A: "1" } }), "\n1");
  assert.equal(await text("process.env.A", js), "sandbox");
  const cases = { "null.a": "TypeError", "if (": "SyntaxError", "throw 1": "Error" };
  for (const [code, name] of Object.entries(cases)) {
    assert.equal((await box.runCode(code, js)).error.name, name);
  }
  assert.equal((await printed("console.log('x'.repeat(1e6))", js)).length, 1_000_001);
  await timesOut(t, "console.log('began'); for (;;);", js);
  assert.equal(await text("typeof a", js), "undefined");
});

test("a pause keeps the state, and a fork has none", async (t) => {
  await box.runCode("kept = 3");
  await box.pause();
  await box.connect();
  assert.equal(await text("kept"), "3");
  const [fork] = await box.fork();
  t.after(() => fork.kill());
  assert.equal((await fork.runCode("kept")).error.name, "NameError");
});

test("an image without Python says so", async (t) => {
  const tiny = await Interpreter.create("tiny");
  t.after(() => tiny.kill());
  assert.match((await tiny.runCode("1")).error.value, /python3/);
});
