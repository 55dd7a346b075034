// A source as the build read it, with the cited lines marked.

import { pageAddress } from "../addresses.js";
import { get } from "../api.js";
import { h, languageOf, worded } from "../dom.js";
import { contents } from "../generation.js";
import { icon } from "../icons.js";
import { counted, t } from "../labels.js";
import { linesLabel, notice } from "../parts.js";

// Lines shown on each side of a citation at first. A source can have millions.
const REACH = 1500;
const MOST_PAGES = 12;

export async function sourceView({ path, values }) {
  const [source, { pages }] = await Promise.all([get("source", { path }), contents()]);
  const lines = source.text.replace(/\n$/, "").split("\n");
  const [first, last] = citedLines(source.text, values);

  const row = (number) =>
    h(
      ".line",
      { "data-number": number },
      h(number >= first && number <= last ? "mark" : "span", lines[number - 1]),
    );

  // The lines of a range that are nearest to `focus`, and a button for those left on either side.
  function rows(from, to, focus) {
    const [start, end] = [Math.max(from, focus - REACH), Math.min(to, focus + REACH)];
    const gap = (...range) => {
      const onclick = ({ target }) => target.replaceWith(...rows(...range));
      return range[0] <= range[1] ? [h("button.button.more", { onclick }, t("Show more"))] : [];
    };
    const shown = Array.from({ length: end - start + 1 }, (_, n) => row(start + n));
    return [...gap(from, start - 1, start), ...shown, ...gap(end + 1, to, end)];
  }

  const focus = Math.min(first, lines.length);
  const text = h(".lines", { lang: languageOf(source.text) }, rows(1, lines.length, focus));
  const made = pages.filter((page) => page.sources.includes(source.path));
  const facts = [
    source.copy && t("as Markdown"),
    counted(lines.length, "line"),
    first > 0 && t("cited: {0}", linesLabel([first, last])),
    source.copy && placeOf(lines.slice(0, first)),
  ];
  // It stays in sight, as a citation may open the file far from its top.
  const heading = h(
    "header",
    h(
      ".name",
      icon("file"),
      worded("h1", source.path),
      h(
        "p.facts",
        facts.map((fact) => fact && h("span", fact)),
      ),
    ),
    source.is_outdated &&
      notice(
        t("This file has changed or gone since the last build. Here it is as the build read it."),
      ),
    first > lines.length && notice(t("The file has no line {0}.", first)),
  );
  const citing = made.length > 0 && h("p.labels", h("span", t("Cited by")), pageLinks(made));
  const element = h(".source", heading, citing, text);

  function arrive() {
    const marks = [...text.querySelectorAll("mark")];
    if (!marks.length) return;
    const [top, bottom] = [
      marks[0].getBoundingClientRect().top,
      marks.at(-1).getBoundingClientRect().bottom,
    ];
    // In the middle if it fits, and otherwise from its start.
    scrollBy(0, top - Math.max((innerHeight - (bottom - top)) / 2, heading.offsetHeight + 96));
    marks[0].tabIndex = -1;
    marks[0].focus({ preventScroll: true });
  }

  return { title: source.path, element, arrive };
}

// The page, slide or sheet of the original, by the last mark among a copy's lines.
function placeOf(lines) {
  return lines.map((line) => line.match(/^<!-- at: (.+) -->$/)?.[1]).findLast(Boolean);
}

// Zeros if none are. A `quote` says where lines that were counted in another version begin.
function citedLines(text, { lines, quote }) {
  const span = lines?.match(/^(\d+)(?:-(\d+))?$/);
  if (!span) return [0, 0];
  const [first, last] = [Number(span[1]), Number(span[2] ?? span[1])];
  const offset = quote ? text.indexOf(quote) : -1;
  const start = offset < 0 ? first : text.slice(0, offset).split("\n").length;
  return [start, start + last - first];
}

function pageLinks(pages) {
  const link = (page) => worded("a.chip", page.title, { href: pageAddress(page.path) });
  const rest = pages.length - MOST_PAGES;
  return [pages.slice(0, MOST_PAGES).map(link), rest > 0 && h("span", `+${rest}`)];
}
