// Choosing pages by type, tag and folder, as the server does.

import { h } from "./dom.js";
import { t, typeName } from "./labels.js";

const ancestry = (path) => path.split("/").map((_, n, parts) => parts.slice(0, n + 1).join("/"));

const FILTERS = [
  ["type", t("Type"), t("All types"), (page) => [page.type]],
  ["tag", t("Tag"), t("All tags"), (page) => page.tags.flatMap(ancestry)],
  ["folder", t("Folder"), t("All folders"), (page) => page.sources.flatMap(foldersOf)],
];

function foldersOf(source) {
  return ancestry(source)
    .slice(0, -1)
    .filter((folder) => !folder.endsWith(".."));
}

export const chosenFilters = ({ type, tag, folder }) => ({ type, tag, folder });

export function passes(page, values) {
  return FILTERS.every(
    ([key, , , labelsOf]) => !values[key] || labelsOf(page).includes(values[key]),
  );
}

// One menu for each filter that can tell pages apart. A choice is written into `values`.
export function filterMenus(pages, values, onChange) {
  return FILTERS.map(([key, label, all, labelsOf]) => {
    const counts = new Map(values[key] ? [[values[key], 0]] : []);
    for (const page of pages) {
      for (const name of new Set(labelsOf(page))) counts.set(name, (counts.get(name) ?? 0) + 1);
    }
    const names = [...counts.keys()]
      .filter((name) => counts.get(name) < pages.length || name === values[key])
      .sort((a, b) => a.localeCompare(b));
    const shown = key === "type" ? typeName : String;
    const option = (name) =>
      h(
        "option",
        { value: name, selected: name === values[key] },
        `${shown(name)} (${counts.get(name)})`,
      );
    const onchange = ({ target }) => {
      values[key] = target.value;
      onChange();
    };
    const attributes = { id: `filter-${key}`, "aria-label": label, onchange };
    const options = [h("option", { value: "" }, all), names.map(option)];
    return names.length ? h("select", attributes, options) : null;
  }).filter(Boolean);
}
