// A source as the build read it, with the cited lines marked; or for its owner, a page of a PDF.

import { address, pageAddress, quoteValues, replaceAddress } from "../addresses.js";
import { get, queryOf, request } from "../api.js";
import { citedHtml, citedSource } from "../cited.js";
import { h, languageOf, worded } from "../dom.js";
import { announce } from "../frame.js";
import { about, contents } from "../generation.js";
import { icon } from "../icons.js";
import { counted, t } from "../labels.js";
import { linesLabel, notice } from "../parts.js";
import { changedNotice, locate } from "../passages.js";

// Lines shown on each side of a citation at first. A source can have millions.
const REACH = 1500;
const MOST_PAGES = 12;
const PLACE = /^<!-- at: (.+) -->$/;

export async function sourceView({ path, values, memory }) {
  const [source, { pages }, { is_owner }] = await Promise.all([
    citedSource(path, values),
    contents(),
    about(),
  ]);
  const lines = source.text.replace(/\n$/, "").split("\n");
  const { first, last, hasChanged } = locate(lines, values);
  const isCited = first > 0 && !hasChanged;
  // From here on the address names the words, and so follows them through later builds.
  if (isCited && !values.quote) {
    Object.assign(values, quoteValues(lines.slice(first - 1, last).join("\n")));
  }
  const place = source.copy && placeOf(lines.slice(0, first));
  const page = Math.max(parseInt(values.page) || pageIn(place), 1);
  const start = values.page ? lines.findLastIndex((line) => startsBy(line, page)) + 1 : 0;

  const hasOriginal = is_owner && Boolean(source.copy);
  const isPdf = hasOriginal && /\.pdf$/i.test(source.path);
  const to = (changes) => address("source", source.path, { ...values, ...changes });
  let fault;
  const sheet =
    isPdf &&
    values.as !== "text" &&
    (await get("view/original", { path: source.path, page }).catch((e) => void (fault = e)));
  const focus = Math.min(first || start, lines.length);
  const body = sheet
    ? await original(sheet, to, isCited && (await citedHtml(source.path, [first, last])))
    : numbered(lines, focus, memory, (number) => isCited && number >= first && number <= last);

  const facts = [
    source.copy && !sheet && t("as Markdown"),
    !sheet && counted(lines.length, "line"),
    isCited && t("cited: {0}", linesLabel([first, last])),
    isCited && place,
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
      sheet && h("a.button", { href: to({ as: "text" }) }, t("Show the text")),
      isPdf && !sheet && !fault && h("a.button", { href: to({ as: "" }) }, t("Show the original")),
      hasOriginal && downloadButton(source.path),
    ),
    source.formerly &&
      notice(t("{0} has moved or gone. The cited words now stand here.", source.formerly)),
    source.is_outdated &&
      notice(
        sheet
          ? t("This file has changed since the last build.")
          : t("This file has changed or gone since the last build. Here it is as the build read it."),
      ),
    fault && !source.is_outdated && notice(fault.message),
    !sheet && !source.text.trim() && notice(t("No text could be read from this file.")),
    hasChanged && changedNotice(values),
    isCited && first > lines.length && notice(t("The file has no line {0}.", first)),
  );
  const made = pages.filter((entry) => entry.sources.includes(source.path));
  const citing = made.length > 0 && h("p.labels", h("span", t("Cited by")), pageLinks(made));

  function arrive() {
    const target = body.querySelector(`[data-number="${focus}"]`);
    if (!target) return;
    const end = [...body.querySelectorAll("mark")].at(-1) ?? target;
    const [{ top }, { bottom }] = [target.getBoundingClientRect(), end.getBoundingClientRect()];
    // In the middle if it fits, and otherwise from its start.
    const room = first ? (innerHeight - (bottom - top)) / 2 : 0;
    scrollBy(0, top - Math.max(room, heading.offsetHeight + 96));
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }

  const parts = sheet ? [body, citing] : [citing, body];
  const enter = () => replaceAddress(to({}));
  return { title: source.path, element: h(".source", heading, parts), arrive, enter };
}

// The lines that are nearest to `focus`, and a button for those left on either side.
function numbered(lines, focus, memory, isMarked) {
  const reach = (memory.reach ??= [REACH, REACH]);
  const element = h(".lines", { lang: languageOf(lines.slice(0, 200).join(" ")) });
  const range = () => [Math.max(1, focus - reach[0]), Math.min(lines.length, focus + reach[1])];
  const row = (number) =>
    h(".line", { "data-number": number }, h(isMarked(number) ? "mark" : "span", lines[number - 1]));
  const rows = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => row(from + n));

  function more(side) {
    function onclick({ target }) {
      const [from, to] = range();
      reach[side] += REACH;
      if (side) target.replaceWith(...rows(to + 1, range()[1]), ...more(1));
      else target.replaceWith(...more(0), ...rows(range()[0], from - 1));
    }
    const isAtEnd = range()[side] === [1, lines.length][side];
    return isAtEnd ? [] : [h("button.button.more", { onclick }, t("Show more"))];
  }

  element.append(...more(0), ...rows(...range()), ...more(1));
  return element;
}

async function original({ image, number, count }, to, quote) {
  const label = t("Page {0} of {1}", number, count);
  const picture = h("img.sheet", { src: image, alt: label });
  await picture.decode();
  // A long quote scrolls.
  if (quote) quote.tabIndex = 0;
  const turn = (page, words) =>
    h("a.button", { href: page > 0 && page <= count && to({ page }) }, words);
  return h(
    ".original",
    quote,
    h(".actions", turn(number - 1, t("Previous")), h("span", label), turn(number + 1, t("Next"))),
    picture,
  );
}

// Saved as plain bytes, so that it is never opened as a document of the viewer's origin.
function downloadButton(path) {
  async function save() {
    const href = URL.createObjectURL(await (await request(`view/original${queryOf({ path })}`)).blob());
    h("a", { href, download: path.split("/").pop() }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const onclick = () => save().catch((error) => announce(error.message));
  const label = t("Download the original");
  return h("button.round", { onclick, title: label, "aria-label": label }, icon("download"));
}

// The page, slide or sheet of the original, by the last mark among a copy's lines.
const placeOf = (lines) => lines.map((line) => line.match(PLACE)?.[1]).findLast(Boolean);
const pageIn = (place) => Number(/^pp?\. (\d+)/.exec(place)?.[1] ?? 0);

function startsBy(line, page) {
  const own = pageIn(line.match(PLACE)?.[1]);
  return own > 0 && own <= page;
}

function pageLinks(pages) {
  const link = (page) => worded("a.chip", page.title, { href: pageAddress(page.path) });
  const rest = pages.length - MOST_PAGES;
  return [pages.slice(0, MOST_PAGES).map(link), rest > 0 && h("span", `+${rest}`)];
}
