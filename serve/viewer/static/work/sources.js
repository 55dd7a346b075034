// Adding sources, watching their build, and what failed or was skipped.

import { address, indexAddress } from "../addresses.js";
import { get } from "../api.js";
import { fill, h, worded } from "../dom.js";
import { health } from "../generation.js";
import { icon } from "../icons.js";
import { counted, t } from "../labels.js";
import { errorWords, serverWords } from "../parts.js";
import { priceOf } from "./price.js";
import { add, addFiles, build, session, typed } from "./session.js";
import { button, failure, fileButton, screen } from "./shared.js";

const POLL_MS = 700;
const MOST_NAMED = 8;

export async function sourcesView() {
  const [arrivals, problems] = [h("ul.entries", { "aria-live": "polite" }), h("div")];
  const [words, bar, choices] = [h("div", { role: "status" }), h("progress"), h(".actions")];
  const panel = h("section.box", { "aria-label": t("Build"), tabindex: -1 }, words, bar, choices);
  bar.ariaLabel = t("Build");
  // Each is null while it is not known.
  let [status, activity, waiting, error] = [null, null, null, null];
  let [timer, turn, drawn] = [0, 0, ""];
  const isBusy = () => session.busy > 0 || Boolean(activity?.is_building);

  function drawPanel() {
    const [text, ...actions] = isBusy() ? [progressWords(activity)] : standing(status, waiting);
    const content = [!error && h("div", text), !isBusy() && failure(session.error ?? error)];
    bar.hidden = !isBusy();
    if (activity?.total) bar.value = activity.done / activity.total;
    else bar.removeAttribute("value");
    // A screen reader would say it again, and a button would lose the focus.
    const now = [content, actions]
      .flat()
      .map((each) => each?.textContent)
      .join();
    if (now === drawn) return;
    drawn = now;
    if (choices.contains(document.activeElement)) panel.focus();
    fill(words, content);
    fill(choices, actions);
  }

  async function refresh() {
    const own = ++turn;
    try {
      const found = await Promise.all([get("status"), get("review")]);
      if (own !== turn) return;
      [status, waiting, error] = [found[0], found[1].items.length, null];
      const [shown, now] = [problems.textContent, h("div", problemsOf(status))];
      if (shown !== now.textContent) fill(problems, [...now.children]);
      if (status.pages) fill(element.querySelector("h1"), t("Sources"));
    } catch (cause) {
      error = cause;
    }
    drawPanel();
  }

  // It also sees a build that another tab or a command has started.
  async function poll() {
    const was = activity?.is_building;
    if (!document.hidden) activity = await get("activity").catch(() => null);
    if (was && !isBusy()) changed();
    else drawPanel();
    if (timer) timer = setTimeout(poll, isBusy() ? POLL_MS : 4 * POLL_MS);
  }

  function changed() {
    if (arrivals.contains(document.activeElement)) panel.focus();
    fill(arrivals, arrivalRows(session.arrivals));
    status = null;
    if (!session.busy) refresh();
    drawPanel();
  }

  const heading = health.pages ? t("Sources") : t("Start your wiki");
  const element = screen("work", heading, dropZone(), panel, arrivals, problems);
  return {
    title: t("Sources"),
    element,
    enter() {
      session.onChange = () => {
        clearTimeout(timer);
        timer = setTimeout(poll, POLL_MS / 2);
        activity = session.busy ? activity : null;
        changed();
      };
      session.onChange();
    },
    leave() {
      clearTimeout(timer);
      timer = 0;
      session.onChange = () => {};
    },
    rebuilt: () => void (session.busy || refresh()),
  };
}

function dropZone() {
  const label = t("Or paste a web address");
  const field = h("input", {
    id: "address",
    type: "url",
    required: true,
    placeholder: label,
    "aria-label": label,
    value: typed.get("address"),
    oninput: () => typed.set("address", field.value || null),
  });
  // On the first screen too, so that what became of them stays in view after the build.
  const stay = () => (location.hash = address("work"));
  function onsubmit(event) {
    event.preventDefault();
    add([{ name: field.value }]);
    typed.set("address", null);
    field.value = "";
    stay();
  }
  const choose = (files) => addFiles(files) && stay();
  return [
    h(
      ".drop",
      h(".emblem", icon("upload")),
      h("p", h("strong", t("Drop files here"))),
      h("p", h("small", t("Notes, PDFs, office files, web pages, or a ZIP file of a folder"))),
      fileButton(t("Choose files"), choose, { multiple: true }),
    ),
    h("form.actions", { onsubmit }, h("label.field", field), h("button.button", t("Add"))),
  ];
}

const row = (symbol, name, ...content) =>
  h(`li.is-${symbol}`, icon(symbol), h("div", worded("b", name), content));

