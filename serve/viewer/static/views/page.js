// One page, at the heading or the passage that its address names.

import { address, indexAddress, replaceAddress, routeOf } from "../addresses.js";
import { get, imageAddress } from "../api.js";
import { drawArticle } from "../article.js";
import { citedHtml, citedSource } from "../cited.js";
import { h } from "../dom.js";
import { t } from "../labels.js";
import { notice, placeLink } from "../parts.js";
import { changedNotice, citing, locate, spanOf } from "../passages.js";
import { pageActions } from "../work/index.js";

export async function pageView({ path, values }) {
  const page = await get("view/page", { name: path });
  const drawn = drawArticle(page, cardOf);
  const article = drawn.element.querySelector("article");
  article.querySelector("header").append(pageActions(page));
  for (const link of article.querySelectorAll('a[href="#/page/index.md"]')) {
    link.href = indexAddress();
  }
  const loading = Promise.all([...article.querySelectorAll("img")].map(loadImage));
  const sought = values.source ? await markPassage(article, values) : [];

  function arrive() {
    const anchors = [...article.querySelectorAll("[data-anchor]")];
    const target = sought[0] ?? anchors.find((element) => element.dataset.anchor === values.at);
    if (!target) return;
    for (const fold of article.querySelectorAll("details")) {
      const isAround = (block) => fold.contains(block) || block.contains(fold);
      fold.open ||= [target, ...sought].some(isAround);
    }
    if (target.tabIndex < 0) target.tabIndex = -1;
    target.focus({ preventScroll: true });
    const fits = sought.length && target.offsetHeight < innerHeight / 2;
    target.scrollIntoView({ block: fits ? "center" : "start" });
  }

  // With the images in place, a heading or the reader's last position is where it will stay.
  await Promise.race([loading, new Promise((resolve) => setTimeout(resolve, 300))]);
  return {
    ...drawn,
    title: page.title,
    arrive,
    enter() {
      if (page.path !== path) replaceAddress(address("page", page.path, values));
      drawn.enter();
    },
  };
}

// If the page no longer has the passage, a notice says so.
async function markPassage(article, values) {
  const source = await citedSource(values.source, values).catch(() => null);
  const lines = source?.text.split("\n") ?? [];
  const { first, last, hasChanged } = locate(lines, values);
  const body = article.querySelector(".prose");
  const blocks = hasChanged ? [] : citing(body, source?.path, [first, last], lines);
  for (const block of blocks) block.classList.add("sought");
  if (blocks.length) return blocks;

  const href = source && address("source", source.path, { ...values, source: "" });
  const link = source && h("a", { href }, source.path);
  const missing = notice(t("This passage is not on this page."), " ", link);
  article.querySelector("header").after(hasChanged ? changedNotice(values) : missing);
  return [];
}

async function cardOf(chip) {
  const { path, values } = routeOf(chip.hash);
  const lines = spanOf(values);
  const quote = await citedHtml(path, lines).catch((error) => notice(error.message));
  return [quote, placeLink({ source: path, lines })];
}

async function loadImage(image) {
  try {
    if (image.dataset.path) image.src = await imageAddress(image.dataset.path);
    await image.decode();
  } catch {
    const words = image.alt || image.dataset.path || "";
    image.replaceWith(h("span.unlinked", t("(image: {0})", words)));
  }
}
