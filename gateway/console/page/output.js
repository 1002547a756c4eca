// Shows the last lines of a command's output while the command runs.
import {fill, h} from "./dom.js";

const KEPT_LINES = 14, LONGEST_LINE = 2000;
const STYLE_CODES = /\x1b\[[\d;:?]*([mKlh]|$)/g;

/** What a terminal would leave of a line: its last drawing that is not empty, without colours. */
export const asLastDrawn = (line) =>
  line.replace(STYLE_CODES, "").split("\r").findLast(Boolean) ?? "";

/** Returns an element whose `take` accepts the output.delta events of one call. */
export function liveOutput() {
  const element = h("pre.live");
  let next = 0, kept = "";
  element.take = ({piece, text}) => {
    if (piece !== next) kept += `${/(^|\n)$/.test(kept) ? "" : "\n"}… some output is not shown\n`;
    next = piece + 1;
    const lines = (kept + text).split("\n").slice(-KEPT_LINES - 1)
      .map((line) => line.slice(-LONGEST_LINE));
    kept = lines.join("\n");
    if (!lines.at(-1)) lines.pop();
    fill(element, lines.map((line) => h("div", asLastDrawn(line) || " ")));
  };
  return element;
}
