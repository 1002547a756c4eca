import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, test } from "node:test";
import { Sandbox, eventually, raw, sh, tokenOf } from "./sdk.mjs";

const box = await Sandbox.create();
const { files } = box;
after(() => box.kill());
const missing = { name: "FileNotFoundError" };
const invalid = { name: "InvalidArgumentError" };

test("bytes come back as they went, in each form of upload and download", async () => {
  const data = Buffer.concat([randomBytes(3 << 20), Buffer.from("\r\n--\r\n")]);
  for (const options of [{}, { gzip: true }, { useOctetStream: true }]) {
    for (const bytes of [data, Buffer.alloc(0)]) {
      await files.write("data", new Blob([bytes]), options);
      assert.ok(bytes.equals(await files.read("data", { format: "bytes", ...options })));
    }
  }
  await files.write("data", new Blob([data]).stream());
  const stream = await files.read("data", { format: "stream" });
  assert.ok(data.equals(Buffer.concat(await Array.fromAsync(stream))));
  assert.equal((await files.read("data", { format: "blob" })).size, data.length);
  assert.match(await files.read("/proc/self/status"), /^Name:/);
});

test("odd names are taken literally", async () => {
  const names = ["é ü 日本", "a+b&c=d?#", "100%25", 'q"uote', "new\nline", "-rf", "$(x);*", "a\\b"];
  const written = await files.write(names.map((name) => ({ path: `many/${name}`, data: name })));
  assert.deepEqual(
    written.map((entry) => entry.path),
    names.map((name) => `/home/user/many/${name}`),
  );
  for (const name of names) {
    assert.equal((await files.write(`one/${name}`, name)).name, name);
    assert.equal(await files.read(`many/${name}`), name);
  }
  assert.deepEqual((await files.list("one")).map((entry) => entry.name).sort(), names.sort());
  await sh(box, "mkdir latin; touch latin/$'\\xe9'");
  assert.equal((await files.list("latin"))[0].name, "\ufffd");
  await assert.rejects(files.write("one/-rf\0b", "other"), invalid);
  await assert.rejects(files.remove("one\0/other"), invalid);
  assert.equal(await files.read("one/-rf"), "-rf");
});

test("entries are described and listed", async () => {
  await files.write("~/tree/sub/deep", "12345", { metadata: { Kind: "a b" } });
  await sh(box, "chmod 640 tree/sub/deep; touch -d @86400 tree/sub/deep; ln -s sub tree/link");
  assert.deepEqual(await files.getInfo("tree/sub/../sub/deep"), {
    name: "deep",
    type: "file",
    path: "/home/user/tree/sub/deep",
    size: 5,
    mode: 0o640,
    permissions: "-rw-r-----",
    owner: "user",
    group: "user",
    modifiedTime: new Date(86_400_000),
    symlinkTarget: undefined,
    metadata: { kind: "a b" },
  });
  const listed = async (...args) => (await files.list(...args)).map((e) => `${e.type} ${e.name}`);
  assert.deepEqual(await listed("tree"), ["symlink link", "dir sub"]);
  assert.deepEqual(await listed("tree/", { depth: 5 }), ["symlink link", "dir sub", "file deep"]);
  assert.deepEqual(await listed("tree/link"), ["file deep"]);
  assert.equal((await files.getInfo("tree/link")).symlinkTarget, "sub");
  assert.equal((await files.write("tree/sub/deep", "")).metadata, undefined);
  assert.equal((await files.getInfo("tree/sub/deep")).mode, 0o640);
});

test("directories are made, moved and removed", async () => {
  assert.deepEqual([await files.makeDir("a/b/c"), await files.makeDir("a/b/c")], [true, false]);
  await files.write("a/b/file", "text");
  assert.equal((await files.rename("a/b", "new/place")).path, "/home/user/new/place");
  await files.rename("new/place", "/tmp/place");
  assert.equal(await files.read("/tmp/place/file"), "text");
  await sh(box, "ln -s /tmp/place link");
  await files.remove("link/");
  assert.equal(await files.exists("/tmp/place/file"), true);
  await files.remove("/tmp/place");
  await files.remove("/tmp/place");
  assert.equal(await files.exists("/tmp/place"), false);
});

test("missing files and the wrong kinds are refused", async () => {
  await sh(box, "mkfifo fifo; touch plain");
  for (const call of ["read", "getInfo", "list"]) await assert.rejects(files[call]("no"), missing);
  await assert.rejects(files.rename("no", "other"), missing);
  await assert.rejects(files.watchDir("no", assert.fail), missing);
  assert.equal(await files.exists("plain/below"), false);
  for (const path of ["/tmp", "fifo", "/dev/zero"]) {
    await assert.rejects(files.read(path), invalid);
    await assert.rejects(files.write(path, "x".repeat(4 << 20)), invalid);
  }
  for (const call of ["list", "makeDir"]) await assert.rejects(files[call]("plain"), invalid);
  await assert.rejects(files.watchDir("plain", assert.fail), invalid);
  await assert.rejects(files.remove(""), invalid);
  await assert.rejects(files.rename("", "/tmp/home"), invalid);
  await assert.rejects(files.read("x".repeat(5000)), invalid);
});

