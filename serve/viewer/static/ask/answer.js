// An answer: how sure it is, what it says, and its citations and doubts.

import { citedAddress, pageAddress, passageAddress } from "../addresses.js";
import { h, languageOf, worded } from "../dom.js";
import { icon } from "../icons.js";
import { counted, t } from "../labels.js";
import { notice, placeLink, serverWords, statusLabel } from "../parts.js";
import { amountOf } from "../work/price.js";
import { blocks } from "./blocks.js";

const STATES = {
  unchanged: t("unchanged in the source"),
  moved: t("moved in the source"),
  changed: t("changed in the source"),
  missing: t("source is gone"),
};

// `remedy` is shown unless the answer was found.
export function answerParts(answer, titles, reactions, remedy) {
  const { citations, found, model } = answer;
  const cards = citations.map((citation, n) => card(citation, n + 1, titles));
  const isQuoted = found && answer.policy !== "model";
  // The other side of a disagreement stands only in its card.
  const isRepeated = isQuoted && !answer.disagreements.length;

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

  const how = isQuoted ? t("Quoted from the wiki") : t("Written by the model");
  const text = () => [
    h("h3.verdict", icon("answer"), t("Answer"), " ", h("small", how)),
    h(".prose", { lang: languageOf(answer.answer) }, blocks(withoutDisagreements(answer), mark)),
  ];
  const facts = [
    model.calls > 0 && counted(model.calls, "call"),
    model.tokens > 0 && counted(model.tokens, "token"),
    model.cost > 0 && t("cost {0}", amountOf(model.cost)),
  ];
  const listed = cards.length > 0 && [
    h("h3.caption", found ? t("Citations") : t("Closest passages")),
    h(`ol.citations${isRepeated ? ".brief" : found ? "" : ".closest"}`, cards),
  ];
  return [
    // First, since the end of a long answer may be out of sight.
    answer.warnings.map((warning) => notice(serverWords(warning))),
    found ? h(".answer", text()) : unanswered(answer, remedy),
    answer.disagreements.map(({ about, citations: numbers }) =>
      notice(
        h("strong", t("The sources disagree")),
        " ",
        worded("span", about),
        " ",
        numbers.map(mark),
      ),
    ),
    found ? [reactions, listed] : [listed, reactions],
    h(
      "p.facts",
      facts.map((fact) => fact && h("span", fact)),
    ),
  ];
}

// It quotes nothing itself, so that no passage stands where an answer would.
function unanswered({ confidence, pages }, remedy) {
  const isUnsure = confidence === "low";
  const nearest = pages.map((page) =>
    worded("a.chip", page.title, { href: pageAddress(page.path) }),
  );
  const words = isUnsure
    ? t("The passages below come closest, but may be about something else.")
    : t("No passage comes near this question.");
  return h(
    `.answer.not-found${isUnsure ? ".unsure" : ""}`,
    isUnsure
      ? h("h3.verdict", icon("warning"), t("No clear answer"))
      : h("h3.verdict", icon("failed"), t("Not found")),
    h("p", words),
    !isUnsure && nearest.length > 0 && h("p.labels", t("Pages read:"), nearest),
    remedy,
  );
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

function card(citation, number, titles) {
  const { page, state, context, now } = citation;
  const [title, text] = [titles.get(page) ?? page, citation.text || citation.quote];
  return h(
    "li",
    h("span.mark", String(number)),
    h(
      ".where",
      page && worded("a.title", title, { href: passageAddress(citation) }),
      placeLink(citation),
      state in STATES && h("span.state", { "data-state": state }, STATES[state]),
      statusLabel(citation),
    ),
    h(
      ".quote.prose",
      { lang: languageOf(text) },
      !["", title].includes(context) && h("p.context", context),
      blocks(text),
    ),
    now && h("p.now", h("strong", t("Now:")), " ", worded("span", now)),
  );
}
