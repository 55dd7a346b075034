// Choosing pages by type, tag and folder, as the server does.

import { fill, h } from "./dom.js";
import { t, typeName } from "./labels.js";

const ancestry = (path) => path.split("/").map((_, n, parts) => parts.slice(0, n + 1).join("/"));

const FILTERS = [
  ["type", t("Type"), t("All types"), (page) => [page.type]],
  ["tag", t("Tag"), t("All tags"), (page) => page.tags.flatMap(ancestry)],
  ["folder", t("Folder"), t("All folders"), (page) => page.sources.flatMap(foldersOf)],
];
export const NO_FILTERS = { type: "", tag: "", folder: "" };

function foldersOf(source) {
  return ancestry(source)
    .slice(0, -1)
    .filter((folder) => !folder.endsWith(".."));
}

const shown = (key, name) => (key === "type" ? typeName(name) : name);

export const chosenFilters = ({ type, tag, folder }) => ({ type, tag, folder });

// Null if none is chosen.
export function filterNames(values) {
  const chosen = FILTERS.filter(([key]) => values[key]);
  const names = chosen.map(([key, label]) => `${label.toLowerCase()} “${shown(key, values[key])}”`);
  return names.join(" · ") || null;
}

export function passes(page, values) {
  return FILTERS.every(
    ([key, , , labelsOf]) => !values[key] || labelsOf(page).includes(values[key]),
  );
}

// A choice is written into `values`. `offer(pages)` shows a menu for each filter that can tell
// those apart, and keeps the menus themselves, one of which may have the focus.
export function filterMenus(values, onChange) {
  const menus = FILTERS.map(([key, label]) => {
    const onchange = ({ target }) => {
      values[key] = target.value;
      onChange();
    };
    return h("select", { id: `filter-${key}`, "aria-label": label, hidden: true, onchange });
  });

  function offer(pages) {
    FILTERS.forEach(([key, , all, labelsOf], n) => {
      const counts = new Map(values[key] ? [[values[key], 0]] : []);
      for (const page of pages) {
        for (const name of new Set(labelsOf(page))) counts.set(name, (counts.get(name) ?? 0) + 1);
      }
      const options = [...counts.keys()]
        .filter((name) => counts.get(name) < pages.length || name === values[key])
        .sort(new Intl.Collator().compare)
        .map((name) => h("option", { value: name }, `${shown(key, name)} (${counts.get(name)})`));
      fill(menus[n], h("option", { value: "" }, all), options).hidden = !options.length;
    });
    update();
  }

  const update = () => FILTERS.forEach(([key], n) => (menus[n].value = values[key] ?? ""));
  return { menus, offer, update };
}
