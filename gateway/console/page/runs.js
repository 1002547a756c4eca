// The list of runs, and the page of one run with its details, pending approvals and buttons.
import {get, parse, path, poll, post} from "./api.js";
import {action, asking, badge, duration, fact, fold, h, keyed, moment, number}
  from "./dom.js";
import {Timeline, changes, fields} from "./timeline.js";
import {costOf, fromRpc, tokensOf} from "./usage.js";

const LIVE = ["running", "waiting"];
const RESUMABLE = ["interrupted", "cancelled", "failed", "rewound", "timed_out"];
const APPROVAL_HOLD_MS = 1000;

const titleOf = (run) => run.message || "Tool calls without an agent";
const elapsed = (run) => duration((+run.finishedAt || Date.now()) - run.startedAt);
const open = ({rewound}) => location.assign(path`#/runs/${rewound.run.id}`);

function runRow(run, current) {
  const about = [run.agent, run.sandbox, costOf(fromRpc(run.totalUsage)),
    +run.finishedAt && elapsed(run)].filter(Boolean);
  return h("a.run", {href: path`#/runs/${run.id}`, ariaCurrent: run.id === current ? "page" : null},
    h("span.title", titleOf(run)), badge(run.status), h("span.dim", about.join(" · ")),
    +run.startedAt > 0 && moment(run.startedAt));
}

/**
 * Leaves out sub-agents' runs, which show inside their parents'. A run that has outlived its
 * parent and waits for an approval is kept, since the approval would show nowhere else.
 */
export function topRuns(runs) {
  const asked = new Map(runs.map(({id, approvals = []}) => [id, approvals.map((each) => each.id)]));
  return runs.filter(({id, parent}) =>
    !parent || asked.get(id).some((approval) => !asked.get(parent)?.includes(approval)));
}

export function runList(current) {
  const list = h(".runs"), show = keyed(list, (run) => runRow(run, current));
  list.dataset.empty = "No runs yet. Start one with: splox-node run -s NAME MESSAGE";
  list.show = (runs = [], matches = () => true) => show(topRuns(runs).filter(matches));
  return list;
}

export function runsPage() {
  const list = runList(), search = h("input", {type: "search", placeholder: "Filter"});
  let all = [];
  const matches = ({id, message, agent, sandbox, status, chat}) =>
    [id, message, agent, sandbox, status, chat].join(" ").toLowerCase()
      .includes(search.value.toLowerCase());
  const update = ({runs = all}) => {
    list.show(all = runs, matches);
    if (all.length) list.dataset.empty = "No run matches.";
  };
  Object.assign(search, {oninput: update, ariaLabel: "Filter the runs"});
  return h(".page", {update}, h("header", h("h1", "Runs"), search), h(".card", list));
}

function approvalCard(run, {id, tool, reason, arguments: given}) {
  const decide = (answer) => post(path`runs/${run}/decide`, {approval: id, ...answer});
  return h("section.card.approval",
    h("header", h("h2", h("code", tool), " waits for your approval"),
      h("fieldset.actions",
        asking("Deny", {
          title: `Deny ${tool}?`, text: "The model is told the reason.", verb: "Deny",
          field: {label: "Reason"}, act: (why) => decide({approve: false, reason: why}),
        }),
        action("Approve", () => decide({approve: true}), ".primary"))),
    h("p", reason), fields(parse(given), Infinity));
}

/**
 * Returns a function that shows a run's approvals. When they change, the cards move under the
 * pointer, so their buttons are disabled for a moment to prevent a mistaken click.
 */
function approvalCards(parent, run) {
  const show = keyed(parent, (each) => approvalCard(run, each));
  const hold = (isHeld) => {
    for (const buttons of parent.querySelectorAll("fieldset")) buttons.disabled = isHeld;
  };
  let shown, timer;
  return (approvals = []) => {
    const ids = approvals.map((each) => each.id).join();
    if (ids === shown) return;
    shown = ids;
    show(approvals);
    hold(true);
    clearTimeout(timer);
    timer = setTimeout(hold, APPROVAL_HOLD_MS, false);
  };
}

/** A box that sends a message to a run. It keeps the text until the node has accepted it. */
function sendBox(id) {
  const input = h("input", {placeholder: "Send a message to this run", ariaLabel: "Message"});
  const button = h("button.primary", "Send"), error = h("p.error", {role: "alert"});
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!input.value.trim()) return;
    button.disabled = input.readOnly = true;
    try {
      await post(path`runs/${id}/send`, {message: input.value});
      input.value = error.textContent = "";
    } catch (failure) {
      error.textContent = failure.message;
    }
    button.disabled = input.readOnly = false;
  };
  const box = h("form.send", {onsubmit, hidden: true}, input, button, error);
  box.show = (run) => { box.hidden = !(run.chat && LIVE.includes(run.status)) && !input.value; };
  return box;
}

