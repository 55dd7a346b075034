// The links of the whole wiki, or around one page.

import { address, pageAddress, replaceAddress } from "../addresses.js";
import { ApiError } from "../api.js";
import { fill, h, worded } from "../dom.js";
import { graph } from "../generation.js";
import { Camera } from "../graph/camera.js";
import { makeLayout } from "../graph/layout.js";
import { HUES, SHAPES, colour, networkOf } from "../graph/network.js";
import { makeStage } from "../graph/stage.js";
import { icon } from "../icons.js";
import { counted, t, typeName } from "../labels.js";
import { searchField } from "../parts.js";

// The last layout, so that coming back from a page finds the graph as it was left.
let kept = {};

export async function graphView({ path, values }) {
  const data = await graph();
  const reach = values.reach === "2" ? 2 : 1;
  if (kept.data !== data || kept.path !== path || kept.reach !== reach) {
    const network = networkOf(data, path, reach);
    if (path && !network.centre) throw new ApiError(t("No page is called {0}.", path), 404);
    kept = {
      data,
      path,
      reach,
      network,
      layout: makeLayout(network.nodes, network.edges),
      camera: new Camera(),
    };
  }
  const { network, layout, camera } = kept;
  const scene = { ...network, active: null, group: null };
  const [card, legend] = [h(".card", { "aria-live": "polite" }), h(".legend")];
  const finder = searchField({ id: "find", placeholder: t("Find a page"), oninput: find });
  const stage = makeStage(scene, layout, camera, {
    label: t("Links between pages. Arrow keys choose a page, Enter opens it, plus and minus zoom."),
    onActive: describe,
    onOpen: (node) => location.assign(pageAddress(node.page.path)),
  });

  function recolour() {
    const groups = colour(scene.nodes, data.pages, values.colour === "type" ? "type" : "category");
    const onclick = (name) => (event) => {
      scene.group = scene.group === name ? null : name;
      for (const key of legend.children)
        key.ariaPressed = String(key === event.currentTarget && scene.group !== null);
      stage.redraw();
    };
    const key = ({ group: name, hue, shape }) =>
      h(
        "button",
        { "data-hue": hue, "data-shape": shape, "aria-pressed": "false", onclick: onclick(name) },
        worded("span", values.colour === "type" ? typeName(name) : name),
      );
    scene.group = null;
    fill(legend, groups.slice(0, HUES * SHAPES).map(key));
  }

  function chooseColour({ target }) {
    values.colour = target.value;
    replaceAddress(address("graph", path, values));
    recolour();
    stage.redraw();
  }

  // The card keeps to the half that the node is not in.
  function describe(node) {
    fill(card, node && described(node.page));
    card.classList.toggle("high", Boolean(node) && camera.screenY(node) > camera.height / 2 + 1);
  }

  function find() {
    const words = finder.control.value.trim().toLowerCase();
    const namesOf = ({ page }) => [page.title, ...page.aliases].map((name) => name.toLowerCase());
    const named = (test) => scene.nodes.find((node) => namesOf(node).some(test));
    const node =
      words && (named((name) => name === words) ?? named((name) => name.includes(words)));
    if (node)
      Object.assign(camera, {
        x: node.x,
        y: node.y,
        scale: Math.max(camera.scale, 0.8),
        isFitting: false,
      });
    stage.activate(node || null);
    if (words && !node) fill(card, h("p", t("No page matches")));
  }

  // From the card, Enter opens the page.
  function onsubmit(event) {
    event.preventDefault();
    find();
    card.querySelector("a")?.focus();
  }

  function control(symbol, label, act) {
    const onclick = () => {
      act();
      stage.redraw();
    };
    return h("button.round", { "aria-label": label, title: label, onclick }, icon(symbol));
  }

  recolour();
  const title = network.centre?.page.title ?? t("Graph");
  const colours = h(
    "select",
    { id: "colour", "aria-label": t("Colour"), onchange: chooseColour },
    h("option", { value: "" }, t("By category")),
    h("option", { value: "type", selected: values.colour === "type" }, t("By type")),
  );
  const panel = h(
    ".panel",
    h("h1", worded(path ? "a" : "span", title, { href: Boolean(path) && pageAddress(path) })),
    h(
      "p.facts",
      h("span", counted(scene.nodes.length, "page")),
      h("span", counted(scene.edges.length, "link")),
    ),
    path && scopes(path, reach, values),
    h("form.tools", { onsubmit }, finder, colours),
    legend,
  );
  const controls = h(
    ".controls",
    control("plus", t("Zoom in"), () => camera.zoom(1.5)),
    control("minus", t("Zoom out"), () => camera.zoom(1 / 1.5)),
    control("fit", t("Show all"), () => (camera.isFitting = true)),
  );
  const element = h(".graph", panel, h(".stage", stage.canvas, card, controls));
  return { title, element, enter: stage.start, leave: stage.stop };
}

function scopes(path, reach, { colour }) {
  const link = (label, href, isCurrent) =>
    h("a", { href, "aria-current": isCurrent && "true" }, label);
  return h(
    "nav.scopes",
    { "aria-label": t("Neighbourhood") },
    link(t("1 step"), address("graph", path, { colour }), reach === 1),
    link(t("2 steps"), address("graph", path, { colour, reach: 2 }), reach === 2),
    link(t("Whole wiki"), address("graph", "", { colour }), false),
  );
}

function described({ path, title, summary, category }) {
  return [
    worded("span.kicker", category),
    worded("a.title", title, { href: pageAddress(path) }),
    worded("p", summary),
    h("a", { href: address("graph", path) }, t("Neighbourhood")),
  ];
}
