// The best passage of each of the best pages.

import { address, pageAddress, replaceAddress } from "../addresses.js";
import { get } from "../api.js";
import { fill, h, languageOf, worded } from "../dom.js";
import { contents } from "../generation.js";
import { chosenFilters, filterMenus } from "../filters.js";
import { counted, t } from "../labels.js";
import { debounced, emptyState, notice, placeLink, searchField, statusLabel } from "../parts.js";

const LIMIT = 20;
const COMMON = new Set(
  "an and are as at be by do does for how in is it of on or the to was what why with".split(" "),
);

export async function searchView({ values, memory }) {
  const { pages } = await contents();
  const [results, count] = [h(".results"), h("p.count", { role: "status" })];
  let latest = 0;

  async function run() {
    const [turn, q] = [++latest, values.q?.trim()];
    results.ariaBusy = "true";
    fill(count, q && t("Searching…"));
    const outcome =
      q &&
      (await get("search", { q, limit: LIMIT, ...chosenFilters(values) }).catch((error) => ({
        error,
      })));
    if (turn !== latest) return;
    const asking =
      q &&
      h("a", { href: address("ask", "", { q, ...chosenFilters(values) }) }, t("Ask this instead"));
    results.ariaBusy = "false";
    fill(count, outcome?.hits && [h("span", counted(outcome.hits.length, "result")), asking]);
    fill(
      results,
      q
        ? listed(outcome, q)
        : emptyState("search", h("p", t("Finds passages by their words and by their meaning."))),
    );
  }

  function change() {
    changeSoon.cancel();
    replaceAddress(address("search", "", values));
    run();
  }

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
  const form = h(
    "form.tools",
    { role: "search", onsubmit },
    field,
    filterMenus(pages, values, change),
  );
  const running = run();
  // A position to return to needs the results. A first search may wait for a model to load.
  if (memory.scroll !== undefined) await running;
  return {
    title: values.q || t("Search"),
    element: h(".search.column", h("h1", t("Search")), form, count, results),
    arrive: () => values.q || field.control.focus(),
    leave: changeSoon.cancel,
  };
}

function listed({ hits, error }, query) {
  if (error) return notice(error.message);
  if (!hits.length)
    return emptyState(
      "search",
      h("h2", t("Nothing found")),
      h("p", t("Try other words, or fewer filters.")),
    );
  const { corrected } = hits[0];
  const pattern = wordsPattern(corrected || query);
  const row = (hit) =>
    h(
      "li",
      worded("a.title", hit.title, { href: pageAddress(hit.path) }),
      " ",
      statusLabel(hit),
      !["", hit.title].includes(hit.context) && worded(".context", hit.context),
      h("p", { lang: languageOf(hit.text) }, marked(hit.text, pattern)),
      placeLink(hit),
    );
  return [
    corrected !== "" && h("p.corrected", t("Showing results for “{0}”.", corrected)),
    h("ol.rows.hits", hits.map(row)),
  ];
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
    const literal = word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    return /^\w+$/.test(word) ? `\\b${literal}${word.length > 3 ? "\\w*" : "\\b"}` : literal;
  });
  return choices.length ? new RegExp(`(${choices.join("|")})`, "i") : null;
}

function marked(text, pattern) {
  return pattern ? text.split(pattern).map((piece, n) => (n % 2 ? h("mark", piece) : piece)) : text;
}
