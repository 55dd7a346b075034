// A page with its contents beside it. This makes no request, so a static site can use it too.

import { address, indexAddress, pageAddress } from "./addresses.js";
import { showQuotes } from "./citations.js";
import { h, languageOf, sanitised, worded } from "./dom.js";
import { icon } from "./icons.js";
import { dateOf, t, typeName } from "./labels.js";
import { addMarks, isSuperseded } from "./marks.js";

// `cardOf(chip)` gives what a citation's card holds.
export function drawArticle(page, cardOf) {
  const article = h(
    "article",
    heading(page),
    sanitised(".prose", page.body),
    page.related && sanitised("section.prose.related", page.related),
    page.cited && sanitised("section.prose.sources", page.cited),
  );
  const all = (selector) => [...article.querySelectorAll(selector)];
  article.lang = languageOf([page.title, ...all(".prose > p").map((p) => p.textContent)].join(" "));
  addMarks(article, page);
  showQuotes(article, cardOf);
  const headings = all(".prose > :is(h2, h3)[data-anchor]");
  const side = outline(page, headings);

  // What the sanitiser lets no page carry itself.
  for (const image of all(".diagram img")) {
    // A wide one scrolls before its words become too small to read.
    image.onload = () => (image.style.minWidth = `${image.naturalWidth * 0.6}px`);
  }
  for (const element of all(":is(h2, h3, h4, h5, h6)[data-anchor]")) {
    const href = pageAddress(page.path, element.dataset.anchor);
    element.append(h("a.anchor", { href, "aria-hidden": "true", tabindex: -1 }));
  }

  function markPlace() {
    const passed = headings.findLastIndex((element) => element.getBoundingClientRect().top < 140);
    side.querySelectorAll("li a").forEach((link, n) => {
      link.ariaCurrent = n === Math.max(passed, 0) ? "location" : null;
    });
  }

  return {
    element: h(".page", article, side),
    enter() {
      addEventListener("scroll", markPlace, { passive: true });
      markPlace();
    },
    leave: () => removeEventListener("scroll", markPlace),
  };
}

function heading(page) {
  const { category, type, title } = page;
  const aliases = page.aliases.filter(
    (alias) => !title.toLowerCase().includes(alias.toLowerCase()),
  );
  const updated = t("Updated {0}", dateOf(page.updated));
  return h(
    "header",
    category && worded("a.kicker", category, { href: indexAddress({ category }) }),
    worded("h1", title),
    aliases.length > 0 && worded("p.aliases", aliases.join(" · ")),
    h(
      "p.labels",
      type !== "listing" && worded("a.badge", typeName(type), { href: indexAddress({ type }) }),
      page.tags.map((tag) => {
        const to = { href: indexAddress({ tag }) };
        return tag === "superseded" && isSuperseded(page)
          ? worded("a.badge.doubtful", t("superseded"), to)
          : worded("a.tag", `#${tag}`, to);
      }),
      worded("time", updated, { datetime: page.updated }),
    ),
  );
}

function outline(page, headings) {
  const item = ({ localName, textContent, dataset }) =>
    h(
      `li.${localName}`,
      worded("a", textContent, { href: pageAddress(page.path, dataset.anchor) }),
    );
  const nearby = { href: address("graph", page.path) };
  return h(
    "aside.outline",
    headings.length > 1 &&
      h(
        "nav",
        { "aria-label": t("On this page") },
        h("h2", t("On this page")),
        h("ul", headings.map(item)),
      ),
    page.type !== "listing" && h("a.button", nearby, icon("graph"), t("Show in the graph")),
  );
}
