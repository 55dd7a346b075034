// Correcting a page. What is typed is kept in the browser until the server has saved it.

import { pageAddress } from "../addresses.js";
import { get, post } from "../api.js";
import { fill, h, languageOf, worded } from "../dom.js";
import { announce } from "../frame.js";
import { t } from "../labels.js";
import { notice, serverWords } from "../parts.js";
import { session, typed } from "./session.js";
import { attempt, button, diffView, failure } from "./shared.js";

// In brackets, or raised by HTML or as Obsidian's footnote. Each names its lines, as in `L7]`.
const CITATION =
  /((?:\((?:[^()[\]\n]* )?|<sup>|\^\[ ?)\[\[?[^[\]\n]*L[\d–]+\][^\n]*?(?:[)\]]\)|<\/sup>|[)\]] ?\]))/;

export async function editView({ path }) {
  const key = `edit.${path}`;
  const kept = typed.get(key);
  // If the page has gone meanwhile, what was typed is still shown.
  let gone = null;
  const draft = await get("draft", { name: path }).catch((error) => {
    if (!kept || error.status === 401) throw error;
    gone = error;
  });
  let was = kept?.was ?? draft.text;
  const status = h("div", { role: "status", tabindex: -1 }, failure(gone));
  const field = h("textarea", { id: "text", "aria-label": t("The page's text"), oninput: keep });
  // It lies over the field, gives it its height, and dims the citations.
  const veil = h(".veil", { "aria-hidden": "true" });
  field.value = kept?.text ?? was;

  function keep() {
    typed.set(key, field.value === was ? null : { was, text: field.value });
    const parts = `${field.value}\n`.split(CITATION);
    fill(
      veil,
      parts.map((part, n) => (n % 2 ? h("span", part) : part)),
    );
  }

  function close(to) {
    if (field.isConnected) location.replace(pageAddress(to));
  }

  function cancel() {
    if (field.value !== was && !confirm(t("Discard what you typed?"))) return;
    typed.set(key, null);
    close(path);
  }

  const save = () =>
    attempt(status, t("Saving…"), async () => {
      field.readOnly = true;
      const request = post("edit", { name: path, text: field.value, was });
      const result = await request.finally(() => (field.readOnly = false));
      status.focus();
      if (!result.is_saved) return overtaken(result);
      was = field.value;
      keep();
      await session.follow();
      if (!result.warnings.length) {
        close(result.path);
        return announce(t("Your correction is saved."));
      }
      field.value = was = (await get("draft", { name: result.path })).text;
      keep();
      const onward = h("a", { href: pageAddress(result.path) }, t("Go to the page"));
      const warnings = result.warnings.map((each) => notice(serverWords(each)));
      return [h("p", t("Your correction is saved."), " ", onward), warnings];
    });

  function overtaken({ newer, diff, merged }) {
    const own = field.value;
    // The reader's own text stays below the field, so that no choice loses a word of it.
    const goOn = (text) => () => {
      [was, field.value] = [newer, text];
      keep();
      typed.set(`${key}.earlier`, own);
      showEarlier();
      fill(status, h("p", t("This is now the newer version. Check it, and save.")));
      field.focus();
    };
    return [
      notice(
        h("strong", t("Not saved: the page has changed since you began.")),
        " ",
        t("Your text is kept."),
      ),
      diffView(diff, [t("When you began"), t("Now")]),
      h(
        ".actions",
        merged !== null && button(t("Carry my changes over"), goOn(merged), ".primary"),
        button(t("Start from the newer version"), goOn(newer)),
      ),
    ];
  }

  const earlier = h("div");
  function showEarlier() {
    const text = typed.get(`${key}.earlier`);
    const drop = () => {
      typed.set(`${key}.earlier`, null);
      showEarlier();
      field.focus();
    };
    const summary = h("summary", t("What you typed over the older version"));
    fill(
      earlier,
      text && h("details.group", summary, worded("pre", text), button(t("Discard it"), drop)),
    );
  }

  const events = {
    onsubmit(event) {
      event.preventDefault();
      save();
    },
    onkeydown(event) {
      if (!(event.ctrlKey || event.metaKey) || !["s", "Enter"].includes(event.key)) return;
      event.preventDefault();
      save();
    },
  };
  keep();
  showEarlier();
  const advice = t("Your words are kept through later builds, and the source is left as it is.");
  const element = h(
    "form.work",
    events,
    worded("a.kicker", path, { href: pageAddress(path) }),
    h("h1", t("Correct this page")),
    h("p.advice", advice, " ", t("The build keeps the dimmed citations.")),
    status,
    h(".editor", { lang: languageOf(was) }, field, veil),
    earlier,
    h(".actions.closing", h("button.button.primary", t("Save")), button(t("Cancel"), cancel)),
  );
  function arrive() {
    field.setSelectionRange(0, 0);
    field.focus({ preventScroll: true });
  }
  return { title: t("Correct this page"), element, arrive, rebuilt() {} };
}
