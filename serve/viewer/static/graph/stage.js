// A canvas that lays a network out, redraws it when needed, and tells which node is pointed at.

import { h } from "../dom.js";
import { watchGestures } from "./gestures.js";
import { QUICK_EDGES, paint, paletteOf, radiusOf } from "./painter.js";

const LAYOUT_MS = 14;
const REST_MS = 140;

export function makeStage(scene, layout, camera, { label, onActive, onOpen }) {
  const canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": label });
  const context = canvas.getContext("2d");
  const listening = new AbortController();
  const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
  let [palette, frame, rest, isPinned] = [null, 0, 0, false];

  function draw(isQuick) {
    if (camera.isFitting) camera.fit(scene.nodes);
    paint(context, scene, camera, palette, isQuick);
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
    let [best, least] = [null, slack];
    for (const node of scene.nodes) {
      const gap = Math.hypot(node.left - x, node.top - y) - radiusOf(node, camera.scale);
      if (gap < least) [best, least] = [node, gap];
    }
    return best;
  }

  // A node that was tapped or looked up stays active when the pointer moves over nothing.
  function activate(node, pin = false) {
    isPinned = pin && Boolean(node);
    if (node === scene.active) return;
    scene.active = node;
    onActive(node);
    redraw();
  }

  watchGestures(canvas, camera, {
    moved: redraw,
    pointed(point) {
      const node = point && nodeAt(point, 5);
      canvas.classList.toggle("pointing", Boolean(node));
      if (node || !isPinned) activate(node, isPinned && node === scene.active);
    },
    // A finger cannot hover, so its first tap only shows what a node is.
    tapped(point, isMouse) {
      const node = nodeAt(point, isMouse ? 5 : 16);
      if (node && (isMouse || node === scene.active)) onOpen(node);
      else activate(node, true);
    },
  });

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
      // Taking the canvas away fires events, which must start no new frame.
      frame = -1;
    },
  };
}
