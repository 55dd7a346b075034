// One conversation: its questions, each with its walk and its answer.

import { address, replaceAddress } from "../addresses.js";
import { answerParts } from "../ask/answer.js";
import { MOST_EXPLORERS, makeComposer } from "../ask/composer.js";
import { conversation, conversations, newId } from "../ask/conversation.js";
import { makeReactions } from "../ask/reactions.js";
import { makeWalk } from "../ask/walk.js";
import { drawFormulas } from "../cited.js";
import { fill, h, worded } from "../dom.js";
import { contents, health } from "../generation.js";
import { NO_FILTERS, chosenFilters, filterNames } from "../filters.js";
import { icon } from "../icons.js";
import { t } from "../labels.js";
import { errorWords, notice } from "../parts.js";
import { questionPrice } from "../work/price.js";
import { loadRights } from "../work/session.js";

const MOST_EARLIER = 20;
const isNarrow = () => matchMedia("(max-width: 56rem)").matches;

// The path is the conversation's id, which means nothing in another tab. There `q` is asked.
export async function askView({ path, values }) {
  // No question can be sent before its price is there to be seen.
  const [price] = await Promise.all([questionPrice(), loadRights(), contents()]);
  const talk = conversation(path || (!values.q && conversations()[0]?.id) || newId());
  const titles = new Map();
  const list = h(".turns");
  const listening = new AbortController();
  const shown = [];
  const isNew = !talk.options;
  talk.options ??= optionsOf(values);
  // Any site can link here, and must not be able to spend the reader's money.
  const asksAtOnce = isNew && values.q && (health.policy === "local" || talk.options.local);
  if (isNew && !asksAtOnce) talk.draft = values.q ?? "";
  const composer = makeComposer(talk, price);
  const element = h(
    ".ask",
    h(
      "header",
      h("h1", t("Ask the wiki")),
      h("p", t("It walks from page to page along the links, and cites what it finds.")),
      h("button.button.afresh", { onclick: startAfresh }, icon("plus"), t("New question")),
    ),
    list,
    composer.element,
    earlier(talk),
  );

  async function rebuilt() {
    const { pages } = await contents();
    titles.clear();
    for (const page of pages) titles.set(page.path, page.title);
    composer.offer(pages);
  }

  function update() {
    element.classList.toggle("begun", talk.turns.length > 0);
    composer.update();
    // A follow-up means nothing alone, so the address holds the first question.
    const [first] = talk.turns;
    replaceAddress(address("ask", talk.id, first ? valuesOf(first) : {}));
  }

  function draw(number) {
    for (const other of shown) other.walk.element.open = false;
    const made = makeTurn(talk, talk.turns[number], titles);
    if (shown[number]) shown[number].element.replaceWith(made.element);
    else list.append(made.element);
    shown[number] = made;
  }

  // What was typed as a follow-up goes along.
  function startAfresh() {
    const next = conversation(newId());
    Object.assign(next, { options: { ...talk.options }, draft: talk.draft });
    next.bringToFront();
    talk.draft = "";
    talk.save();
    location.assign(address("ask", next.id));
  }

  function enter() {
    const on = (type, act) => talk.addEventListener(type, ({ detail }) => act(detail), listening);
    talk.bringToFront();
    talk.turns.forEach((_, number) => draw(number));
    on("step", ([number, step]) => shown[number].walk.add(step));
    on("posed", (number) => {
      const hadFocus = list.contains(document.activeElement);
      draw(number);
      update();
      if (hadFocus) shown[number].element.focus({ preventScroll: true });
      if (number) shown[number].element.scrollIntoView();
      else scrollTo(0, 0);
    });
    on("ended", (number) => {
      shown[number].conclude();
      update();
    });
    update();
    if (asksAtOnce) talk.pose(values.q, talk.options);
  }

  await rebuilt();
  return {
    title: t("Ask"),
    element,
    enter,
    rebuilt,
    arrive() {
      if (shown.length > 1) shown.at(-1).element.scrollIntoView();
      if (!shown.length) composer.field.focus();
    },
    leave: () => listening.abort(),
  };
}

function makeTurn(talk, turn, titles) {
  const { question, options } = turn;
  const walk = makeWalk(turn, titles);
  const outcome = h(".outcome", { "aria-live": "polite" }, h("p.waiting", t("Walking the wiki…")));
  const filters = filterNames(options);
  const heading = h(
    "header",
    worded("h2", question),
    filters && h("p.filtered", icon("filter"), t("Only pages with {0}", filters)),
  );
  const element = h("section.turn", { tabindex: -1 }, heading, walk.element, outcome);

  function again(label, changes) {
    const onclick = () => {
      if (talk.running) return;
      Object.assign(talk.options, changes);
      talk.pose(question, { ...options, ...changes }, talk.turns.indexOf(turn));
    };
    return h("button.button", { onclick }, label);
  }

  function conclude() {
    const { answer, error = { message: t("This question was interrupted.") } } = turn;
    const unfiltered = filters && again(t("Ask without the filters"), NO_FILTERS);
    const parts = answer
      ? answerParts(answer, titles, makeReactions(talk, turn, titles), unfiltered)
      : [notice(errorWords(error)), h(".actions", again(t("Try again"), {}), unfiltered)];
    fill(outcome, parts);
    if (answer) drawFormulas([...outcome.querySelectorAll(".prose")], answer.citations);
    walk.element.hidden = !turn.steps.length;
    // There the walk stands above the answer, and would push it off the screen.
    if (isNarrow()) walk.element.open = false;
  }

  if (turn !== talk.running) conclude();
  return { element, walk, conclude };
}

function earlier(talk) {
  const links = conversations()
    .filter((other) => other !== talk && (other.turns.length || other.draft))
    .slice(0, MOST_EARLIER)
    .map(({ id, turns, draft }) =>
      h("li", worded("a", turns[0]?.question ?? draft, { href: address("ask", id) })),
    );
  const heading = h("h2.caption", t("Earlier in this tab"));
  return links.length > 0 && h("section.earlier", heading, h("ul.rows", links));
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

function valuesOf({ question, options: { explorers, verify, local, ...filters } }) {
  return {
    q: question,
    explorers: explorers > 1 && explorers,
    verify: Number(verify),
    local: Number(local),
    ...filters,
  };
}
