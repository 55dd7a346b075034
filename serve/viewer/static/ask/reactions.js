// Under an answer: voting on it, and filing it.

import { pageAddress } from "../addresses.js";
import { post } from "../api.js";
import { fill, h, worded } from "../dom.js";
import { icon } from "../icons.js";
import { t } from "../labels.js";
import { errorWords, notice, serverWords } from "../parts.js";
import { may } from "../work/session.js";

const LONGEST_FILED = 300;
// What is under way, by turn. It outlasts the view, which the reader may leave and return to.
const unsettled = new WeakMap();

export function makeReactions(talk, turn, titles) {
  if (!unsettled.has(turn)) unsettled.set(turn, { vote: {}, filed: {} });
  const state = unsettled.get(turn);
  const { answer } = turn;
  const typed = (turn.form ??= { open: "" });
  const isTooLong = turn.question.length > LONGEST_FILED;
  const needsWording = answer.history.length > 1 || isTooLong;
  // By these the focus is found again after a reload.
  const id = (name) => `${name}-${talk.turns.indexOf(turn)}`;
  const isOpenTo = (act) => !turn[act] && !state[act].isPending;

  function button(name, act, label, attributes, onclick) {
    const guarded = { id: id(name), onclick: () => isOpenTo(act) && onclick(), ...attributes };
    return h(`button.button.${name}`, guarded, icon(name), label);
  }

  const named = (label) => ({ title: label, "aria-label": label });
  const up = button("up", "vote", null, named(t("Good answer")), () => vote("up"));
  const down = button("down", "vote", null, named(t("Bad answer")), () => toggle("down"));
  const file = button("shelve", "filed", t("File this answer"), {}, () =>
    needsWording ? toggle("shelve") : shelve(turn.question),
  );
  const [panel, voteStatus, fileStatus] = [h("div"), status(), status()];

  function field(name, label, attributes) {
    const oninput = ({ target }) => {
      typed[name] = target.value;
      talk.save();
    };
    const own = { id: id(name), value: typed[name], autocomplete: "off", oninput };
    return h("label", label, h("span.field", h("input", { ...own, ...attributes })));
  }

  function form(act, label, submit, ...fields) {
    const events = {
      onsubmit(event) {
        event.preventDefault();
        if (isOpenTo(act)) submit();
      },
      onkeydown: ({ key, isComposing }) => key === "Escape" && !isComposing && toggle(typed.open),
    };
    const cancel = { type: "button", onclick: () => toggle(typed.open) };
    const actions = [
      h("button.button.primary", { id: id("submit") }, label),
      h("button.button", cancel, t("Cancel")),
    ];
    return h("form", events, fields, h(".actions", actions));
  }

  const forms = {
    down: () =>
      form(
        "vote",
        t("Send"),
        () => vote("down", typed),
        field("page", t("Which page had it? (optional)"), { list: id("pages") }),
        h("datalist", { id: id("pages") }, pageOptions(titles)),
        field("comment", t("What was wrong? (optional)"), { maxlength: 2000 }),
      ),
    shelve() {
      typed.wording ??= turn.question;
      const label = isTooLong
        ? t("The question, in at most {0} characters", LONGEST_FILED)
        : t("The question, in words that stand alone");
      return form(
        "filed",
        t("File"),
        () => shelve(typed.wording),
        field("wording", label, { required: true }),
      );
    },
  };

  function toggle(name) {
    typed.open = typed.open === name ? "" : name;
    state.vote.error = state.filed.error = null;
    talk.save();
    draw();
    if (typed.open) panel.querySelector("input").focus();
    else document.getElementById(id(name)).focus();
  }

  async function send(act, name, route, body) {
    state[act] = { isPending: true };
    state.draw();
    try {
      turn[act] = { name, ...(await post(route, body)) };
      state[act] = {};
    } catch (error) {
      state[act] = { error };
    }
    const isInForm = document.activeElement.closest(`#${id("reactions")} form`);
    const isOwnForm = (typed.open === "shelve") === (act === "filed");
    if (typed.open && isOwnForm && !isOpenTo(act)) {
      typed.open = "";
      if (isInForm) document.getElementById(id(name)).focus();
    }
    talk.save();
    state.draw();
  }

  function vote(name, { page = "", comment = "" } = {}) {
    const [before, last] = [answer.history.at(-2), answer.history.at(-1)];
    send("vote", name, "feedback", {
      vote: name,
      question: last?.question ?? turn.question,
      cited: last?.pages ?? [],
      expected: page.trim() ? [page.trim()] : [],
      comment,
      trail: answer.trail,
      follows: before?.question ?? "",
    });
  }

  function shelve(question) {
    const citations = answer.citations.map(({ source, lines, quote }) => ({
      source,
      lines,
      quote,
    }));
    // What this leaves for a paid writer waits, with its price, among the work.
    send("filed", "shelve", "file", { question, answer: answer.answer, citations, spend: false });
  }

  let shownForm = "";

  function draw() {
    for (const each of [up, down]) each.ariaDisabled = !isOpenTo("vote");
    up.ariaPressed = turn.vote?.name === "up";
    down.ariaPressed = turn.vote?.name === "down";
    file.ariaDisabled = !isOpenTo("filed");
    if (shownForm !== typed.open) fill(panel, forms[(shownForm = typed.open)]?.());
    const submit = panel.querySelector(".primary");
    if (submit) submit.ariaDisabled = !isOpenTo(typed.open === "down" ? "vote" : "filed");
    fill(voteStatus, turn.vote ? voted(turn.vote, titles) : progress(state.vote, VOTING));
    fill(fileStatus, turn.filed ? filed(turn.filed) : progress(state.filed, FILING));
  }

  state.draw = draw;
  draw();
  const buttons = h(".actions", may("vote") && [up, down], answer.found && may("file_answer") && file);
  return h(".reactions", { id: id("reactions") }, buttons, panel, voteStatus, fileStatus);
}

const status = () => h("div", { role: "status" });
const done = (...content) => h("p.done", icon("answer"), h("span", content));

const VOTING = { pending: t("Saving…"), failed: t("The feedback was not saved.") };
const FILING = {
  pending: t("Filing, and building its page…"),
  failed: t("The answer was not filed."),
};

function progress({ isPending, error }, words) {
  if (isPending) return h("p.waiting", words.pending);
  return error && notice(h("strong", words.failed), " ", errorWords(error));
}

function voted({ name, aliased }, titles) {
  if (name === "up" || !aliased.length) return done(t("Saved for the next build."));
  const links = aliased.map((path) => [" ", pageLink(path, titles.get(path))]);
  return done(t("Saved. After the next build, this question will lead to:"), links);
}

function filed({ page, title, warnings }) {
  return [
    page
      ? done(t("Filed on the page:"), " ", pageLink(page, title))
      : done(t("Saved for the next build.")),
    warnings.map((warning) => notice(serverWords(warning))),
  ];
}

const pageLink = (path, title) => worded("a", title || path, { href: pageAddress(path) });

// A title that several pages have names none of them.
function pageOptions(titles) {
  const counts = Map.groupBy(titles.values(), (title) => title.toLowerCase());
  return [...titles].map(([path, title]) =>
    counts.get(title.toLowerCase()).length > 1
      ? h("option", { value: path }, title)
      : h("option", { value: title }),
  );
}
