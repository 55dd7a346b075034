// Questions, each with its walk and its answer.

import { address, replaceAddress } from "../addresses.js";
import { answerParts } from "../ask/answer.js";
import { MOST_EXPLORERS, makeComposer } from "../ask/composer.js";
import { changes, pose, startAfresh, turns } from "../ask/conversation.js";
import { makeReactions } from "../ask/reactions.js";
import { makeWalk } from "../ask/walk.js";
import { fill, h, worded } from "../dom.js";
import { contents, health } from "../generation.js";
import { chosenFilters } from "../filters.js";
import { icon } from "../icons.js";
import { t } from "../labels.js";
import { notice } from "../parts.js";

const isNarrow = () => matchMedia("(max-width: 56rem)").matches;

export async function askView({ values, memory }) {
  const { pages } = await contents();
  const titles = new Map(pages.map((page) => [page.path, page.title]));
  const isNew = Boolean(values.q) && values.q !== turns[0]?.question;
  memory.options ??= isNew || !turns.length ? optionsOf(values) : { ...turns.at(-1).options };
  const { options } = memory;
  // Any site can link here, and must not be able to spend the reader's money.
  const isFree = health.policy === "local" || options.local;
  if (isNew && !isFree) memory.text ??= values.q;

  const composer = makeComposer(pages, options, memory, (question) =>
    pose(question, { ...options }),
  );
  const list = h(".turns");
  const afresh = h("button.button.afresh", { onclick: clear }, icon("plus"), t("New question"));
  const element = h(
    ".ask",
    h(
      "header",
      h("h1", t("Ask the wiki")),
      h("p", t("It walks from page to page along the links, and cites what it finds.")),
      afresh,
    ),
    list,
    composer.element,
  );
  const listening = new AbortController();
  let shown = [];

  function update() {
    element.classList.toggle("begun", turns.length > 0);
    composer.update();
    // A follow-up means nothing alone, so the address holds the first question.
    if (turns.length)
      replaceAddress(address("ask", "", { q: turns[0].question, ...valuesOf(turns[0].options) }));
  }

  function add(turn) {
    for (const earlier of shown) earlier.walk.element.open = false;
    shown.push(makeTurn(turn, titles));
    list.append(shown.at(-1).element);
  }

  function clear() {
    startAfresh();
    shown = [];
    fill(list);
    replaceAddress(address("ask"));
    update();
    composer.field.focus();
  }

  function enter() {
    const on = (type, act) =>
      changes.addEventListener(type, ({ detail }) => act(detail), listening);
    if (isNew) startAfresh();
    turns.forEach(add);
    on("step", (step) => shown.at(-1).walk.add(step));
    on("posed", (turn) => {
      add(turn);
      update();
      if (turns.length > 1) shown.at(-1).element.scrollIntoView();
      else scrollTo(0, 0);
    });
    on("ended", () => {
      shown.at(-1).conclude();
      update();
    });
    update();
    if (isNew && isFree) pose(values.q, { ...options });
  }

  return {
    title: t("Ask"),
    element,
    enter,
    arrive: () => turns.length || composer.field.focus(),
    leave: () => listening.abort(),
  };
}

function makeTurn(turn, titles) {
  const walk = makeWalk(turn, titles);
  const outcome = h(".outcome", { "aria-live": "polite" }, h("p.waiting", t("Walking the wiki…")));
  const element = h("section.turn", worded("h2", turn.question), walk.element, outcome);

  function conclude() {
    if (turn.answer) fill(outcome, answerParts(turn.answer, titles, makeReactions(turn, titles)));
    else fill(outcome, notice(turn.error));
    walk.element.hidden = !turn.steps.length;
    // There the walk stands above the answer, and would push it off the screen.
    if (isNarrow()) walk.element.open = false;
  }

  if (turn.answer || turn.error) conclude();
  return { element, walk, conclude };
}

function optionsOf(values) {
  const explorers = Math.min(Math.max(parseInt(values.explorers) || 1, 1), MOST_EXPLORERS);
  return {
    explorers,
    verify: values.verify === "1",
    local: values.local === "1",
    ...chosenFilters(values),
  };
}

function valuesOf({ explorers, verify, local, ...filters }) {
  return {
    explorers: explorers > 1 && explorers,
    verify: Number(verify),
    local: Number(local),
    ...filters,
  };
}
