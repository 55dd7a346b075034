// Why a page last changed, what it rests on, and a way to give a source its new version.

import { address, pageAddress, sourceAddress } from "../addresses.js";
import { get } from "../api.js";
import { h, worded } from "../dom.js";
import { dateOf, t } from "../labels.js";
import { notice, serverWords } from "../parts.js";
import { addFiles, may } from "./session.js";
import { fileButton } from "./shared.js";

// The server words a cause in English, as a thing and what became of it.
function inWords(cause) {
  const [, thing, verb] = cause.match(/^(.+) (changed|is new|was removed)$/) ?? [];
  const [, kind, name] = thing?.match(/^(a hand edit of|the setting) (.+)/) ?? [];
  return verb ? t(`{0} ${verb}`, kind ? t(`${kind} {0}`, name) : thing) : cause;
}

export async function whyView({ path }) {
  const [found, page] = await Promise.all(
    ["explain", "page"].map((each) => get(each, { name: path })),
  );
  const title = t("Why this page last changed");

  function dependency({ path, how }) {
    const isSource = page.sources.includes(path);
    const isPage = !isSource && !path.startsWith("notes/");
    const href = isSource ? sourceAddress(path) : isPage && pageAddress(path);
    const replace = (files) => {
      if (!confirm(t("Replace {0} with {1}? The old version is kept.", path, files[0].name))) {
        return;
      }
      addFiles(files, { replaces: path });
      location.hash = address("work");
    };
    const words = how.startsWith("lines ") ? t("lines {0}", how.slice(6)) : t(how);
    return h(
      "li",
      h("div", worded(href ? "a" : "b", path, { href }), h("div", words)),
      isSource && may("upload") && fileButton(t("Replace…"), replace),
    );
  }

  const section = (heading, rows) =>
    rows.length > 0 && h("section", h("h2", heading), h("ul.entries", rows));
  const step = ({ target, generation, reason }) =>
    h(
      "li",
      h("div", h("b", target, " ", h("small", t("build {0}", generation))), worded("div", reason)),
    );
  const element = h(
    ".work",
    worded("a.kicker", page.title, { href: pageAddress(found.path) }),
    h("h1", title),
    h(
      ".box",
      found.why.split("; ").map((cause) => h("p", h("strong", inWords(cause)))),
      h(
        "p.facts",
        h("span", t("build {0}", found.generation)),
        h("span", t("Updated {0}", dateOf(page.updated))),
      ),
    ),
    found.warnings.map((each) => notice(serverWords(each))),
    section(t("It rests on"), found.rests_on.map(dependency)),
    section(t("It is used by"), found.used_by.map(dependency)),
    h(
      "details.group",
      h("summary", h("h2", t("The build's steps"))),
      h("ul.entries", found.targets.map(step)),
    ),
  );
  return { title, element };
}