// What needs an answer comes first. The files that went well share a row.
function arrivalRows(arrivals) {
  const added = arrivals.flatMap(({ result }) => result?.added ?? []);
  const replaced = arrivals.flatMap(({ result }) => Object.entries(result?.old_versions ?? {}));
  const together = (symbol, names, words) =>
    names.length > 0 && row(symbol, some([...new Set(names)]), h("div", words));
  const paths = (isNew) => added.filter(({ is_new }) => is_new === isNew).map(({ path }) => path);
  const unsent = arrivals.filter(({ result, error }) => !result && !error).map(({ name }) => name);
  return [
    arrivals.filter(({ result }) => result?.namesakes?.length).map(namesakeRow),
    arrivals.toReversed().map(refusalRows),
    together("upload", unsent, t("Adding…")),
    together("answer", paths(true), t("Saved")),
    replaced.map(([path, copy]) =>
      row("file", path, h("div", t("The old version is kept in {0}", copy))),
    ),
    together("answer", paths(false), t("It was there already")),
  ];
}

function namesakeRow(arrival) {
  const choice = (label, options) => button(label, () => add([arrival], options));
  const replace = (path) => choice(t("Replace {0}", path), { replaces: path });
  const keep = choice(t("Keep both"), { keep_both: true });
  const question = h(
    "div",
    t("A source has this name already. If you replace it, the old version is kept."),
  );
  const actions = h(".actions", arrival.result.namesakes.map(replace), keep);
  return row("file", arrival.name, question, actions);
}

function refusalRows({ name, result, error }) {
  const refusal = (path, words) =>
    row("warning", path, " ", h("span.badge.doubtful", t("not added")), h("div", words));
  if (error) return refusal(name, errorWords(error));
  return result?.refused.map(({ path, reason }) => refusal(path, serverWords(reason)));
}

function progressWords(activity) {
  const stage = activity?.stage.replace(/^Asking the .*/, t("Asking the model"));
  const isAdding = session.arrivals.some(({ result, error }) => !result && !error);
  return h("p", h("strong", stage ? t(stage) : isAdding ? t("Adding…") : t("Building…")));
}

// What there is to say, and then the buttons.
function standing(status, waiting) {
  const buildNow = button(t("Build"), () => build(), ".primary");
  if (!status) return [h("p", t("Looking for changes"))];
  const { model, sources, pages } = status.pending;
  const changes = [
    sources.added,
    sources.changed,
    sources.moved,
    sources.removed,
    pages.adopted,
  ].flat();
  const link = (href, label) => h("a.button", { href }, label);
  const onward = [
    waiting > 0 && link(address("review"), t("Review ({0})", waiting)),
    status.pages > 0 && link(indexAddress(), t("Read the wiki")),
  ];
  const say = (lead, ...rest) => [
    h("p", h("strong", lead)),
    rest.map((each) => each && h("p", each)),
  ];
  const named = changes.length > 0 && worded("span.paths", some(changes));
  if (model.calls) {
    const queued = new Set(status.queue.map(({ path }) => path));
    const sent = t(
      "The text is sent to {0}. The cost is in US dollars, unless you set other prices.",
      status.writer,
    );
    const alone =
      status.kept_by && t("{0} is running, and may spend this by itself.", status.kept_by);
    return [
      say(t("Waiting for the writer, which costs about {0}", priceOf(model)), named, sent, alone),
      button(t("Spend this, and build"), () => build(model), ".primary"),
      changes.some((path) => !queued.has(path)) &&
        button(t("Build without the writer"), () => build()),
      ...onward,
    ];
  }
  const isEmpty = !status.pages && !changes.length && !failuresOf(status).length;
  if (isEmpty) return [say(t("The wiki has no pages yet")), ...onward];
  if (!changes.length && pages.feedback.length) {
    const taught = t("The next build takes in what questions and votes have taught.");
    return [say(t("All sources are built"), taught), button(t("Build"), () => build()), ...onward];
  }
  if (!status.up_to_date) return [say(t("Not built yet"), named), buildNow, ...onward];
  const size = t("{0} from {1}", counted(status.pages, "page"), counted(status.sources, "source"));
  if (!failuresOf(status).length) return [say(t("Up to date"), size), ...onward];
  return [
    say(t("Built, but for what failed"), size),
    button(t("Try again"), () => build()),
    ...onward,
  ];
}

function some(paths) {
  const rest = paths.length - MOST_NAMED;
  return paths.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? t(" and {0} more", rest) : "");
}

function failuresOf({ needs_you, pending }) {
  return needs_you.filter(({ command, path }) => {
    const isEdit = pending.pages.adopted.includes(path.replace(/^wiki\//, ""));
    return !command.startsWith("wiki review") && !isEdit;
  });
}

function problemsOf(status) {
  const { pending, warnings, rejected } = status;
  return [
    group(t("Failed"), failuresOf(status), true),
    group(t("Skipped"), pending.sources.skipped, pending.sources.skipped.length <= MOST_NAMED),
    group(t("Warnings"), warnings),
    group(t("Rejected by the judge, and replaced"), rejected),
  ];
}

// One outage can stop hundreds of files, so those with one reason share a row.
function group(heading, problems, open = false) {
  const rows = [...Map.groupBy(problems, ({ reason }) => reason)].map(([reason, own]) => {
    const paths = own.map(({ path }) => path);
    const all =
      paths.length > MOST_NAMED && h("details", h("summary", t("Show all")), paths.join(", "));
    return h("li", h("div", worded("b", some(paths)), all, h("div", serverWords(reason))));
  });
  const summary = h("summary", h("h2", heading), " ", h("small", `${problems.length}`));
  return rows.length > 0 && h("details.group", { open }, summary, h("ul.entries", rows));
}
