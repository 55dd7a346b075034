// One page, with its outline, related pages and sources.

import { address, indexAddress, pageAddress, replaceAddress, routeOf } from "../addresses.js";
import { get, imageAddress } from "../api.js";
import { h, languageOf, sanitised, worded } from "../dom.js";
import { icon } from "../icons.js";
import { dateOf, t, typeName } from "../labels.js";
import { addMarks, isSuperseded } from "../marks.js";

export async function pageView({ path, values }) {
  const page = await get("view/page", { name: path });
  const article = h(
    "article",
    heading(page),
    sanitised(".prose", page.body),
    page.related && sanitised("section.prose.related", page.related),
    page.cited && sanitised("section.prose.sources", page.cited),
  );
  const prose = [...article.querySelectorAll(".prose > p")].map((p) => p.textContent);
  article.lang = languageOf([page.title, ...prose].join(" "));
  addMarks(article, page);
  const headings = [...article.querySelectorAll(".prose > :is(h2, h3)[data-anchor]")];
  const side = outline(page, headings);
  const loading = enliven(article, page);

  function arrive() {
    const anchors = [...article.querySelectorAll("[data-anchor]")];
    const target = anchors.find((element) => element.dataset.anchor === values.at);
    if (!target) return;
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  }

  function markPlace() {
    const passed = headings.findLastIndex((element) => element.getBoundingClientRect().top < 140);
    side.querySelectorAll("li a").forEach((link, n) => {
      link.ariaCurrent = n === Math.max(passed, 0) ? "location" : null;
    });
  }

  // With the images in place, a heading or the reader's last position is where it will stay.
  await Promise.race([loading, new Promise((resolve) => setTimeout(resolve, 300))]);
  return {
    title: page.title,
    element: h(".page", article, side),
    arrive,
    enter() {
      if (page.path !== path) replaceAddress(address("page", page.path, values));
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

// Adds what the sanitiser lets no page carry itself. Resolves when the images have come.
function enliven(article, page) {
  const all = (selector) => [...article.querySelectorAll(selector)];
  for (const link of all('.prose a[href]:not([href^="#"])')) link.target = "_blank";
  for (const link of all("a.cite[href]")) link.title = routeOf(link.hash).path;
  for (const element of all(":is(h2, h3, h4, h5, h6)[data-anchor]")) {
    const href = pageAddress(page.path, element.dataset.anchor);
    element.append(h("a.anchor", { href, "aria-hidden": "true", tabindex: -1 }));
  }
  return Promise.all(all("img[data-path]").map(loadImage));
}

async function loadImage(image) {
  try {
    image.src = await imageAddress(image.dataset.path);
    await image.decode();
  } catch {
    image.replaceWith(h("span.unlinked", t("(image: {0})", image.alt || image.dataset.path)));
  }
}
