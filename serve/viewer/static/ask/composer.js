// The box for a question, and its options.

import { fill, h } from "../dom.js";
import { health } from "../generation.js";
import { filterMenus } from "../filters.js";
import { icon } from "../icons.js";
import { counted, t } from "../labels.js";
import { isRunning, stop, turns } from "./conversation.js";

export const MOST_EXPLORERS = 8;

// The reader's choices are written into `options`, and the unsent text into `draft`.
export function makeComposer(pages, options, draft, send) {
  const field = h("textarea", {
    id: "question",
    rows: 1,
    "aria-label": t("Question"),
    onkeydown,
    oninput,
  });
  const button = h("button.send");
  field.value = draft.text ?? "";

  function oninput() {
    draft.text = field.value;
  }

  // Enter also confirms a word in an input method. Safari tells that by the key code alone.
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229)
      return;
    event.preventDefault();
    if (!isRunning()) element.requestSubmit();
  }

  function onsubmit(event) {
    event.preventDefault();
    const question = field.value.trim();
    if (isRunning()) stop();
    else if (question) {
      field.value = draft.text = "";
      send(question);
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
      explorers,
      toggle("verify", t("Verify"), t("Read each cited passage again in its source")),
      health.policy === "model" &&
        toggle("local", t("Without the model"), t("Answer with quotes, at no cost")),
      filterMenus(pages, options, () => {}),
    ),
  );

  function update() {
    field.placeholder = turns.length ? t("Ask a follow-up question") : t("Ask a question");
    button.ariaLabel = button.title = isRunning() ? t("Stop") : t("Ask");
    fill(button, icon(isRunning() ? "stop" : "send"));
  }

  return { element, field, update };
}
