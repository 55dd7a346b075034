// An answer, with its citations and doubts.

import { address, pageAddress, sourceAddress } from "../addresses.js";
import { h, languageOf, worded } from "../dom.js";
import { counted, t } from "../labels.js";
import { notice, placeLink, statusLabel } from "../parts.js";
import { blocks } from "./blocks.js";

const STATES = {
  unchanged: t("unchanged in the source"),
  moved: t("moved in the source"),
  changed: t("changed in the source"),
  missing: t("source is gone"),
};

export function answerParts(answer, titles, reactions) {
  const { citations, found, model } = answer;
  const isUnsure = answer.confidence === "low";
  const cards = citations.map((citation, n) => card(citation, n + 1, titles));

  function mark(number) {
    const citation = citations[number - 1];
    if (!citation) return `[${number}]`;
    const light = (isOn) => () => cards[number - 1].classList.toggle("lit", isOn);
    const events = {
      onpointerenter: light(true),
      onpointerleave: light(false),
      onfocus: light(true),
      onblur: light(false),
    };
    const label = `${t("Citation {0}", number)}: ${citation.original || citation.source}`;
    return h(
      citation.status || ["changed", "missing"].includes(citation.state)
        ? "a.mark.outdated"
        : "a.mark",
      { href: citedAddress(citation), title: label, "aria-label": label, ...events },
      String(number),
    );
  }

  const nearest = answer.pages.map((page) =>
    worded("a.chip", page.title, { href: pageAddress(page.path) }),
  );
  const facts = [
    answer.policy === "model" ? t("Written by the model") : found && t("Quoted from the wiki"),
    model.calls > 0 && counted(model.calls, "call"),
    model.tokens > 0 && counted(model.tokens, "token"),
    model.cost > 0 && `$${model.cost.toFixed(4)}`,
  ];
  return [
    // First, since the end of a long answer may be out of sight.
    answer.warnings.map((warning) => notice(worded("span", warning))),
    h(
      `.answer.prose${found ? "" : ".not-found"}${isUnsure ? ".unsure" : ""}`,
      { lang: languageOf(answer.answer) },
      !found && worded("h3", isUnsure ? t("No clear answer") : t("Not found")),
      blocks(withoutDisagreements(answer), mark, found),
      !found && nearest.length > 0 && h("p.labels", nearest),
    ),
    answer.disagreements.map(({ about, citations: numbers }) =>
      notice(
        h("strong", t("The sources disagree")),
        " ",
        worded("span", about),
        " ",
        numbers.map(mark),
      ),
    ),
    reactions,
    cards.length > 0 && [
      h("h3.caption", isUnsure ? t("Closest passages") : t("Citations")),
      h("ol.citations", cards),
    ],
    h(
      "p.facts",
      facts.map((fact) => fact && h("span", fact)),
    ),
  ];
}

// The text tells of each in a paragraph, for readers of text alone. Here each has a notice.
function withoutDisagreements({ answer, disagreements }) {
  const endings = disagreements.map(({ about, citations }) => `${about} [${citations.join("][")}]`);
  const isTold = (piece) =>
    /^(The sources disagree|来源说法不一)/.test(piece) &&
    endings.some((ending) => piece.endsWith(ending));
  return answer
    .split("\n\n")
    .filter((piece) => !isTold(piece))
    .join("\n\n");
}

// A moved quote has the lines of the file as it is now, and the source view shows it as it was.
function citedAddress({ source, lines, quote, state }) {
  if (state !== "moved") return sourceAddress(source, lines);
  return address("source", source, { lines: lines.join("-"), quote: quote.slice(0, 120) });
}

function card(citation, number, titles) {
  const { page, state, quote, now } = citation;
  const place = placeLink(citation);
  place.href = citedAddress(citation);
  return h(
    "li",
    h("span.mark", String(number)),
    h(
      ".where",
      page && worded("a.title", titles.get(page) ?? page, { href: pageAddress(page) }),
      place,
      state in STATES && h("span.state", { "data-state": state }, STATES[state]),
      statusLabel(citation),
    ),
    worded("blockquote", quote),
    now && h("p.now", h("strong", t("Now:")), " ", worded("span", now)),
  );
}
