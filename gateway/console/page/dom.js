// Builds DOM elements and formats values for display. Strings only ever become text nodes, so they
// are never parsed as HTML.

// Characters that would hide or reorder the text around them.
const INVISIBLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n|$)/g;
const escapeCharacter = (character) =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
export const visible = (text) => String(text).replace(INVISIBLE, escapeCharacter);

/** Replaces the children. Null, false and "" are left out. */
export function fill(element, ...children) {
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...kept.map((child) => child instanceof Node ? child : visible(child)));
  return element;
}

/** Creates an element, as in h("a.button.primary", {href}, "text"). The properties are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

/**
 * Returns a function that shows a list in `parent`. An item keeps its element, and so its focus,
 * for as long as its identity is the same; the element's `update` gets the item each time.
 */
export function keyed(parent, make, identify = JSON.stringify) {
  let known = new Map();
  return (items = []) => {
    const earlier = known;
    known = new Map(items.map((item) => {
      const identity = identify(item);
      const element = earlier.get(identity) ?? make(item);
      element.update?.(item);
      return [identity, element];
    }));
    for (const [identity, element] of earlier) if (!known.has(identity)) element.remove();
    let next = parent.firstChild;
    for (const element of known.values()) {
      if (element === next) next = next.nextSibling;
      else parent.insertBefore(element, next);
    }
  };
}

/** Returns elements for the first `most` items, and a button that shows more. */
export function paged(items, most, noun, make) {
  const left = items.length - most;
  const onclick = () => more.replaceWith(...paged(items.slice(most), 1000, noun, make));
  const more = left > 0 && h("button.more", {onclick}, `Show more: ${count(left, noun)} left`);
  return items.slice(0, most).map(make).concat(more || []);
}

/** A <details> whose content is made when it first opens. */
export function fold(selector, summary, content, open = false) {
  const details = h(`details${selector}`, {open}, h("summary", summary));
  details.addEventListener("toggle", () => details.append(content()), {once: true});
  return details;
}

/**
 * A modal question. It stays open, with the reason, if `act` fails. Without `act` it is a notice.
 * `stakes` fetches what `act` would affect, to be shown. If that has changed by the time of the
 * answer, the question is asked again.
 */
export function ask({title, text, verb, field, act, stakes}) {
  const input = field && h("input", {value: field.value ?? "", spellcheck: false});
  const error = h("p.error", {role: "alert"}), shown = h(".stakes");
  const confirm = h("button.primary", verb);
  const attempt = async (work) => {
    confirm.disabled = true;
    await work().catch((failure) => {
      if (dialog.open) fill(error, failure.message);
      else ask({title: "That did not work", text: failure.message});
    });
    confirm.disabled = false;
  };
  const showStakes = async () => fill(shown, await stakes?.());
  const answer = async () => {
    const seen = shown.textContent;
    await showStakes();
    if (!dialog.open) return;
    if (shown.textContent !== seen) throw new Error("More has happened meanwhile. Look again.");
    await act(input?.value.trim());
    dialog.close();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(answer);
  };
  const close = h("button", {type: "button", onclick: () => dialog.close()}, "Close");
  const dialog = h("dialog.card", {onclose: () => dialog.remove(), ariaLabel: title},
    h("form", {onsubmit}, h("h2", title), h("p.dim", text), stakes && shown,
      field && h("label", field.label, input), error, h(".actions", close, act && confirm)));
  document.body.append(dialog);
  dialog.showModal();
  input?.select();
  if (stakes) attempt(showStakes);
}

/** Closes every dialog, because a dialog is about the page on which it was opened. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

export const asking = (label, question) => h("button", {onclick: () => ask(question)}, label);

/** A button that runs `act` without asking. It is disabled meanwhile. A failure opens a dialog. */
export function action(label, act, classes = "") {
  const onclick = async () => {
    const page = location.hash;
    button.disabled = true;
    await act().catch((failure) => {
      const again = page === location.hash && {verb: "Try again", act};
      ask({title: `${label} failed`, text: failure.message, ...again});
    });
    button.disabled = false;
  };
  const button = h(`button${classes}`, {onclick}, label);
  return button;
}

export function badge(state) {
  const element = h("span.badge", state.replace("_", " "));
  element.dataset.state = state;
  return element;
}

export const fact = (name, value) => value && h(".fact", h("dt", name), h("dd", value));

export const number = (value) => Number(value).toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${+value === 1 ? "" : "s"}`;

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${+(bytes / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(ms) {
  const seconds = Math.round(ms / 1000), minutes = Math.floor(seconds / 60);
  if (ms < 1000) return `${Math.max(0, ms)} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function moment(ms) {
  const date = new Date(+ms), isToday = date.toDateString() === new Date().toDateString();
  const style = {timeStyle: "short", dateStyle: isToday ? undefined : "medium"};
  return h("time", {title: date.toLocaleString()}, date.toLocaleString(undefined, style));
}
