// Formats tokens and money, and shows the page of what the node has spent on models.
import {get, path} from "./api.js";
import {fill, h, moment, number} from "./dom.js";

const DAY_MS = 86_400_000;
const SPANS = [[1, "Last 24 hours"], [7, "Last 7 days"], [30, "Last 30 days"], [0, "All time"]];
const GROUPINGS = new Map(Object.entries({
  Model: ({provider, model}) => `${provider}/${model}`,
  Agent: ({agent}) => agent || "(none)",
  Sandbox: ({sandbox, tenant}) => tenant ? `${sandbox}@${tenant}` : sandbox,
  Tenant: ({tenant}) => tenant || "(admins)",
}));

/**
 * Turns a usage of the RPC into the form that events have. The RPC's JSON has its 64-bit counts as
 * strings, and a cost of zero where none is known.
 */
export function fromRpc(usage = {}) {
  const count = (name) => +(usage[name] ?? 0);
  const requests = count("requests"), unpriced = count("unpricedRequests");
  return {
    requests, unpriced_requests: unpriced,
    input_tokens: count("inputTokens"), output_tokens: count("outputTokens"),
    cache_read_tokens: count("cacheReadTokens"), cache_write_tokens: count("cacheWriteTokens"),
    cost: requests > 0 && unpriced === requests ? undefined : count("cost"),
  };
}

/** A small amount gets as many decimals as show three of its digits, like in the CLI. */
function dollars(amount) {
  const most = amount > 0 ? Math.min(Math.max(2 - Math.floor(Math.log10(amount)), 2), 9) : 2;
  return `$${amount.toLocaleString("en", {minimumFractionDigits: 2, maximumFractionDigits: most})}`;
}

// These three return a falsy value if there is nothing to show, as for a scripted model.

export function tokensOf(usage = {}) {
  const {input_tokens: input = 0, output_tokens: output = 0, cache_read_tokens: cached} = usage;
  return input + output > 0 &&
    `${number(input)} in${cached ? ` (${number(cached)} cached)` : ""} · ${number(output)} out`;
}

export function costOf(usage = {}, unknown = "cost unknown") {
  const {cost, unpriced_requests: unpriced} = usage;
  if (!tokensOf(usage) && !cost && !unpriced) return false;
  return cost === undefined ? unknown : dollars(cost) + (unpriced ? " + unknown" : "");
}

export const usageOf = (usage) => [tokensOf(usage), costOf(usage)].filter(Boolean).join(" · ");

const row = (cells, classes = "") => h(`tr${classes}`, cells.map((cell) => h("td", cell)));
const table = (headings, rows) =>
  h(".card.sums", h("table", h("tr", headings.map((each) => h("th", each))), rows));

function sumRow(name, wire, classes) {
  const usage = fromRpc(wire);
  const counts = [usage.requests, usage.input_tokens, usage.cache_read_tokens,
    usage.cache_write_tokens, usage.output_tokens];
  return row([name, ...counts.map(number), costOf(usage, "unknown") || dollars(0)], classes);
}

function sumTable({groups = [], total}, by) {
  if (!groups.length) return h("p.dim", "No requests to models.");
  const rows = groups.map((group) => sumRow(GROUPINGS.get(by)(group), group.usage));
  return table([by, "Requests", "Input", "Cache read", "Cache write", "Output", "Cost"],
    [rows, groups.length > 1 && sumRow("Total", total, ".total")]);
}

function budgetTable({budgets = []}) {
  const rows = budgets.map(({tenant, period, spent = 0, amount = 0, endsAt}) =>
    row([tenant, period, dollars(spent), dollars(amount), moment(endsAt)]));
  return rows.length > 0 &&
    [h("h2", "Budgets"), table(["Tenant", "Period", "Spent", "Budget", "Ends"], rows)];
}

/** The node reads its whole ledger for this page, so the page asks again only when runs change. */
export function usagePage(_, signal) {
  const choice = (ariaLabel, options) => h("select", {ariaLabel, onchange: () => load()},
    options.map(([value, label]) => h("option", {value}, label)));
  const days = choice("Time", SPANS);
  const by = choice("Group", [...GROUPINGS.keys()].map((key) => [key, `By ${key.toLowerCase()}`]));
  let asked = 0, seen;
  const load = async () => {
    const turn = ++asked, since = +days.value && Date.now() - days.value * DAY_MS;
    const shown = await get(path`usage?since=${since}&by=${by.value.toLowerCase()}`, signal).then(
      (report) => [sumTable(report, by.value), budgetTable(report)],
      (failure) => h("p.error", {role: "alert"}, failure.message));
    if (turn === asked) fill(sums, shown);
  };
  const update = ({runs}) => {
    const state = runs.map(({id, totalUsage}) => [id, totalUsage?.requests]).join();
    if (state !== seen) load();
    seen = state;
  };
  const sums = h(".body");
  return h(".page", {update}, h("header", h("h1", "Usage"), h(".actions", days, by)), sums);
}
