// The site's addresses and data. Here a page's path is that of its file.

import { queryOf } from "../../viewer/static/api.js";
import { t } from "../../viewer/static/labels.js";

const ROOT = new URL("..", document.currentScript.src).href;
const VIEWS = { "": "index.html", index: "pages.html", search: "search.html", graph: "graph.html" };
const loaded = new Map();

const urlOf = (file) => ROOT + file.split("/").map(encodeURIComponent).join("/");

// Empty for what only a server has.
export function fileAddress(view, path = "", values = {}) {
  if (view in VIEWS) return urlOf(VIEWS[view]) + queryOf({ page: path, ...values });
  if (path === "overview.md") return urlOf(VIEWS[""]);
  if (view !== "page" || !path.endsWith(".html")) return "";
  const anchor = values.at ?? values.lines;
  return urlOf(path) + (anchor ? `#${encodeURIComponent(anchor)}` : "");
}

// Each file of data is a script, since a page that is opened from a disk can fetch nothing.
export function load(name) {
  const run = (resolve, reject) => {
    const script = document.createElement("script");
    script.src = urlOf(`data/${name}.js`);
    script.onload = () => resolve(script.value);
    script.onerror = () => {
      loaded.delete(name);
      reject(new Error(t("The site's file {0} could not be loaded.", `data/${name}.js`)));
    };
    document.head.append(script);
  };
  if (!loaded.has(name)) loaded.set(name, new Promise(run));
  return loaded.get(name);
}
