// What a chat model's work would cost.

import { h } from "../dom.js";
import { health, usualPrice } from "../generation.js";
import { language, t } from "../labels.js";

// With no sign of a currency, since that is whichever the prices in wiki.toml are in.
export function amountOf(cost) {
  const digits = cost < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 2 };
  return cost.toLocaleString(language, digits);
}

export function priceOf({ cost, tokens, priced }) {
  if (!priced) return t("{0} tokens, at a price that is not known", tokens);
  return t("{0} for {1} tokens", amountOf(cost), tokens);
}

export async function questionPrice() {
  const known = (use) => t("A question costs about {0}", priceOf(use));
  const unknown = () => t("The price of a question is not known");
  return h("small.price", health.policy === "model" && (await usualPrice().then(known, unknown)));
}