test("a call has its user's rights", async () => {
  await assert.rejects(files.write("/etc/mine", "text"), /Permission denied/);
  await files.write("/etc/mine", "text", { user: "root" });
  await sh(box, "chmod 600 /etc/mine", { user: "root" });
  assert.equal((await files.getInfo("/etc/mine")).owner, "root");
  await assert.rejects(files.read("/etc/mine"), /Permission denied/);
  assert.equal(await files.read("/etc/mine", { user: "root" }), "text");
  await assert.rejects(files.read("/etc/mine", { user: "nobody" }), /Permission denied/);
  await assert.rejects(files.read("/etc/mine", { user: "absent" }), /no user "absent"/);
});

test("a watch reports each kind of change, also in new directories", async () => {
  await files.makeDir("watched/old");
  const flat = [];
  const deep = [];
  const watches = [
    await files.watchDir("watched", (event) => flat.push(`${event.type} ${event.name}`)),
    await files.watchDir("watched", (event) => deep.push(event), {
      recursive: true,
      includeEntry: true,
    }),
  ];
  await sh(box, "cd watched; echo > old/x; echo > é; chmod 600 é; mv é b; rm b; mkdir new");
  await eventually(() => flat.includes("create new"));
  const kinds = ["create é", "write é", "chmod é", "rename é", "create b", "remove b"];
  assert.deepEqual(flat, [...kinds, "create new"]);
  await eventually(() => deep.some((event) => event.name === "new"));
  await files.write("watched/new/file", "12");
  const event = await eventually(() =>
    deep.find((e) => e.type === "write" && e.name === "new/file"),
  );
  assert.deepEqual([event.entry.size, deep[0].name], [2, "old/x"]);
  for (const watch of watches) await watch.stop();
});

test("a watch shows a file's replacement as a write, and no draft", async () => {
  await files.write("replaced/file", "long");
  const seen = [];
  const watch = await files.watchDir("replaced", ({ type, name }) => seen.push(`${type} ${name}`));
  await files.write("replaced/file", "x");
  await files.makeDir("replaced/end");
  await eventually(() => seen.includes("create end"));
  assert.deepEqual([...new Set(seen)], ["write file", "create end"]);
  await watch.stop();
});

test("a watch ends with its directory or its time", async () => {
  const ended = (options) => {
    const { promise, resolve } = Promise.withResolvers();
    return [promise, files.watchDir("brief", () => {}, { onExit: resolve, ...options })];
  };
  await files.makeDir("brief");
  const [late, timed] = ended({ timeoutMs: 300 });
  assert.equal((await timed.then(() => late).catch((error) => error)).name, "TimeoutError");
  const [end, watching] = ended();
  await watching;
  await files.remove("brief");
  assert.equal(await end, undefined);
});

test("a watcher can be polled, as the Python SDK does", async () => {
  const call = (name, body) => raw("POST", `/filesystem.Filesystem/${name}`, body, tokenOf(box));
  await files.makeDir("polled");
  const watcher = (await call("CreateWatcher", { path: "polled" })).body;
  await files.makeDir("polled/new");
  const event = await eventually(
    async () => (await call("GetWatcherEvents", watcher)).body.events[0],
  );
  assert.deepEqual(event, { name: "new", type: "EVENT_TYPE_CREATE" });
  assert.equal((await call("RemoveWatcher", watcher)).status, 200);
  assert.equal((await call("GetWatcherEvents", watcher)).status, 404);
});

test("a signed URL opens one path in one direction, until it expires", async () => {
  const body = new FormData();
  body.append("file", new Blob(["sent"]), "elsewhere");
  const upload = await box.uploadUrl("signed é", { useSignatureExpiration: 600 });
  assert.equal((await fetch(upload, { method: "POST", body })).status, 200);
  const download = await box.downloadUrl("signed é");
  assert.equal(await (await fetch(download)).text(), "sent");
  const expired = await box.downloadUrl("signed é", { useSignatureExpiration: -60 });
  for (const url of [
    upload,
    expired,
    download.replace("signed", "other"),
    `${download}&username=root`,
  ]) {
    assert.equal((await fetch(url)).status, 401, url);
  }
  assert.equal((await fetch(download, { method: "POST", body })).status, 401);
});

test("a form's file needs no filename, and a form without a file is refused", async () => {
  const upload = async (query, fields) => {
    const body = new FormData();
    for (const [name, value] of Object.entries(fields)) body.append(name, value);
    const url = `${process.env.E2B_API_URL}/files${query}`;
    const reply = await fetch(url, { method: "POST", body, headers: tokenOf(box) });
    return [reply.status, await reply.json()];
  };
  const [status, [written]] = await upload("?path=nameless", { note: "no", file: "é sent" });
  assert.deepEqual([status, written.path], [200, "/home/user/nameless"]);
  for (const [query, fields, cause] of [
    ["", { file: "lost" }, /name the file/],
    ["?path=nameless", { data: "lost" }, /has no file/],
  ]) {
    const [refusal, { message }] = await upload(query, fields);
    assert.equal(refusal, 400);
    assert.match(message, cause);
  }
  assert.equal(await files.read("nameless"), "é sent");
});

test("an upload that is no good leaves the file alone", async () => {
  await files.write("precious", "kept");
  for (const headers of [
    { "Content-Encoding": "gzip" },
    { "Content-Type": "multipart/form-data" },
    { "Content-Type": "multipart/form-data; boundary=b" },
  ]) {
    const reply = await raw("POST", "/files?path=precious", "junk", {
      ...tokenOf(box),
      ...headers,
    });
    assert.equal(reply.status, 400);
  }
  assert.equal(await files.read("precious"), "kept");
});
