// Shows a run's events as a list of steps, each with its tool calls, sub-agents and diff.
import {get, path, stream} from "./api.js";
import {badge, duration, fill, fold, h, paged, size, visible} from "./dom.js";
import {asLastDrawn, liveOutput} from "./output.js";
import {usageOf} from "./usage.js";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const COLOUR_CODES = /\x1b\[[\d;]*m/g;
const USUAL = new Map(Object.entries({stdout: "", stderr: "", status: "exited", omitted_bytes: 0}));
const LINE_KINDS = {"+": ".added", "-": ".deleted", "@": ".hunk", "\\": ".hunk"};

const asText = (value) => typeof value === "string" ? value : JSON.stringify(value, null, 2);
const isObject = (value) => value?.constructor === Object;

function block(text, most = 14) {
  return h("pre", paged(text.trimEnd().split("\n"), most, "line", (line) => h("div", line || " ")));
}

/** Shows an object's members, each under its name. */
export function fields(value, most) {
  if (!isObject(value)) return block(asText(value ?? null), most);
  return h("dl.fields", Object.entries(value).map(([name, each]) =>
    [h("dt", name), h("dd", block(asText(each), most))]));
}

const withoutCodes = (name, text) => name === "stdout" || name === "stderr"
  ? text.split("\n").map(asLastDrawn).join("\n") : text.replace(COLOUR_CODES, "");

function outcome({ok, result, error}) {
  if (!ok) return h(".error", block(error.message));
  if (!isObject(result)) return fields(result);
  const isImage = (each) => IMAGE_TYPES.includes(each?.media_type);
  const images = Array.isArray(result.images) ? result.images.filter(isImage) : [];
  const isShown = ([name, value]) => value !== null && value !== USUAL.get(name) &&
    name !== "duration_ms" && !(name === "images" && images.length === value.length);
  const plain = ([name, value]) =>
    [name, typeof value === "string" ? withoutCodes(name, value) : value];
  return h("div", fields(Object.fromEntries(Object.entries(result).filter(isShown).map(plain))),
    images.map(({media_type: type, data}) =>
      h("img", {src: `data:${type};base64,${data}`, alt: "An image that the tool returned"})));
}

function patchLines(lines) {
  let before, after;
  const numbered = lines.map((text) => {
    const hunk = text.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (hunk) [before, after] = [+hunk[1], +hunk[2]];
    return [text, " -".includes(text[0]) && before++, " +".includes(text[0]) && after++];
  });
  return h("pre.patch", paged(numbered, 40, "line", ([text, old, now]) =>
    h(`div${LINE_KINDS[text[0]] ?? ""}`, h("i", old), h("i", now), h("span", text))));
}

function changedFile({path: file, kind, note, patch = ""}, open) {
  const start = patch.search(/^@@ /m);
  const lines = start < 0 ? [] : patch.slice(start).replace(/\n$/, "").split("\n");
  const tally = (sign, kind) => {
    const total = lines.filter((line) => line[0] === sign).length;
    return total > 0 && h(`span.${kind}`, sign + total);
  };
  const summary = [h("code.grow", file.replace(/^\/home\/user\//, "~/")),
    h("span.dim", note ? `${kind}, ${note}` : kind), tally("+", "added"), tally("-", "deleted")];
  return fold(".file", summary, () => patchLines(lines), open && lines.length > 0);
}

// A diff makes the node read two disks, so diffs are fetched one at a time, and only once they
// scroll into view.
let lastDiff = Promise.resolve();

export function changes(route, signal) {
  const element = h(".changes", h("p.dim", "Looking for changes…"));
  const show = (files) => fill(element, files.length
    ? paged(files, 8, "file", (file) => changedFile(file, files.length <= 3))
    : h("p.dim", "No files changed."));
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    lastDiff = lastDiff.then(() => get(route, signal)).then(show)
      .catch((failure) => fill(element, h("p.dim", failure.message)));
  }, {rootMargin: "400px"});
  watcher.observe(element);
  signal.addEventListener("abort", () => watcher.disconnect());
  return element;
}

function callRow({name, arguments: given}) {
  const state = h("span.state", badge("pending")), result = h(".result");
  const first = isObject(given) ? given.command ?? given.path ?? Object.values(given)[0] : given;
  const gist = h("code.grow.dim", asText(first ?? "").slice(0, 300));
  const row = fold(".call", [h("b", name), gist, state], () => h("div", fields(given), result));
  let live;
  row.showOutput = (event) => {
    if (!live) row.after(live = liveOutput());
    live.take(event);
  };
  row.finish = (event) => {
    live?.remove();
    const code = event.result?.exit_code, hasFailed = Number.isInteger(code) && code !== 0;
    const fault = event.ok ? hasFailed && `exit ${code}` : event.error.kind;
    fill(state, fault && h("span.error", fault), h("span.took", duration(event.duration_ms)));
    fill(result, outcome(event));
  };
  row.abandon = () => fill(state, h("span.dim", "no result"));
  return row;
}

// Shows a sub-agent's run. Its events are streamed only while the element is open. Among the
// running sub-agents of one run, only one is open at a time, because a browser allows six
// connections to a host. A sub-agent that called others opens when it ends, so that the whole tree
// is visible.
function subAgent({run, agent, child, prompt}, signal) {
  const body = h("div"), status = h("span.status");
  let reading;
  const ontoggle = () => {
    reading?.abort();
    if (!details.open) return;
    reading = new AbortController();
    const timeline = new Timeline(child, AbortSignal.any([signal, reading.signal]));
    fill(body, timeline.element);
    timeline.follow();
  };
  const details = h("details.agent", {name: run, ontoggle},
    h("summary", h("b", agent), h("span.grow.dim", prompt), status,
      h("a", {href: path`#/runs/${child}`}, "Open its run")), body);
  details.finish = (event) => {
    fill(status, badge(event.status));
    details.removeAttribute("name");
    details.open ||= event.children > 0;
  };
  return details;
}

export class Timeline {
  element = h("ol.timeline");
  strip = h(".strip", {role: "img", ariaLabel: "The time spent in the model and in tools"});
  steps = 0;

  #id; #signal; #options;
  #next = 0;           // The sequence number of the next event to fetch.
  #time;               // The time of the last event.
  #calls = new Map();  // The rows of the tool calls that have no result yet.
  #agents = new Map(); // The sub-agents' elements, by the id of the child run.
  #step;               // The step that has not ended: {body, hasCalls}.
  #draft;              // The reply that is streaming.
  #isFollowing; #followed = null;

  /** `options` has `controls(step)`, which gives a step's buttons, and `onchange()`. */
  constructor(id, signal, options = {}) {
    [this.#id, this.#signal, this.#options] = [id, signal, options];
  }

  /** Streams events until the run ends. Does nothing if it has done so for this `finishedAt`. */
  async follow(finishedAt) {
    if (this.#isFollowing || finishedAt === this.#followed) return;
    this.#isFollowing = true;
    try {
      const route = path`runs/${this.#id}/events?from=${this.#next}`;
      for await (const event of stream(route, this.#signal)) this.#take(event, finishedAt === 0);
      this.#followed = finishedAt;
    } catch (failure) {
      this.#dropDraft();
      if (!this.#signal.aborted) this.#drafted("error", `The events stopped: ${failure.message}`);
    }
    this.#isFollowing = false;
  }

  #take(event, isLive) {
    const page = document.documentElement;
    const sticks = isLive && scrollY > 0 && page.scrollHeight - scrollY - innerHeight < 40;
    if (event.seq !== undefined) this.#dropDraft();
    this.#handlers.get(event.type === "message" ? event.role : event.type)?.(event);
    if (sticks) scrollTo(0, page.scrollHeight);
    if (event.seq === undefined) return;
    this.#next = event.seq + 1;
    if (event.type !== "log" && event.type !== "hook.called") this.#time = event.time;
    this.#options.onchange?.();
  }

  #handlers = new Map(Object.entries({
    "run.started": ({checkpoints, resumed, parent}) => {
      this.hasCheckpoints = checkpoints && !parent;
      if (resumed) this.#note("Resumed.");
    },
    "run.agent": ({provider, model, scripted}) => {
      this.model = scripted ? "scripted" : `${provider}/${model}`;
    },
    "message.sent": ({text}) => this.#note(`Sent, for the model's next round: ${text}`),
    "message.taken": ({rejected}) => {
      if (rejected !== null) this.#note(`guard.on_input dropped a message: ${rejected}`);
    },
    "user": ({text, from, attachments = []}) => {
      if (from) this.#add(fold(".call", `The model is told, by the ${from}`, () => block(text)));
      else this.#entry("user", "", [h("b", "Message"), this.#controls()], [h("p.text", text),
        attachments.map((file) => h("p.dim", `Attached: ${file.path}, ${size(file.bytes)}`))]);
    },
    "assistant": (event) => this.#beginStep(event),
    "tool": (event) => {
      this.#calls.get(event.id)?.finish(event);
      this.#calls.delete(event.id);
      this.#spend("tool", event.name, event.duration_ms);
    },
    "summary": ({text}) =>
      this.#add(fold(".call", "The earlier messages were summarised", () => block(text))),
    "thinking": ({text, provider, model}) =>
      this.#add(fold(".call", `Thinking · ${provider}/${model}`, () => block(text), true)),
    "text.delta": ({text}) => this.#drafted("text", text),
    "reasoning.delta": ({text}) => this.#drafted("dim", text),
    "output.delta": (event) => this.#calls.get(event.call)?.showOutput(event),
    "agent.started": (event) => this.#addAgent(event),
    "agent.spawned": ({agent, child}) =>
      this.#add(h("p", h("a", {href: path`#/runs/${child}`}, `${agent} works on in the background`))),
    "tasks": ({board, rows}) =>
      this.#add(fold(".call", board, () => block(rows.map(asText).join("\n")), true)),
    "hook.called": ({hook, decision, error}) => {
      if (decision === "malformed") this.#note(`The answer of ${hook} was not used: ${error}`);
    },
    "hook.fallback": ({hook, error}) =>
      this.#note(`${hook} failed, so its last good answer is used: ${error}`),
    "model.setting_dropped": ({model, setting, instead, reason}) =>
      this.#note(`${model} is ${instead ? `sent ${instead} for` : "not sent"} ${setting}: ${reason}`),
    "model.switched": ({provider, model}) => this.#note(`Switched to ${provider}/${model}.`),
    "run.waiting": ({operations}) => this.#note(`Waiting for ${operations.join(", ")}.`),
    "agent.finished": (event) => this.#agents.get(event.child)?.finish(event),
    "approval.requested": ({tool, reason}) => this.#note(`${tool} needs an approval: ${reason}`),
    "approval.decided": ({approved, reason}) =>
      this.#note(`${approved ? "Approved" : "Denied"}${reason ? `: ${reason}` : "."}`),
    "model.retry": ({attempt, reason, delay_ms: delay}) =>
      this.#note(`Retrying the model in ${duration(delay)} (attempt ${attempt}): ${reason}`),
    "log": ({text}) => this.#add(h(".dim", block(text))),
    "artifact": ({name, bytes, artifact}) =>
      this.#note(`Artifact ${name}, ${size(bytes)}: splox-node artifact get ${artifact}`),
    "checkpoint.failed": ({step, reason}) =>
      this.#note(`Step ${step} has no checkpoint: ${reason}`),
    "run.rewound": ({from, step, earlier_run: earlier}) => {
      this.canUndo = Boolean(earlier);
      this.#endStep();
      this.#note([`${earlier ? "Rewound to" : "Forked at"} step ${step} of `,
        h("a", {href: path`#/runs/${from}`}, from)]);
    },
    "run.finished": ({status, usage, total_usage: total = usage, error}) => {
      this.#endStep();
      this.#entry("end", "", [badge(status), h("span.dim", usageOf(total))],
        error && h(".error", block(error.message)));
    },
  }));

  #entry(kind, mark, head, ...content) {
    const body = h(".body", content);
    this.element.append(h(`li.${kind}`, h("span.mark", mark), h("header", head), body));
    return body;
  }

  #add(element) {
    if (this.#step) this.#step.body.append(element);
    else this.element.append(h("li.aside", h(".body", element)));
  }

  #addAgent(event) {
    const agent = subAgent(event, this.#signal), row = this.#calls.get(event.call);
    this.#agents.set(event.child, agent);
    if (!row) return this.#add(agent);
    if (!row.nextSibling?.matches(".branch")) row.after(h(".branch"));
    row.nextSibling.append(agent);
  }

  #note(text) { this.#add(h("p.note", text)); }

  #controls() {
    return this.hasCheckpoints && h(".actions", this.#options.controls?.(this.steps));
  }

  #spend(kind, name, ms) {
    const entry = this.#step?.body.parentNode;
    const onclick = () => entry?.scrollIntoView({behavior: "smooth"});
    const title = `Step ${this.steps}: ${name}, ${duration(ms)}`;
    const part = h(`span.${kind}`, {title, onclick});
    part.style.flexGrow = Math.max(1, ms);
    this.strip.append(part);
  }

  #beginStep({text, calls = [], usage, finish, time}) {
    this.#endStep();
    const took = time - this.#time;
    const facts = [`model ${duration(took)}`, usageOf(usage)].filter(Boolean).join(" · ");
    const head = [h("b", `Step ${++this.steps}`), h("span.dim", facts)];
    this.#calls = new Map(calls.map((call) => [call.id, callRow(call)]));
    const body = this.#entry("step", this.steps, [head, this.#controls()],
      text && h("p.text", text), [...this.#calls.values()]);
    this.#step = {body, hasCalls: calls.length > 0};
    this.#spend("model", "model", took);
    if (finish === "token_limit") this.#note("The reply was cut off at the model's token limit.");
    if (finish === "filtered") this.#note("The provider filtered this reply.");
  }

  #endStep() {
    for (const row of this.#calls.values()) row.abandon();
    if (this.#step?.hasCalls && this.hasCheckpoints) {
      this.#add(changes(path`runs/${this.#id}/diff?step=${this.steps}`, this.#signal));
    }
    this.#step = null;
  }

  #drafted(kind, text) {
    this.#draft ??= this.#entry("draft", "", h("span.dim", "In progress"));
    if (!this.#draft.lastChild?.classList.contains(kind)) this.#draft.append(h(`p.text.${kind}`));
    this.#draft.lastChild.append(visible(text));
  }

  #dropDraft() {
    this.#draft?.parentNode.remove();
    this.#draft = null;
  }
}
