// The steps of a walk as they come, in one lane for each explorer.

import { pageAddress } from "../addresses.js";
import { fill, h, worded } from "../dom.js";
import { icon } from "../icons.js";
import { counted, t } from "../labels.js";

const ACTIONS = {
  search: t("Found by search"),
  navigate: t("Followed a link"),
  back: t("Went back"),
  widen: t("Searched more widely"),
  answer: t("Answered"),
  give_up: t("Gave up"),
  refused: t("Move refused"),
  failed: t("Failed"),
};

// `titles` are those of pages, by path.
export function makeWalk(turn, titles) {
  const [body, count] = [h(".lanes"), h("small")];
  const element = h("details.walk", { open: true }, h("summary", t("The walk"), count), body);
  const read = new Set();
  let lanes = new Map();

  // Steps for all divide the walk into stretches, each with lanes of its own.
  function laneOf(number) {
    if (lanes.has(0) !== (number === 0)) lanes = new Map();
    if (!lanes.has(number)) {
      const name = number ? t("Explorer {0}", number) : t("All explorers");
      const heading = turn.options.explorers > 1 && h("h3", name);
      const lane = h("section.lane", { "data-explorer": number }, heading, h("ol"));
      const next = [...lanes.keys()].filter((other) => other > number).sort()[0];
      body.insertBefore(lane, lanes.get(next) ?? null);
      lanes.set(number, lane);
    }
    return lanes.get(number).lastChild;
  }

  function add(step) {
    laneOf(step.explorer).append(stepItem(step, titles));
    if (step.page) read.add(step.page);
    fill(count, counted(read.size, "page"));
  }

  turn.steps.forEach(add);
  return { element, add };
}

function stepItem({ action, page, title, origin, reason }, titles) {
  const name = ACTIONS[action] ?? action;
  // For these, the icon and the reason say enough.
  const isEvident = reason && ["search", "back"].includes(action);
  const how = origin ? t("Link from {0}", titles.get(origin) ?? origin) : !isEvident && name;
  return h(
    "li.step",
    { "data-action": action },
    h("span.dot", { title: name, role: "img", "aria-label": name }, icon(action)),
    page && worded("a", title || titles.get(page) || page, { href: pageAddress(page) }),
    page ? how && worded("p.how", how) : h("strong", name),
    reason && worded("p", reason),
  );
}
