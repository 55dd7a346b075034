// Small things that several of these views show.

import { address } from "../addresses.js";
import { fill, h, worded } from "../dom.js";
import { t } from "../labels.js";
import { errorWords, notice } from "../parts.js";
import { may } from "./session.js";

const SCREENS = [
  ["work", "upload", t("Sources")],
  ["review", "review", t("Review")],
  ["decide", "capture", t("Record a decision")],
];
const MOST_LINES = 14;

export function screen(current, heading, ...content) {
  const links = SCREENS.filter(([, operation]) => may(operation)).map(([view, , label]) =>
    h("a", { href: address(view), "aria-current": view === current && "page" }, label),
  );
  const nav = links.length > 1 && h("nav.screens", { "aria-label": t("Work") }, links);
  return h(".work", nav, h("h1", heading), content);
}

export const button = (label, onclick, kind = "") =>
  h(`button.button${kind}`, { type: "button", onclick }, label);

export const failure = (error) => error && h("div", { role: "alert" }, notice(errorWords(error)));

export function fileButton(label, onFiles, attributes = {}) {
  const onchange = ({ target }) => {
    onFiles([...target.files]);
    target.value = "";
  };
  const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
  return [button(label, () => input.click(), attributes.multiple ? ".primary" : ""), input];
}

// Runs one request at a time, and says in `status` that it runs, or why it failed.
export async function attempt(status, words, act) {
  if (status.querySelector(".running")) return;
  fill(status, h("p.running", words));
  try {
    fill(status, await act());
  } catch (error) {
    fill(status, failure(error));
  }
}

// A unified diff, or plain lines. `legend` says whose the removed and the added lines are.
export function diffView(diff, legend = []) {
  const isDiff = diff.startsWith("@@");
  const all = diff.split("\n").slice(isDiff ? 1 : 0);
  // Of a page that comes or goes, the text tells more than the front matter.
  const fields = /^[+-]---$/.test(all[0]) && all.indexOf(all[0], 1);
  const lines = all.slice(fields > 0 ? fields + 1 : 0).filter((line) => line.slice(1).trim());
  const rows = lines.map((line, n) => (isDiff ? row(lines, n) : worded("p", line)));
  const rest = rows.length > MOST_LINES + 2 ? rows.splice(MOST_LINES) : [];
  const key = legend.map((label, n) => h(n ? "span.new" : "span.old", `${"−+"[n]} ${label}`));
  return h(
    ".diff",
    key.length > 0 && h("p.sides", key),
    rows,
    rest.length > 0 && h("details", h("summary", t("{0} more lines", rest.length)), rest),
  );
}

const wordsOf = (line) => line.slice(1).match(/[\p{sc=Latin}\p{sc=Cyrillic}\d]+|./gu) ?? [];

function row(lines, n) {
  const sign = lines[n][0];
  if (sign === "@") return h("p.gap", "⋯");
  if (sign === " ") return worded("p", lines[n].slice(1));
  const [own, other] = [wordsOf(lines[n]), wordsOf(counterpart(lines, n) ?? "")];
  let [start, end] = [0, 0];
  const most = Math.min(own.length, other.length);
  while (start < most && own[start] === other[start]) start += 1;
  while (start + end < most && own.at(-1 - end) === other.at(-1 - end)) end += 1;
  const text = (from, to) => own.slice(from, to).join("");
  const changed = text(start, own.length - end);
  return h(
    sign === "+" ? "p.new" : "p.old",
    text(0, start),
    h(sign === "+" ? "ins" : "del", { class: !(start + end) && "whole" }, changed),
    text(own.length - end),
  );
}

// The first removed line of a run goes with the first added one, and so on.
function counterpart(lines, n) {
  let [start, end] = [n, n];
  while (/^[+-]/.test(lines[start - 1] ?? "")) start -= 1;
  while (/^[+-]/.test(lines[end] ?? "")) end += 1;
  const isLike = (line) => line[0] === lines[n][0];
  const place = lines.slice(start, n).filter(isLike).length;
  return lines.slice(start, end).filter((line) => !isLike(line))[place];
}
