// Signs in, keeps the node's lists fresh, and shows the page that the address names.
import {get, key, poll} from "./api.js";
import {closeDialogs, fill} from "./dom.js";
import {runPage, runsPage, topRuns} from "./runs.js";
import {sample, sandboxPage, sandboxesPage} from "./sandboxes.js";
import {usagePage} from "./usage.js";

const $ = (selector) => document.querySelector(selector);
const PAGES = new Map([
  ["sandboxes", [sandboxesPage, sandboxPage]], ["runs", [runsPage, runPage]],
  ["usage", [usagePage, usagePage]],
]);

let session, visit;  // The AbortControllers for the requests of the sign-in and of the open page.
let lists;           // The latest {status, sandboxes, runs}, which a page's `update` is given.

function route() {
  visit?.abort();
  closeDialogs();
  if (!lists) return;
  visit = new AbortController();
  const [, named, id = ""] = location.hash.split("/");
  const section = PAGES.has(named) ? named : "sandboxes";
  const page = PAGES.get(section)[id ? 1 : 0](id.replaceAll("%40", "@"), visit.signal);
  page.update(lists);
  fill($("main"), page);
  scrollTo(0, 0);
  for (const link of $("nav").children) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
}

/** Fetches the runs, and counts in the title and in the bar those that wait for an approval. */
async function refreshRuns(signal, {name}) {
  const {runs = []} = await get("runs", signal);
  const waiting = topRuns(runs).filter((run) => run.status === "waiting").length;
  document.title = `${waiting ? `(${waiting}) ` : ""}${name} · splox-node`;
  fill($("#waiting"), waiting || "");
  return runs;
}

async function refresh(signal) {
  const {status} = await get("status", signal);
  const {sandboxes = []} = await get("sandboxes", signal);
  sample(sandboxes);
  lists = {status, sandboxes, runs: await refreshRuns(signal, status)};
  fill($("#who"), status.tenant && `${status.client} on `, status.name);
  if ($("main").firstChild) $("main").firstChild.update(lists);
  else route();
}

function begin() {
  session?.abort();
  const {signal} = session = new AbortController();
  $("#sign-in").hidden = true;
  $("#bar").hidden = false;
  poll(signal, () => refresh(signal), $("#trouble"),
    () => lists ? refreshRuns(signal, lists.status) : refresh(signal));
}

function signOut(reason) {
  key.forget();
  session?.abort();
  visit?.abort();
  lists = null;
  closeDialogs();
  document.title = "splox-node";
  for (const part of ["main", "#trouble", "#who", "#waiting"]) fill($(part));
  fill($("#sign-in .error"), reason);
  $("#bar").hidden = true;
  $("#sign-in").hidden = false;
  $("#sign-in input").focus();
}

$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  key.set($("#sign-in input").value.trim());
  event.target.reset();
  get("status").then(begin, (failure) => key.get() && signOut(failure.message));
};
$("#sign-out").onclick = () => signOut();
addEventListener("keyrefused", () => signOut("The node has no such key."));
addEventListener("hashchange", route);
// The first click of a double click may put another button under the pointer.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button:not(.more)")) return;
  event.preventDefault();
  event.stopPropagation();
}, {capture: true});

if (key.get()) begin();
else signOut();
