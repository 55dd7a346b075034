// Line icons on a grid of 24.

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  index: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  ask: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  search: `${ring(11, 11, 6.5)}M16 16l4.5 4.5`,
  graph: `${ring(5.5, 17, 2.5)}${ring(11, 6, 2.5)}${ring(18.5, 16, 2.5)}M7 14.5l3-6M12.5 8l4.5 6M8 17l8-1`,
  theme: `${ring(12, 12, 8)}M12 4v16M12 9l4-3.5M12 14l7-6M12 19l8-7`,
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  filter: "M4 7h16M7 12h10M10 17h4",
  warning: "M12 4l9 16H3zM12 10v4M12 17v.1",
  navigate: "M5 12h14M13 6l6 6-6 6",
  back: "M9 5l-5 5 5 5M4 10h11a4.5 4.5 0 0 1 0 9h-3",
  widen: "M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6",
  answer: "M5 13l4.5 4.5L19 7",
  give_up: "M6 12h12",
  up: "M8 11v9H4v-9zM8 11l3.5-7A2.5 2.5 0 0 1 14 6.5V10h4.5a2 2 0 0 1 2 2.4l-1.2 6a2 2 0 0 1-2 1.6H8",
  down: "M8 13V4H4v9zM8 13l3.5 7a2.5 2.5 0 0 0 2.5-2.5V14h4.5a2 2 0 0 0 2-2.4l-1.2-6a2 2 0 0 0-2-1.6H8",
  shelve: "M7 4h10v16l-5-4-5 4z",
  refused: `${ring(12, 12, 8)}M6.5 6.5l11 11`,
  work: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  history: `${ring(12, 12, 8)}M12 7.5V12l3 2`,
  upload: "M12 15V4M7 9l5-5 5 5M5 15v5h14v-5",
  download: "M12 4v11M7 10l5 5 5-5M5 15v5h14v-5",
  failed: "M7 7l10 10M17 7L7 17",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, path] = [make("svg"), make("path")];
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name] ?? PATHS.file);
  svg.append(path);
  return svg;
}
