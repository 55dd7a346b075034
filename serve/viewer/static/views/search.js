// The best passage of each of the best pages.

import { address, passageAddress, replaceAddress } from "../addresses.js";
import { get } from "../api.js";
import { blocks } from "../ask/blocks.js";
import { fill, h, languageOf, literally, worded } from "../dom.js";
import { contents, health } from "../generation.js";
import { chosenFilters, filterMenus, filterNames } from "../filters.js";
import { counted, t } from "../labels.js";
import {
  debounced,
  emptyState,
  errorWords,
  notice,
  placeLink,
  searchField,
  statusLabel,
} from "../parts.js";

const LIMIT = 20;
const MOST_ROWS = 3;
const LONG = /^(.{400}).+/su;
const COMMON = new Set(
  "an and are as at be by do does for how in is it of on or the to was what why with".split(" "),
);

export async function searchView({ values, memory }) {
  const [results, count] = [h(".results"), h("p.count", { role: "status" })];
  const filters = filterMenus(values, change);
  const hint = health.is_site
    ? t("Finds passages by their words.")
    : t("Finds passages by their words and by their meaning.");
  let [latest, drawn] = [0, ""];

  async function run() {
    const [turn, q, chosen] = [++latest, values.q?.trim(), chosenFilters(values)];
    const outcome =
      q && (await get("search", { q, limit: LIMIT, ...chosen }).catch((error) => ({ error })));
    if (turn !== latest) return;
    const asking =
      !health.is_site &&
      h("a", { href: address("ask", "", { q, ...chosen }) }, t("Ask this instead"));
    results.ariaBusy = "false";
    fill(count, outcome?.hits && [h("span", counted(outcome.hits.length, "result")), asking]);
    // After a build that changed none of them, the results keep the focus and the selection.
    const found = JSON.stringify([values, outcome]);
    if (found !== drawn)
      fill(results, q ? listed(outcome, values, change) : emptyState("search", h("p", hint)));
    drawn = found;
  }

  function start() {
    results.ariaBusy = "true";
    fill(count, values.q?.trim() && t("Searching…"));
    return run();
  }

  function change() {
    changeSoon.cancel();
    replaceAddress(address("search", "", values));
    start();
  }

  // The list of all pages can be large, so the results come first. It fails if they do.
  const offerFilters = () => contents().then(({ pages }) => filters.offer(pages), Boolean);
  const changeSoon = debounced(change, 250);
  const oninput = ({ target, isComposing }) => {
    values.q = target.value;
    if (!isComposing) changeSoon();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    change();
  };
  const field = searchField({
    id: "query",
    placeholder: t("Search the wiki"),
    value: values.q,
    oninput,
    oncompositionend: oninput,
  });
  const form = h("form.tools", { role: "search", onsubmit }, field, filters.menus);
  const running = start();
  running.then(offerFilters);
  // A place to return to needs the results. A first search may wait for a model to load.
  if (memory.place) await running;
  return {
    title: values.q || t("Search"),
    element: h(".search.column", h("h1", t("Search")), form, count, results),
    arrive: () => values.q || field.control.focus(),
    rebuilt: () => run().then(offerFilters),
    leave: changeSoon.cancel,
  };
}

function listed({ hits, error }, values, retry) {
  if (error)
    return [notice(errorWords(error)), h("button.button", { onclick: retry }, t("Try again"))];
  if (!hits.length) return nothing(values);
  const { corrected } = hits[0];
  const pattern = wordsPattern(corrected || values.q);
  const row = (hit) =>
    h(
      "li",
      worded("a.title", hit.title, { href: passageAddress({ ...hit, page: hit.path }) }),
      " ",
      statusLabel(hit),
      !["", hit.title].includes(hit.context) &&
        h(".context", { lang: languageOf(hit.context) }, marked(hit.context, pattern)),
      hit.rows
        ? h(".prose", { lang: languageOf(hit.text) }, someRows(hit.rows, pattern))
        : h("p", { lang: languageOf(hit.text) }, marked(snippet(hit.text, pattern), pattern)),
      hit.source && placeLink(hit),
    );
  const [holding, near] = [false, true].map((is) => hits.filter((hit) => !!hit.is_near === is));
  return [
    corrected && h("p.corrected", t("Showing results for “{0}”.", corrected)),
    holding.length > 0 && h("ol.rows.hits", holding.map(row)),
    near.length > 0 && [
      h("h2.caption", t("Near in meaning, without these words")),
      h("ol.rows.hits.near", near.map(row)),
    ],
  ];
}

function nothing(values) {
  const filters = filterNames(values);
  const unfiltered = { href: address("search", "", { q: values.q }) };
  return emptyState(
    "search",
    h("h2", t("Nothing found")),
    h("p", filters ? t("Only pages with {0}", filters) : t("Try other words.")),
    filters && h("a.button", unfiltered, t("Clear the filters")),
  );
}

function wordsPattern(query) {
  const segments = [
    ...new Intl.Segmenter("zh", { granularity: "word" }).segment(query.toLowerCase()),
  ];
  const words = segments
    .filter((s) => s.isWordLike && !COMMON.has(s.segment))
    .map((s) => s.segment);
  // Alone in the query, a single character is meant; in a sentence it is mostly grammar.
  const telling = words.some((word) => word.length > 1)
    ? words.filter((word) => word.length > 1)
    : words;
  const choices = telling.map((word) => {
    return /^\w+$/.test(word) ? `\\b${word}${word.length > 3 ? "\\w*" : "\\b"}` : literally(word);
  });
  return choices.length ? new RegExp(`(${choices.join("|")})`, "i") : null;
}

// Only four lines are shown, so a word further down is brought up: with its sentence, if that fits.
function snippet(text, pattern) {
  const room = Math.min(innerWidth, 780) / (languageOf(text) === "en" ? 3.5 : 7);
  const at = pattern ? text.search(pattern) : 0;
  if (at <= room) return text;
  const lead = text.slice(at - room, at);
  const start = lead.match(/^.*(?:[.!?;] |[。！？；])/s) ?? lead.match(/^\S* /);
  return `… ${text.slice(at - lead.length + (start?.[0].length ?? 0))}`;
}

// Of a list or a table: the first row with the most of the words, and its neighbours.
function someRows(text, pattern) {
  const lines = text.split("\n");
  const header = lines.splice(0, lines[1]?.startsWith("| --- ") ? 2 : 0);
  const counts = lines.map((line) => (pattern ? line.split(pattern).length : 0));
  const best = counts.indexOf(Math.max(...counts));
  const start = Math.max(Math.min(best - 1, lines.length - MOST_ROWS), 0);
  const shown = [...header, ...lines.slice(start, start + MOST_ROWS)].join("\n");
  const rest = lines.length - MOST_ROWS;
  return [
    blocks(shown, null, (words) => marked(snippet(words, pattern).replace(LONG, "$1…"), pattern)),
    rest > 0 && h("small", t("{0} more lines", rest)),
  ];
}

function marked(text, pattern) {
  return pattern ? text.split(pattern).map((piece, n) => (n % 2 ? h("mark", piece) : piece)) : text;
}
