// Every page by category, with its summary.

import { indexAddress, pageAddress, replaceAddress } from "../addresses.js";
import { fill, h, worded } from "../dom.js";
import { contents, health } from "../generation.js";
import { filterMenus, passes } from "../filters.js";
import { counted, dateOf, t, typeName, written } from "../labels.js";
import { debounced, emptyState, searchField } from "../parts.js";
import { placeIn, returnTo } from "../place.js";

// Rows are added as the reader scrolls, so that thousands of pages open at once.
const BATCH = 200;

export async function indexView({ values, memory }) {
  let { pages } = await contents();
  // The pages that have no row yet, each with its section.
  let waiting = [];
  const [header, filters] = [h("header"), filterMenus(values, change)];
  const categories = h("nav.side", { "aria-label": t("Categories") });
  const [list, count] = [h(".listing"), h("p.count", { role: "status" })];
  const more = h("button.button.more", { onclick: extend }, t("Show more"));
  const nearEnd = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && extend(), {
    rootMargin: "800px",
  });

  function draw() {
    const matching = pages.filter((page) => passes(page, values) && holds(page, values.q));
    const chosen = matching.filter((page) => !values.category || page.category === values.category);
    const isWhole = matching.length === pages.length;
    waiting = [...byCategory(chosen)].flatMap(([category, members]) => {
      const heading = h("h2", worded("span", category), h("small", written(members.length)));
      const section = h("section", heading, h("ul.rows"));
      return members.map((page) => ({ section, page, isWhole }));
    });
    const isUnfiltered = pages.length > 0 && chosen.length === pages.length;
    fill(list, isUnfiltered && overviewRow(), !chosen.length && nothing(pages.length));
    fill(categories, categoryLinks(matching, values));
    fill(count, chosen.length < pages.length && t("{0} of {1} pages", chosen.length, pages.length));
    addRows((memory.rows ??= BATCH));
    showCategory();
  }

  // Those that are there stay, as one may have the focus.
  function addRows(number) {
    for (const { section, page, isWhole } of waiting.splice(0, number)) {
      if (!section.parentNode) list.append(section);
      section.lastChild.append(row(page, isWhole));
    }
    more.hidden = !waiting.length;
  }

  function extend() {
    memory.rows += BATCH;
    addRows(BATCH);
  }

  // Unlike `scrollIntoView`, it leaves the window where it is.
  function showCategory() {
    const link = categories.querySelector("[aria-current]");
    if (!link || !categories.isConnected) return;
    const [own, all] = [link.getBoundingClientRect(), categories.getBoundingClientRect()];
    const offset = (start, size) => own[start] - all[start] - (all[size] - own[size]) / 2;
    categories.scrollBy(offset("left", "width"), offset("top", "height"));
  }

  function drawAll() {
    fill(header, heading(pages));
    filters.offer(pages);
    draw();
  }

  function change() {
    memory.rows = BATCH;
    replaceAddress(indexAddress(values));
    draw();
  }

  const changeSoon = debounced(change, 80);
  const oninput = ({ target }) => {
    values.q = target.value;
    changeSoon();
  };
  drawAll();
  const field = searchField({
    id: "narrow",
    placeholder: t("Filter pages"),
    value: values.q,
    oninput,
  });
  const tools = h(".tools", field, filters.menus);
  return {
    title: t("Index"),
    element: h(".index", header, categories, h(".column", tools, count, list, more)),
    enter() {
      nearEnd.observe(more);
      showCategory();
    },
    async rebuilt() {
      ({ pages } = await contents());
      const place = placeIn(list);
      drawAll();
      returnTo(place, list);
    },
    leave() {
      nearEnd.disconnect();
      changeSoon.cancel();
    },
  };
}

function heading(pages) {
  const sources = new Set(pages.flatMap((page) => page.sources)).size;
  const facts = [
    counted(pages.length, "page"),
    counted(sources, "source"),
    t("built {0}", dateOf(health.built)),
    !health.is_site && h("a", { href: pageAddress("log.md") }, t("Log")),
  ];
  const spans = facts.map((fact) => fact && h("span", fact));
  return [h("h1", t("Index")), h("p.facts", spans)];
}

function overviewRow() {
  const link = h("a.title", { href: pageAddress("overview.md") }, t("Overview"));
  return h(".rows.first", link, h("p", t("What the wiki covers, and where to start.")));
}

function holds(page, query = "") {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return true;
  const text = [page.title, page.summary, ...page.aliases].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

function byCategory(pages) {
  const groups = new Map();
  for (const page of pages) {
    if (!groups.has(page.category)) groups.set(page.category, []);
    groups.get(page.category).push(page);
  }
  return groups;
}

function categoryLinks(pages, values) {
  const link = (category, label, size) => {
    const current = (values.category ?? "") === category && "true";
    const attributes = { href: indexAddress({ ...values, category }), "aria-current": current };
    return h("a", attributes, worded("span", label), h("small", written(size)));
  };
  const groups = [...byCategory(pages)].map(([name, members]) => link(name, name, members.length));
  return [link("", t("All categories"), pages.length), groups];
}

// Once a filter has taken parents away, an indent would suggest the wrong one.
function row(page, isNested) {
  return h(
    "li",
    { "data-depth": isNested && page.depth > 0 && Math.min(page.depth, 3) },
    worded("a.title", page.title, { href: pageAddress(page.path) }),
    page.type !== "concept" && worded("span.badge", typeName(page.type)),
    worded("p", page.summary),
  );
}

function nothing(total) {
  if (!total) return emptyState("index", h("h2", t("The wiki has no pages yet")));
  const clear = h("a.button", { href: indexAddress() }, t("Clear the filters"));
  return emptyState("filter", h("h2", t("No page matches")), h(".actions", clear));
}
