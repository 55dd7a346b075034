// Where adding, reviewing and correcting join the viewer. A token gets only what it may use.

import { address } from "../addresses.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { health, review } from "../generation.js";
import { icon } from "../icons.js";
import { t } from "../labels.js";
import { emptyState } from "../parts.js";
import { forTab } from "../storage.js";
import { decideView } from "./decide.js";
import { editView } from "./edit.js";
import { reviewView } from "./review.js";
import { addFiles, loadRights, may, session } from "./session.js";
import { sourcesView } from "./sources.js";
import { whyView } from "./why.js";

const LOOK_MS = 500;

function closed(title, ...content) {
  return { title, element: emptyState("lock", h("h1", title), content) };
}

const needing = (operation, view) => async (route) => {
  await loadRights();
  return may(operation) ? view(route) : closed(t("Your token does not allow this"));
};

export const WORK_VIEWS = new Map([
  ["work", needing("upload", sourcesView)],
  ["review", needing("review", reviewView)],
  ["decide", needing("capture", decideView)],
  ["edit", needing("edit", editView)],
  ["why", needing("explain", whyView)],
]);

export async function startView() {
  await loadRights();
  // It gives way to the wiki once there is one.
  if (may("upload")) return { ...(await sourcesView()), rebuilt: undefined };
  const advice = t("Run this in the project. The wiki will appear here when it is done.");
  return closed(t("Nothing has been built yet"), h("p", advice), h("code", "wiki build"));
}

export function pageActions({ path, type }) {
  const action = (view, symbol, label) =>
    h("a.button", { href: address(view, path) }, icon(symbol), label);
  const actions = h(".actions.page-actions");

  async function draw() {
    await loadRights();
    fill(
      actions,
      may("edit") && action("edit", "edit", t("Edit")),
      may("explain") && action("why", "history", t("Why it changed")),
    );
    // Until it is settled, the page shows the edit and the source's words side by side.
    if (!may("review") || !(await get("activity")).needs_you) return;
    if ((await review()).items.some((item) => item.kind === "conflict" && item.path === path)) {
      const to = { href: address("review") };
      actions.append(h("a.button.primary", to, icon("warning"), t("Settle the conflict")));
    }
  }

  if (type !== "listing") draw().catch(() => {});
  return actions;
}

// `follow` looks for a new build.
export function startWork(tab, follow) {
  session.follow = follow;
  let seen;
  tab.hidden = true;

  async function look() {
    await loadRights();
    tab.hidden = !may("capture");
    tab.href = address(may("upload") ? "work" : "decide");
    if (!may("review")) return;
    const { needs_you } = await get("activity");
    tab.classList.toggle("needs-you", needs_you);
    tab.title = needs_you ? t("Something needs you") : "";
  }

  // There is no health until a token has been given.
  setInterval(() => {
    const now = `${health?.generation} ${forTab.get("token")}`;
    if (seen !== now && health) look().catch(() => {});
    seen = now;
  }, LOOK_MS);
  catchDrops();
  look().catch(() => {});
}

function catchDrops() {
  const mark = (isOver) => document.body.classList.toggle("dropping", isOver);
  const takes = (event) => may("upload") && event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!takes(event)) return;
    event.preventDefault();
    mark(true);
  });
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || mark(false));
  addEventListener("drop", (event) => {
    if (!takes(event)) return;
    event.preventDefault();
    mark(false);
    addFiles(event.dataTransfer.files);
    location.hash = address("work");
  });
}
