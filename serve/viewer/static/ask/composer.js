// The box for a question, and its options.

import { fill, h } from "../dom.js";
import { health } from "../generation.js";
import { filterMenus } from "../filters.js";
import { icon } from "../icons.js";
import { counted, t } from "../labels.js";

export const MOST_EXPLORERS = 8;

// The reader's choices and the unsent text are written into the conversation.
export function makeComposer(talk, cost) {
  const { options } = talk;
  const filters = filterMenus(options, () => {});
  const field = h("textarea", {
    id: "question",
    rows: 1,
    "aria-label": t("Question"),
    onkeydown,
    oninput,
  });
  // The second click of a double one would stop the question that the first has sent.
  const button = h("button.send", { onclick: (e) => e.detail > 1 && e.preventDefault() });
  field.value = talk.draft;

  function oninput() {
    talk.draft = field.value;
    talk.save();
  }

  // Enter also confirms a word in an input method. Safari tells that by the key code alone.
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229)
      return;
    event.preventDefault();
    if (!talk.running) element.requestSubmit();
  }

  function onsubmit(event) {
    event.preventDefault();
    const question = field.value.trim();
    if (talk.running) talk.stop();
    else if (question) {
      field.value = talk.draft = "";
      talk.pose(question, options);
    } else field.focus();
  }

  function toggle(key, label, title) {
    const onchange = ({ target }) => (options[key] = target.checked);
    return h(
      "label.toggle",
      { title },
      h("input", { type: "checkbox", checked: options[key], onchange }),
      label,
    );
  }

  const explorers = h(
    "select",
    {
      "aria-label": t("Explorers"),
      onchange: ({ target }) => (options.explorers = Number(target.value)),
    },
    Array.from({ length: MOST_EXPLORERS }, (_, n) =>
      h(
        "option",
        { value: n + 1, selected: n + 1 === options.explorers },
        counted(n + 1, "explorer"),
      ),
    ),
  );
  const element = h(
    "form.composer",
    { onsubmit },
    h(".entry", field, button),
    h(
      ".options",
      { onchange },
      explorers,
      toggle("verify", t("Verify"), t("Read each cited passage again in its source")),
      health.policy === "model" &&
        toggle("local", t("Without the model"), t("Answer with quotes, at no cost")),
      filters.menus,
      cost,
    ),
  );

  function onchange() {
    talk.save();
    update();
  }

  function update() {
    filters.update();
    cost.hidden = options.local;
    field.placeholder = talk.turns.length ? t("Ask a follow-up question") : t("Ask a question");
    button.ariaLabel = button.title = talk.running ? t("Stop") : t("Ask");
    fill(button, icon(talk.running ? "stop" : "send"));
  }

  return { element, field, update, offer: filters.offer };
}
