// Shows the view that the address names, and returns to where the reader was.
//
// A view is a function of the route that gives `{title, element}`, and optionally:
// - `enter()` and `leave()`, to start and stop what runs while it is shown;
// - `arrive()`, to scroll or focus on a first visit;
// - `rebuilt()`, to follow a build by itself. Any other view is drawn again, once nobody types in it.
// What it puts in the route's `memory`, as JSON, outlasts Back and a reload.

import { routeOf } from "./addresses.js";
import { checkHealth, health } from "./generation.js";
import { fill } from "./dom.js";
import { main, markView, setTitle } from "./frame.js";
import { isInUse, placeIn, returnTo } from "./place.js";
import { forTab } from "./storage.js";
import { askView } from "./views/ask.js";
import { graphView } from "./views/graph.js";
import { indexView } from "./views/index.js";
import { pageView } from "./views/page.js";
import { searchView } from "./views/search.js";
import { sourceView } from "./views/source.js";
import { errorView, unknownView } from "./views/states.js";
import { WORK_VIEWS, startView } from "./work/index.js";

const MOST_MEMORIES = 50;
const VIEWS = new Map([
  ["", homeView],
  ["index", indexView],
  ["page", pageView],
  ["source", sourceView],
  ["search", searchView],
  ["graph", graphView],
  ["ask", askView],
  ...WORK_VIEWS,
]);

// By entry of the history, the latest last.
const memories = new Map(forTab.get("memories"));
let [shown, memory, latest] = [null, {}, 0];
// The build that the view shows.
let followed;
const build = () => `${health?.generation} ${health?.built}`;

export function start() {
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => show());
  // A phone may drop a hidden tab without any other event.
  document.addEventListener("visibilitychange", remember);
  addEventListener("pagehide", remember);
  // A link to the present address fires no event, but should still lead to its heading.
  addEventListener("click", ({ target, defaultPrevented }) => {
    if (!defaultPrevented && target.closest("a")?.href === location.href) shown?.arrive?.();
  });
  return show();
}

export async function followBuild() {
  if (main.ariaBusy === "true" || (followed === build() && !shown.isFailure)) return;
  if (!shown.rebuilt) return show({ inPlace: true });
  const now = build();
  await shown.rebuilt();
  followed = now;
}

async function show({ inPlace = false } = {}) {
  if (inPlace && isInUse(main)) return;
  const turn = ++latest;
  remember();
  if (!history.state?.key) history.replaceState({ ...history.state, key: Math.random() }, "");
  const { key } = history.state;
  memory = memories.get(key) ?? {};
  memories.delete(key);
  memories.set(key, memory);

  const route = { ...routeOf(location.hash), memory };
  main.ariaBusy = "true";
  const [view, built] = await load(route);
  if (turn !== latest) return;
  main.ariaBusy = "false";
  // The reader may have gone on while it was loading.
  if (inPlace && isInUse(main)) return;
  if (inPlace) remember();

  shown?.leave?.();
  const isFirst = !shown;
  [shown, followed] = [view, built];
  fill(main, view.element);
  setTitle(view.title);
  markView(route.view);
  view.enter?.();
  if (!inPlace && !isFirst) main.focus({ preventScroll: true });
  if (memory.place) return returnTo(memory.place, main);
  scrollTo(0, 0);
  view.arrive?.();
}

function remember() {
  // A notice that stands in for a view must not take its place.
  if (shown && !shown.isStandIn && main.ariaBusy !== "true") memory.place = placeIn(main);
  forTab.set("memories", [...memories].slice(-MOST_MEMORIES));
}

async function load(route) {
  let built = build();
  try {
    if (!health?.generation) await checkHealth();
    built = build();
    const isEmpty = !health.generation || (!health.pages && !route.view);
    const isStart = isEmpty && !WORK_VIEWS.has(route.view);
    const make = isStart ? startView : (VIEWS.get(route.view) ?? unknownView);
    return [await make(route), built];
  } catch (error) {
    return [errorView(error, route, () => show()), built];
  }
}

// A wiki of an earlier release has no overview until its next build.
function homeView(route) {
  return pageView({ ...route, path: "overview.md" }).catch((error) => {
    if (error.status !== 404) throw error;
    return indexView(route);
  });
}
