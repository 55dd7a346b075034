// A canvas that lays a network out, redraws it when needed, and tells which node is pointed at.

import { h } from "../dom.js";
import { watchGestures } from "./gestures.js";
import { QUICK_EDGES, paint, paletteOf, radiusOf } from "./painter.js";

const LAYOUT_MS = 14;
const REST_MS = 140;
const PAUSE_MS = 90;
const MARGIN = 24;

export function makeStage(scene, layout, camera, { label, onActive, onOpen }) {
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": label });
  const context = canvas.getContext("2d");
  const listening = new AbortController();
  const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
  let [palette, frame, rest, pause, labels] = [null, 0, 0, 0, []];

  function draw(isQuick) {
    if (camera.isFitting) camera.fit(scene.nodes);
    labels = paint(context, scene, camera, palette, isQuick);
  }

  function redraw() {
    clearTimeout(rest);
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      layout.runFor(LAYOUT_MS);
      const isMoving = layout.isMoving();
      canvas.ariaBusy = String(isMoving);
      if (!(isMoving && isStill)) draw(true);
      if (isMoving) redraw();
      else if (scene.edges.length > QUICK_EDGES) rest = setTimeout(() => draw(false), REST_MS);
    });
  }

  function nodeAt({ x, y }, slack) {
    const gapTo = (node) => Math.hypot(node.left - x, node.top - y) - radiusOf(node, camera.scale);
    const labelled = labels.find(
      (box) => Math.abs(box.x - x) < box.half && Math.abs(box.y - y) < 8,
    );
    return least(scene.nodes, gapTo, labelled ? 0 : slack) ?? labelled?.node ?? null;
  }

  // The nearest in that direction, and one straight ahead sooner than one to the side.
  function nodeTowards(dx, dy) {
    const from = scene.active;
    if (!from) return scene.centre ?? scene.nodes[0] ?? null;
    const cost = (node) => {
      const [x, y] = [node.left - from.left, node.top - from.top];
      const ahead = x * dx + y * dy;
      return ahead > 0 ? ahead + 2 * Math.abs(x * dy - y * dx) : Infinity;
    };
    return least(scene.nodes, cost, Infinity) ?? from;
  }

  function activate(node) {
    clearTimeout(pause);
    scene.active = node;
    onActive(node);
    redraw();
  }

  function bringIntoSight(node) {
    const isInside = (at, size) => at > MARGIN && at < size - MARGIN;
    const [x, y] = [camera.screenX(node), camera.screenY(node)];
    if (!isInside(x, camera.width) || !isInside(y, camera.height))
      camera.pan(camera.width / 2 - x, camera.height / 2 - y);
  }

  watchGestures(canvas, camera, {
    moved: redraw,
    // Only a pointer that rests chooses, so that one on its way to the card leaves that as it is.
    pointed(point) {
      const node = point && nodeAt(point, 5);
      canvas.classList.toggle("pointing", Boolean(node));
      clearTimeout(pause);
      if (node) pause = setTimeout(() => activate(node), PAUSE_MS);
      else if (point && scene.active) pause = setTimeout(unlight, PAUSE_MS);
    },
    // A finger cannot hover, so its first tap only shows what a node is.
    tapped(point, isMouse) {
      const node = nodeAt(point, isMouse ? 5 : 20);
      if (node && (isMouse || node === scene.active)) onOpen(node);
      else activate(node);
    },
    stepped(dx, dy) {
      const node = nodeTowards(dx, dy);
      if (node) bringIntoSight(node);
      activate(node);
    },
    pressed(key) {
      if (key === "Enter" && scene.active) onOpen(scene.active);
      if (key === "Escape") activate(null);
    },
  });

  // The card stays.
  function unlight() {
    scene.active = null;
    redraw();
  }

  const resizing = new ResizeObserver(() => {
    [camera.width, camera.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [
      camera.width * devicePixelRatio,
      camera.height * devicePixelRatio,
    ];
    redraw();
  });

  function recolour() {
    palette = paletteOf(canvas);
    redraw();
  }

  return {
    canvas,
    redraw,
    activate,
    start() {
      // A small graph comes to rest before it is first seen.
      layout.runFor(60);
      recolour();
      resizing.observe(canvas);
      addEventListener("themechange", recolour, listening);
      matchMedia("(prefers-color-scheme: dark)").addEventListener("change", recolour, listening);
    },
    stop() {
      listening.abort();
      resizing.disconnect();
      cancelAnimationFrame(frame);
      clearTimeout(rest);
      clearTimeout(pause);
      // Taking the canvas away fires events, which must start no new frame.
      frame = -1;
    },
  };
}

function least(nodes, measure, limit) {
  let best = null;
  for (const node of nodes) {
    const own = measure(node);
    if (own < limit) [best, limit] = [node, own];
  }
  return best;
}
