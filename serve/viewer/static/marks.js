// Sets off what the build says of a page's standing. Its words are in the page's language.

import { notice } from "./parts.js";

const INFERENCE = /^(Inference|推论)$/;
const UNJUDGED = /^(Inference, not judged|推论，未经评审)$/;
const STALE = /^(Stale|已过时)$/;
const SUPERSEDED = /^(Superseded on|已于) \d{4}-/;
const DISPUTE = /^(The sources disagree|来源说法不一|⚠)$/;
const FILED = /^(Filed on|归档于) \d{4}-/;

export const isSuperseded = ({ type, tags }) => type === "decision" && tags.includes("superseded");

export function addMarks(article, page) {
  for (const lead of article.querySelectorAll("blockquote > p:first-child")) {
    if (!DISPUTE.test(lead.textContent)) continue;
    lead.className = "callout";
    lead.parentElement.dataset.callout = "warning";
  }
  for (const paragraph of article.querySelectorAll(".prose > p")) {
    const lead = paragraph.firstChild;
    const label = lead?.localName === "strong" ? lead.textContent : "";
    if (STALE.test(label) || (isSuperseded(page) && SUPERSEDED.test(paragraph.textContent))) {
      paragraph.replaceWith(notice([...paragraph.childNodes]));
    } else if (INFERENCE.test(label) || UNJUDGED.test(label)) {
      paragraph.classList.add("inference");
      lead.className = UNJUDGED.test(label) ? "badge doubtful" : "badge";
      // A badge needs no colon.
      const rest = lead.nextSibling;
      if (rest?.data) rest.data = rest.data.replace(/^[:：] ?/, " ");
    } else if (lead?.localName === "em" && FILED.test(lead.textContent)) {
      paragraph.classList.add("filed");
    }
  }
}
