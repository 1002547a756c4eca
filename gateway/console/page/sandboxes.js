// The list of sandboxes, the page of one sandbox, and the usage samples that their plots show.
import {get, path, poll, post} from "./api.js";
import {action, asking, badge, fact, fill, h, keyed, moment, size, svg} from "./dom.js";
import {runList} from "./runs.js";

const SPAN_MS = 60_000;
const WIDTH = 600, HEIGHT = 100;

// The top of a plot is `least`, doubled until the samples fit.
const MEASURES = [
  {name: "CPU", field: "cpu", least: 25, format: (percent) => `${Math.round(percent)}%`},
  {name: "Memory", field: "memory", least: 16 << 20, format: size},
];

let samples = new Map();  // Maps a sandbox's id to its recent samples.

export function sample(sandboxes) {
  const time = performance.now();
  samples = new Map(sandboxes.map(({id, usage = {}}) => {
    const kept = (samples.get(id) ?? []).filter((each) => time - each.time < SPAN_MS + 2000);
    const last = kept.at(-1), used = +(usage.cpuMicroseconds ?? 0);
    const cpu = last && Math.max(0, used - last.used) / (time - last.time) / 10;
    return [id, [...kept, {time, used, cpu, memory: +(usage.memoryBytes ?? 0)}]];
  }));
}

function plot({name, field, least, format}) {
  const area = svg("polygon", {}), line = svg("polyline", {});
  const latest = h("b"), scale = h("span.scale");
  const frame = {viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img"};
  const figure = h(`figure.plot.${field}`, h("figcaption", name, latest), scale,
    svg("svg", {...frame, "aria-label": `${name} over the last minute`}, area, line));
  figure.update = (id) => {
    const known = samples.get(id).filter((each) => each[field] !== undefined);
    if (!known.length) return;
    let top = least;
    while (known.some((each) => each[field] > top * 1.05)) top *= 2;
    const x = ({time}) => (WIDTH * (1 - (known.at(-1).time - time) / SPAN_MS)).toFixed(1);
    const y = (each) => (HEIGHT - 1 - 0.92 * HEIGHT * each[field] / top).toFixed(1);
    const points = known.map((each) => `${x(each)},${y(each)}`).join(" ");
    line.setAttribute("points", points);
    area.setAttribute("points", `${x(known[0])},${HEIGHT} ${points} ${WIDTH},${HEIGHT}`);
    fill(latest, format(known.at(-1)[field]));
    fill(scale, format(top));
  };
  return figure;
}

function controls({name, state, ephemeral}) {
  if (ephemeral) return [];
  const call = (verb, body) => post(path`sandboxes/${name}/${verb}`, body);
  return [
    state === "stopped" && action("Start", () => call("start")),
    state === "paused" && action("Resume", () => call("resume")),
    ["running", "paused"].includes(state) && asking("Stop", {
      title: `Stop ${name}?`, text: "Its processes and runs end. Its files stay.",
      verb: "Stop", act: () => call("stop"),
    }),
    asking("Fork", {
      title: `Fork ${name}`, text: "Starts a new sandbox with a copy of its files.", verb: "Fork",
      field: {label: "Name of the new sandbox", value: `${name.split("@")[0]}-fork`},
      act: (fork) => call("fork", {name: fork}),
    }),
  ];
}

function card(info) {
  const {name, state, asleep, spec} = info;
  const plots = MEASURES.map(plot), facts = h("dl.facts");
  const element = h("article.card.sandbox",
    h("header", h("h2", h("a", {href: path`#/sandboxes/${name}`}, name)),
      badge(asleep ? "asleep" : state), h(".actions", controls(info))),
    h(".plots", plots), facts);
  const showFacts = keyed(facts, (pair) => fact(...pair));
  element.update = ({id, usage}) => {
    for (const each of plots) each.update(id);
    showFacts([
      ["Image", spec.image || "host"], ["Memory limit", size(spec.memoryBytes)],
      ["CPUs", String(spec.cpus || "all")], ["Processes", String(usage?.processes ?? 0)],
      ["Network", spec.network === "implied" ? "none" : spec.network],
    ]);
  };
  return element;
}

const cards = (parent) =>
  keyed(parent, card, ({id, state, asleep, spec}) => [id, state, asleep, spec.network].join());

export function sandboxesPage() {
  const totals = h("dl.facts.totals"), grid = h(".grid"), show = cards(grid);
  const showTotals = keyed(totals, (pair) => fact(...pair));
  grid.dataset.empty = "No sandboxes yet. Make one with: splox-node sandbox create NAME";
  const update = ({status, sandboxes}) => {
    const memory = sandboxes.reduce((sum, {usage}) => sum + +(usage?.memoryBytes ?? 0), 0);
    showTotals([
      ["Running", `${status.running} of ${status.sandboxes}`], ["Memory in use", size(memory)],
      ["Runs in progress", String(status.runs)], ["Store free", size(status.capacity.freeBytes)],
      ...status.capacity.draining ? [["Node", "draining"]] : [],
    ]);
    show(sandboxes);
  };
  return h(".page", {update}, h("header", h("h1", "Sandboxes"), totals), grid);
}

function checkpointRow(name, {label, reason, createdAt}) {
  return h("li", h("code", label), h("span.grow.dim", reason), moment(createdAt),
    asking("Restore", {
      title: `Restore ${label}?`, verb: "Restore",
      text: `The processes of ${name} end. Its present files are kept as a checkpoint.`,
      act: () => post(path`sandboxes/${name}/restore`, {label}),
    }));
}

const portRow = ({port, url, expiresAt}) =>
  h("li", h("code", port), h("a.grow", {href: url, target: "_blank", rel: "noreferrer"}, url),
    h("span.dim", +expiresAt ? `until ${new Date(+expiresAt).toLocaleString()}` : ""));

export function sandboxPage(name, signal) {
  const top = h(".large"), show = cards(top), runs = runList(), error = h("p.error");
  const checkpoints = h("ul.card.rows"), ports = h("ul.card.rows");
  const showCheckpoints = keyed(checkpoints, (each) => checkpointRow(name, each), (c) => c.label);
  const showPorts = keyed(ports, portRow);
  top.dataset.empty = `There is no sandbox ${name}.`;
  checkpoints.dataset.empty = "No checkpoints.";
  ports.dataset.empty = "No shared ports.";
  poll(signal, async () => {
    runs.show((await get(path`runs?sandbox=${name}`, signal)).runs);
    showPorts((await get(path`sandboxes/${name}/ports`, signal)).shares);
    if (name.startsWith("_")) return;  // An ephemeral sandbox has no checkpoints.
    const listed = await get(path`sandboxes/${name}/checkpoints`, signal);
    showCheckpoints(listed.checkpoints?.reverse());
  }, error);
  const update = ({sandboxes}) => show(sandboxes.filter((each) => each.name === name));
  return h(".page", {update}, top, error, h("h2", "Runs"), h(".card", runs),
    h("h2", "Checkpoints"), checkpoints, h("h2", "Shared ports"), ports);
}