/** Lists the other runs whose work is undone too by a rewind to a step of `run`. */
async function laterWork(run) {
  const {runs = []} = await get(path`runs?sandbox=${run.sandbox}`);
  const later = runs.filter(({id, parent, finishedAt}) =>
    id !== run.id && !parent && (+finishedAt || Infinity) > +run.startedAt);
  const nameOf = (each) => each.status === "rewound" ? "A rewind or an undo" : titleOf(each);
  return later.length > 0 && [
    h("p.error", `It also takes back what these later runs did in ${run.sandbox}:`),
    h("ul", later.map((each) => h("li", nameOf(each), " ", h("code.dim", each.id)))),
  ];
}

function stepControls(run, step) {
  const {id, sandbox} = run;
  const rewind = (fork) => post(path`runs/${id}/rewind`, {step, fork}).then(open);
  const when = step ? `after step ${step}` : "before the first step";
  return [
    asking("Rewind", {
      title: `Rewind to step ${step}?`, verb: "Rewind", act: () => rewind(),
      stakes: () => laterWork(run),
      text: `The files of ${sandbox} and the chat become as they were ${when}, and its ` +
        "processes end. You can undo it.",
    }),
    asking("Fork", {
      title: `Fork at step ${step}`, verb: "Fork",
      text: `Starts a new sandbox and chat, as they were ${when}. ${sandbox} is not touched.`,
      field: {label: "Name of the new sandbox", value: `${sandbox.split("@")[0]}-step${step}`},
      act: (name) => name ? rewind(name) : Promise.reject(new Error("A fork needs a name.")),
    }),
  ];
}

function heading(run) {
  const {id, status, title, parent, canUndo} = run;
  const call = (verb) => post(path`runs/${id}/${verb}`);
  return h("header", h("h1", title), badge(status), h(".actions",
    LIVE.includes(status) && action("Cancel", () => call("cancel"), ".danger"),
    canUndo && asking("Undo rewind", {
      title: "Undo the rewind?", verb: "Undo", act: () => call("undo").then(open),
      stakes: () => laterWork(run),
      text: `The files of ${run.sandbox} and the chat become as they were just before the rewind. ` +
        "Every change since then is taken back, and the processes end. You can undo this too.",
    }),
    RESUMABLE.includes(status) && !parent && action("Resume", () => call("resume"), ".primary")));
}

function factsOf(run, {model, steps}) {
  const own = fromRpc(run.usage), total = fromRpc(run.totalUsage);
  const scope = total.requests > own.requests ? " with children" : "";
  return [
    ["Agent", run.agent], ["Model", model],
    ["Sandbox", run.sandbox, path`#/sandboxes/${run.sandbox}`],
    ["Works for", run.parent, path`#/runs/${run.parent}`],
    ["Steps", steps && number(steps)], ["Duration", +run.startedAt && elapsed(run)],
    [`Tokens${scope}`, tokensOf(total)], [`Cost${scope}`, costOf(total, "unknown")],
    ["Run", run.id],
  ].filter(([, value]) => value);
}

export function runPage(id, signal) {
  const head = h("div"), facts = h("dl.facts"), approvals = h(".approvals"), whole = h("div");
  const list = runList(id), error = h("p.error", {role: "alert"});
  const showHead = keyed(head, heading);
  const showFacts = keyed(facts, ([name, text, href]) =>
    fact(name, href ? h("a", {href}, text) : text));
  const showApprovals = approvalCards(approvals, id);
  const send = sendBox(id);
  const showWhole = keyed(whole, () =>
    fold(".whole", "All changes of this run", () => changes(path`runs/${id}/diff`, signal)));
  let run;
  const draw = () => {
    const canUndo = timeline.canUndo && run.status === "rewound";
    const {status, parent, sandbox, startedAt} = run;
    showHead([{id, status, parent, sandbox, startedAt, title: titleOf(run), canUndo}]);
    showFacts(factsOf(run, timeline));
    showApprovals(run.approvals);
    send.show(run);
    showWhole(timeline.hasCheckpoints && +run.finishedAt ? [run.finishedAt] : []);
  };
  const timeline = new Timeline(id, signal, {
    controls: (step) => stepControls(run, step), onchange: draw,
  });
  poll(signal, async () => {
    ({info: run} = await get(path`runs/${id}`, signal));
    if (run.chat || run.parent) timeline.follow(+run.finishedAt);
    draw();
  }, error);
  return h(".split", {update: ({runs}) => list.show(runs)}, h("aside", list),
    h(".page", head, facts, error, timeline.strip, timeline.element, send, whole, approvals));
}
