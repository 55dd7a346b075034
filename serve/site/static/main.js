// Puts the viewer's frame and one of its views in place of what a file shows without scripts.

import { useAddresses } from "../../viewer/static/addresses.js";
import { useData } from "../../viewer/static/api.js";
import { drawArticle } from "../../viewer/static/article.js";
import { fill, h, languageOf, sanitised } from "../../viewer/static/dom.js";
import { drawFrame, main, markView, setName, setTitle } from "../../viewer/static/frame.js";
import { checkHealth } from "../../viewer/static/generation.js";
import { icon } from "../../viewer/static/icons.js";
import { language, t } from "../../viewer/static/labels.js";
import { notice } from "../../viewer/static/parts.js";
import { graphView } from "../../viewer/static/views/graph.js";
import { indexView } from "../../viewer/static/views/index.js";
import { searchView } from "../../viewer/static/views/search.js";
import { fileAddress, load } from "./files.js";
import { search } from "./search.js";

const { view: kind, name } = document.documentElement.dataset;
const written = document.querySelector("main");
const VIEWS = { page, source, index: indexView, search: searchView, graph: graphView };
const DATA = {
  health: async () => ({ generation: 1, built: (await load("contents")).built, is_site: true }),
  "view/about": async () => ({ name }),
  "view/contents": () => load("contents"),
  graph: () => load("graph"),
  search,
};

function page() {
  const page = JSON.parse(written.querySelector(":scope > script").text);
  for (const part of written.querySelectorAll("article > [data-part]"))
    page[part.dataset.part] = part.innerHTML;
  return { title: page.title, ...drawArticle(page, cardOf) };
}

async function cardOf({ href, pathname, hash, textContent }) {
  try {
    const [, name] = pathname.match(/(sources\/[^/]+)\.html$/);
    const [path, quotes] = await load(decodeURIComponent(name));
    const quote = sanitised(".prose", quotes[hash.slice(1)] ?? "");
    quote.lang = languageOf(quote.textContent);
    return [quote, h("a.place", { href }, icon("file"), h("span", path), h("b", textContent))];
  } catch (error) {
    return notice(error.message);
  }
}

function source() {
  for (const label of written.querySelectorAll("[data-label]"))
    fill(label, t(label.textContent)).lang = language;
  return { title: written.querySelector("h1").textContent, element: written.firstElementChild };
}

// Marks the block or the lines that the address names.
function markPlace() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const [first, last] = target?.id.match(/^L(\d+)-L(\d+)$/)?.slice(1) ?? [];
  for (const line of main.querySelectorAll(".line")) {
    const number = Number(line.dataset.number);
    line.classList.toggle("sought", number >= first && number <= last);
  }
  if (target?.id.startsWith("p_")) target.classList.add("sought");
  for (let fold = target; (fold = fold?.parentElement.closest("details")); ) fold.open = true;
  return target;
}

async function start() {
  useAddresses(fileAddress);
  useData((path, values) => DATA[path](values));
  fill(document.body);
  drawFrame();
  setName(name);
  markView(kind);
  const { page: path = "", ...values } = Object.fromEntries(new URLSearchParams(location.search));
  if (kind === "index" || kind === "search") await checkHealth();
  const view = await VIEWS[kind]({ path, values, memory: {} });
  setTitle(view.title);
  fill(main, view.element);
  view.enter?.();
  addEventListener("hashchange", markPlace);
  const target = markPlace();
  // After Back or a reload, the browser returns to where the reader was.
  if (performance.getEntriesByType("navigation")[0].type !== "navigate") return;
  view.arrive?.();
  target?.scrollIntoView();
}

start().catch((error) => {
  if (!main.firstChild) fill(main, h(".search", notice(error.message)), [...written.children]);
  console.error(error);
});
