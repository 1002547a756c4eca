// Calls the node's HTTP API. The key is sent in a header and never in a cookie, so a request that
// another site triggers is not authenticated.

export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (text) => sessionStorage.setItem("key", text),
  forget: () => sessionStorage.removeItem("key"),
};

/** A template tag that escapes each value as one part of a URL. */
export const path = (texts, ...values) =>
  String.raw({raw: texts}, ...values.map(encodeURIComponent));

async function send(route, options) {
  const headers = {Authorization: `Bearer ${key.get()}`};
  const response = await fetch(`/api/${route}`, {...options, headers}).catch(() => {
    throw new Error("The node does not answer.");
  });
  if (response.ok) return response;
  const {message = `HTTP ${response.status}`} = await response.json().catch(() => ({}));
  if (response.status === 401) dispatchEvent(new CustomEvent("keyrefused"));
  throw new Error(message);
}

/** Parses JSON, and keeps the exact digits of any integer that a double would round. */
export function parse(json) {
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(json, (_, value, context) =>
    context && isRounded(value) ? JSON.rawJSON(context.source) : value);
}

export const get = async (route, signal) => (await send(route, {signal})).json();

export const post = async (route, body = {}) =>
  (await send(route, {method: "POST", body: JSON.stringify(body)})).json();

/** Yields the JSON value of each line of a response. Empty lines only keep the connection open. */
export async function* stream(route, signal) {
  const {body} = await send(route, {signal});
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done;) {
    const lines = piece.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield* lines.filter(Boolean).map(parse);
  }
}

/** Calls `refresh` now and then each second, or `whileHidden` in its place in a hidden tab. */
export async function poll(signal, refresh, report, whileHidden) {
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const call = isFirst || !document.hidden ? refresh : whileHidden;
    if (call) {
      const failure = await call().then(() => "", (error) => error.message);
      if (!signal.aborted) report.textContent = failure;
    }
    await new Promise((wake) => setTimeout(wake, 1000));
  }
}
