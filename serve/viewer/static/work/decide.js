// Recording a decision that stands in no document.

import { pageAddress } from "../addresses.js";
import { post } from "../api.js";
import { h, worded } from "../dom.js";
import { t } from "../labels.js";
import { notice, serverWords } from "../parts.js";
import { writerWaits } from "./review.js";
import { session, typed } from "./session.js";
import { attempt, screen } from "./shared.js";

export function decideView() {
  const [kept, status] = [typed.get("decision") ?? {}, h("div", { role: "status" })];

  function field(name, label, placeholder) {
    const own = { id: name, name, placeholder, rows: 3, required: name === "text" };
    return h("label", label, h("textarea", own, kept[name]));
  }

  const values = () => Object.fromEntries(new FormData(form));
  const lines = (text) => text.split("\n").filter((line) => line.trim());

  async function save() {
    const { text, reasons, rejected } = values();
    const body = { text, reasons: lines(reasons), rejected: lines(rejected), spend: false };
    const fields = [...form.querySelectorAll("textarea")];
    for (const each of fields) each.readOnly = true;
    const { page, title, warnings, supersedes } = await post("capture", body).finally(() => {
      for (const each of fields) each.readOnly = false;
    });
    typed.set("decision", null);
    for (const each of fields) each.value = "";
    await session.follow();
    return [
      h(
        "p",
        t("Recorded:"),
        " ",
        worded(page ? "a" : "span", title, { href: page ? pageAddress(page) : null }),
      ),
      supersedes && h("p", t("It supersedes {0}.", supersedes)),
      warnings.map((each) => notice(serverWords(each))),
      await writerWaits(),
    ];
  }

  const events = {
    oninput: () => typed.set("decision", values()),
    onsubmit(event) {
      event.preventDefault();
      attempt(status, t("Saving…"), save);
    },
  };
  const form = h(
    "form.fields",
    events,
    field("text", t("What was decided?"), t("We chose A over B, because …")),
    field("reasons", t("Further reasons, one to a line (optional)")),
    field("rejected", t("Rejected options, one to a line (optional)"), t("Option: why not")),
    h(".actions", h("button.button.primary", t("Record it"))),
  );
  const advice = h(
    "p.advice",
    t("It becomes a page. An earlier decision that it reverses is marked as superseded."),
  );
  const title = t("Record a decision");
  return { title, element: screen("decide", title, advice, form, status), rebuilt() {} };
}
