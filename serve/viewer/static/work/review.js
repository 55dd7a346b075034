// What waits for a person, each with its diff and its choices.

import { address, pageAddress } from "../addresses.js";
import { get, post } from "../api.js";
import { fill, h, worded } from "../dom.js";
import { t } from "../labels.js";
import { emptyState, notice, serverWords } from "../parts.js";
import { may, session } from "./session.js";
import { attempt, button, diffView, screen } from "./shared.js";

const AT_A_TIME = 30;
// Those that have no page yet, and may come by the hundred.
const UNPUBLISHED = ["page", "chat"];
const KINDS = {
  held: t("Held back"),
  conflict: t("Conflicts"),
  page: t("New pages"),
  link: t("New links"),
  merge: t("Likely duplicates"),
  version: t("Newer versions"),
  dispute: t("The sources disagree"),
  feedback: t("Feedback"),
  chat: t("From chats"),
};
const LEGENDS = {
  "follow the source": [t("Your edit"), t("The source now")],
  "mark the older as superseded": [t("Older"), t("Newer")],
};

const sentence = (words) => t(words).replace(/^./, (first) => first.toUpperCase());

export async function reviewView() {
  const [list, status] = [h("div"), h(".settled", { role: "status", tabindex: -1 })];
  let [most, drawn] = [AT_A_TIME, ""];

  async function refresh() {
    const { items } = await get("review");
    if (drawn === (drawn = JSON.stringify([items, most]))) return;
    const groups = [...Map.groupBy(items, ({ kind }) => kind)];
    const none = emptyState("answer", h("h2", t("Nothing waits for review")));
    fill(list, groups.length ? groups.map(section) : none);
  }

  function settle(items, accept, label, side = 0) {
    status.focus({ preventScroll: true });
    return attempt(status, t("Saving…"), async () => {
      const ids = items.map(({ id }) => id);
      const settled = await post("settle", { ids, accept, side }).finally(refresh);
      await session.follow();
      const price = await writerWaits();
      const warnings = settled.warnings.map((each) => notice(serverWords(each)));
      return [h("p", t("Done: {0}", label)), warnings, price];
    });
  }

  function section([kind, items]) {
    const all = t("Accept all {0}", items.length);
    const more = () => (most += AT_A_TIME) && refresh();
    const isMany = [...UNPUBLISHED, "link"].includes(kind) && items.length > 1;
    return h(
      "section",
      h("header", h("h2", KINDS[kind]), isMany && button(all, () => settle(items, true, all))),
      items.slice(0, most).map(card),
      items.length > most && button(t("Show more"), more, ".more"),
    );
  }

  function card(item) {
    const { kind, path, diff, accepting, rejecting } = item;
    const choice = (label, accept, side) =>
      button(label, () => settle([item], accept, label, side));
    const sides = diff.split("\n").map((_, n) => choice(t("{0} is right", n + 1), true, n + 1));
    const href = !UNPUBLISHED.includes(kind) && pageAddress(path);
    return h(
      "article.box",
      h("h3", worded(href ? "a" : "span", path, { href })),
      h("div", serverWords(item.reason)),
      diff && diffView(diff, LEGENDS[accepting]),
      h(
        ".actions",
        kind === "dispute" ? sides : choice(sentence(accepting), true),
        rejecting && choice(sentence(rejecting), false),
      ),
    );
  }

  await refresh();
  const element = screen("review", t("Review"), status, list);
  return { title: t("Review"), element, rebuilt: () => refresh().catch(() => {}) };
}

// A merged or accepted page may need the writer, which no choice here pays for.
export async function writerWaits() {
  const status = may("build") && (await get("status").catch(() => null));
  const link = h("a", { href: address("work") }, t("The writer has work left. See its price."));
  return Boolean(status && status.pending.model.calls) && h("p", link);
}
