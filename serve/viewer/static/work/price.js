// What a chat model's work would cost.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { health } from "../generation.js";
import { language, t } from "../labels.js";

// With no sign of a currency, since that is whichever the prices in wiki.toml are in.
export function priceOf({ cost, tokens, priced }) {
  if (!priced) return t("{0} tokens, at a price that is not known", tokens);
  const digits = cost < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 2 };
  return t("{0} for {1} tokens", cost.toLocaleString(language, digits), tokens);
}

export function questionPrice() {
  const label = h("small.price");
  const show = (use) => fill(label, t("A question costs about {0}", priceOf(use)));
  if (health?.policy === "model") get("question_price").then(show, () => {});
  return label;
}
