// What a citation names, as the server has it now.

import { get } from "./api.js";
import { languageOf, literally, sanitised } from "./dom.js";
import { locate } from "./passages.js";

const MOST_TRIED = 3;

// If the file has moved or gone, the source in which the quote now stands.
export async function citedSource(path, values) {
  try {
    return await get("source", { path });
  } catch (error) {
    if (error.status !== 404 || !values.quote || !values.lines) throw error;
    const { hits } = await get("search", { q: values.quote, limit: MOST_TRIED });
    for (const other of new Set(hits.map((hit) => hit.source))) {
      const source = await get("source", { path: other }).catch(() => null);
      if (source && !locate(source.text.split("\n"), values).hasChanged) {
        return { ...source, formerly: path };
      }
    }
    throw error;
  }
}

export async function citedHtml(path, [first, last]) {
  const element = sanitised(".prose", await get("view/cited", { path, first, last }));
  element.lang = languageOf(element.textContent);
  for (const image of element.querySelectorAll("img[data-path]")) image.replaceWith(image.alt);
  for (const fold of element.querySelectorAll("[data-callout] > details")) fold.open = true;
  return element;
}

// In plain text, TeX looks like code or prices. Only what the cited lines show as a formula is one.
export async function drawFormulas(elements, citations) {
  const likely = citations.filter(({ quote }) => /\$|\\[([]|[`~]math/.test(quote));
  const read = await Promise.allSettled(likely.map(({ source, lines }) => citedHtml(source, lines)));
  for (const math of read.flatMap(({ value }) => [...(value?.querySelectorAll("[alttext]") ?? [])])) {
    const tex = literally(math.getAttribute("alttext")).replace(/\s+/g, "\\s*");
    const written = String.raw`(?:\$\$?|\\[([])\s*${tex}\s*(?:\$\$?|\\[)\]])`;
    for (const element of elements.flatMap((each) => [each, ...each.querySelectorAll("*")])) {
      if (element.matches("pre")) {
        if (element.textContent.match(`^(?:${written}|${tex})$`)) element.replaceWith(copy(math));
      } else if (!element.closest("pre, math")) replaceText(element, new RegExp(written), math);
    }
  }
}

const copy = (math) => math.cloneNode(true);

function replaceText(element, pattern, math) {
  for (const node of [...element.childNodes]) {
    const pieces = node.data?.split(pattern) ?? [];
    if (pieces.length < 2) continue;
    node.replaceWith(...pieces.flatMap((piece, n) => (n ? [copy(math), piece] : piece)));
  }
}
