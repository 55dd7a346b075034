// Shows the view that the address names, and returns to where the reader was.
//
// A view is a function of the route that gives `{title, element}`, and optionally:
// `enter()` and `leave()` to start and stop what runs while it is shown, and `arrive()` to scroll
// or focus on a first visit.

import { routeOf } from "./addresses.js";
import { checkHealth, contents, health } from "./generation.js";
import { fill } from "./dom.js";
import { main, markView, setName } from "./frame.js";
import { askView } from "./views/ask.js";
import { graphView } from "./views/graph.js";
import { indexView } from "./views/index.js";
import { pageView } from "./views/page.js";
import { searchView } from "./views/search.js";
import { sourceView } from "./views/source.js";
import { errorView, unbuiltView, unknownView } from "./views/states.js";

const VIEWS = new Map([
  ["", indexView],
  ["page", pageView],
  ["source", sourceView],
  ["search", searchView],
  ["graph", graphView],
  ["ask", askView],
]);

// For each entry of the history: how far it was scrolled, and what its view wants to keep.
const memories = new Map();
let [shown, memory, latest] = [null, {}, 0];

export const isFailing = () => Boolean(shown?.isFailure);

export function start() {
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => show());
  // A link to the present address fires no event, but should still lead to its heading.
  addEventListener("click", ({ target }) => {
    if (target.closest("a")?.href === location.href) shown?.arrive?.();
  });
  return show();
}

export async function show({ inPlace = false } = {}) {
  const turn = ++latest;
  if (shown && main.ariaBusy !== "true") memory.scroll = scrollY;
  if (!history.state?.key) history.replaceState({ key: Math.random() }, "");
  const { key } = history.state;
  memory = memories.get(key) ?? memories.set(key, {}).get(key);

  const route = { ...routeOf(location.hash), memory };
  main.ariaBusy = "true";
  const { name, view } = await load(route);
  if (turn !== latest) return;

  const focused = document.activeElement.id;
  shown?.leave?.();
  const isFirst = !shown;
  shown = view;
  fill(main, view.element);
  main.ariaBusy = "false";
  document.title = [view.title, name].filter(Boolean).join(" · ");
  markView(route.view);
  view.enter?.();
  if (inPlace) document.getElementById(focused)?.focus({ preventScroll: true });
  else if (!isFirst) main.focus({ preventScroll: true });
  scrollTo(0, memory.scroll ?? 0);
  if (memory.scroll === undefined) view.arrive?.();
}

async function load(route) {
  try {
    if (!health?.generation) await checkHealth();
    if (!health.generation) return { view: unbuiltView() };
    const make = VIEWS.get(route.view) ?? unknownView;
    const { name } = await contents();
    setName(name);
    return { name, view: await make(route) };
  } catch (error) {
    return { view: errorView(error, route, () => show()) };
  }
}
