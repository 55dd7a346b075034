// Small things that several views show.

import { citedAddress } from "./addresses.js";
import { translated } from "./api.js";
import { h, worded } from "./dom.js";
import { icon } from "./icons.js";
import { t } from "./labels.js";

const STATUSES = { superseded: t("superseded"), stale: t("changed since the last build") };

export const linesLabel = ([first, last]) => (first === last ? `L${first}` : `L${first}–${last}`);

export function placeLink(cited) {
  const { source, lines, original, place } = cited;
  const [href, label] = [citedAddress(cited), h("b", place || linesLabel(lines))];
  return h("a.place", { href }, icon("file"), h("span", original || source), " ", label);
}

export const statusLabel = ({ status }) => status in STATUSES && h("span.state", STATUSES[status]);

export function notice(...content) {
  return h(".notice", { role: "note" }, icon("warning"), h("div", content));
}

export function errorWords({ message, detail }) {
  const original = detail && h("details.detail", h("summary", t("Details")), worded("p", detail));
  return [worded("span", message), original || null];
}

// For a warning or a reason that the server sends.
export function serverWords(text) {
  const message = translated(text) ?? text;
  return errorWords({ message, detail: message !== text && text });
}

export function emptyState(symbol, heading, ...content) {
  return h(".empty", h(".emblem", icon(symbol)), heading, content);
}

export function searchField(attributes) {
  const field = { type: "search", autocomplete: "off", "aria-label": attributes.placeholder };
  return h("label.field", icon("search"), h("input", { ...field, ...attributes }));
}

export function debounced(act, milliseconds) {
  let timer;
  const call = () => {
    call.cancel();
    timer = setTimeout(act, milliseconds);
  };
  call.cancel = () => clearTimeout(timer);
  return call;
}
