// Views for when there is nothing to show.

import { address, indexAddress } from "../addresses.js";
import { ApiError, hasToken, setToken } from "../api.js";
import { h } from "../dom.js";
import { t } from "../labels.js";
import { emptyState, errorWords } from "../parts.js";

function state(symbol, title, ...content) {
  return { title, element: emptyState(symbol, h("h1", title), content), isStandIn: true };
}

const toIndex = () => h("a.button", { href: indexAddress() }, t("Go to the index"));

export function unknownView() {
  return state("search", t("No such page"), h(".actions", toIndex()));
}

export function errorView(error, route, retry) {
  if (!(error instanceof ApiError)) console.error(error);
  if (error.status === 401) return tokenView(retry);
  if (error.status === 404) return missingView(error, route);
  const again = h("button.button", { onclick: retry }, t("Try again"));
  const view = state(
    "warning",
    t("That did not work"),
    h("div", errorWords(error)),
    h(".actions", again),
  );
  return { ...view, isFailure: error.status === 0 };
}

function missingView(error, { view, path }) {
  const q = path
    .split("/")
    .pop()
    .replace(/\.\w+$/, "")
    .replaceAll("-", " ");
  const search = h("a.button.primary", { href: address("search", "", { q }) }, t("Search for it"));
  const title = view === "source" ? t("No such source") : t("No such page");
  return state("search", title, h("div", errorWords(error)), h(".actions", search, toIndex()));
}

function tokenView(retry) {
  const field = h("input", {
    id: "token",
    type: "password",
    required: true,
    // What a header can carry.
    pattern: "[ -~]+",
    autocomplete: "off",
    "aria-label": t("Token"),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(field.value.trim());
    retry();
  };
  const advice = hasToken()
    ? h("p", { role: "alert" }, t("The server refused that token."))
    : h("p", t("Enter your token. This tab will remember it."));
  const open = h("button.button.primary", t("Open"));
  const form = h("form.actions", { onsubmit }, h("label.field", field), open);
  const view = state("lock", t("This wiki needs a token"), advice, form);
  return { ...view, enter: () => queueMicrotask(() => field.focus()) };
}
