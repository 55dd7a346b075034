// What stands around every view: the bar, the theme, and notices.

import { address } from "./addresses.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { language, t } from "./labels.js";
import { forGood } from "./storage.js";

const NOTICE_MS = 4000;
const TABS = [
  ["index", "index", t("Index")],
  ["ask", "ask", t("Ask")],
  ["search", "search", t("Search")],
  ["graph", "graph", t("Graph")],
  ["work", "work", t("Work")],
];

export const main = h("main", { tabindex: -1 });
const name = h("span", "Wiki");
const toast = h(".toast", { role: "status" });
export const tabs = new Map();
const root = document.documentElement;
let title, toastTimer;

export function drawFrame() {
  root.lang = language;
  setTheme(forGood.get("theme"));
  for (const [view, symbol, label] of TABS) {
    if (address(view)) tabs.set(view, h("a", { href: address(view) }, icon(symbol), label));
  }
  const logo = h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" });
  const theme = { "aria-label": t("Light or dark"), title: t("Light or dark"), onclick: turnTheme };
  document.body.append(
    h(
      "header.bar",
      h("button.skip", { onclick: () => main.focus() }, t("Skip to content")),
      h("a.brand", { href: address("") }, logo, name),
      h("nav.tabs", { "aria-label": t("Views") }, [...tabs.values()]),
      h("button.round", theme, icon("theme")),
    ),
    main,
    toast,
  );
  addEventListener("keydown", searchOnSlash);
}

export function setName(text) {
  fill(name, text);
  setTitle(title);
}

export function setTitle(text) {
  title = text;
  document.title = [title, name.textContent].filter(Boolean).join(" · ");
}

export function markView(current) {
  const own = ["review", "decide"].includes(current) ? "work" : current;
  for (const [view, tab] of tabs) tab.ariaCurrent = view === own ? "page" : null;
}

export function announce(text) {
  fill(toast, text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(toast), NOTICE_MS);
}

function setTheme(theme) {
  root.dataset.theme = theme ?? "system";
  dispatchEvent(new Event("themechange"));
}

// A choice that agrees with the system is not kept, so that the viewer follows the system again.
function turnTheme() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  const theme = root.dataset.theme === opposite ? null : opposite;
  forGood.set("theme", theme);
  setTheme(theme);
}

function searchOnSlash(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
  if (event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  const field = document.querySelector("input#query");
  if (field) field.focus();
  else location.assign(address("search"));
}
