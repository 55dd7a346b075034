// Drawing the graph on a canvas.

const MOST_LABELS = 60;
// Among more nodes than this, labels are few, and may cover some.
const CROWD = 90;
const LONGEST_LABEL = 170;
// More lines than this would make a frame slow, so while things move the others wait.
export const QUICK_EDGES = 2500;

// The corners of a square, a triangle and a diamond, in radii. The first shape is a circle.
const CORNERS = [
  null,
  [
    [-0.9, -0.9],
    [0.9, -0.9],
    [0.9, 0.9],
    [-0.9, 0.9],
  ],
  [
    [0, -1.3],
    [1.2, 0.9],
    [-1.2, 0.9],
  ],
  [
    [0, -1.3],
    [1.1, 0],
    [0, 1.3],
    [-1.1, 0],
  ],
];

export function radiusOf(node, scale) {
  return Math.max(
    (3.2 + Math.sqrt(Math.min(node.neighbours.size, 150)) * 0.9) * Math.min(scale, 1.3) ** 0.6,
    1.6,
  );
}

// The style sheet owns the colours, so that they follow the theme.
export function paletteOf(element) {
  const probe = element.parentElement.appendChild(document.createElement("span"));
  const colour = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const palette = Object.fromEntries(
    ["ink", "soft", "faint", "paper"].map((name) => [name, colour(name)]),
  );
  palette.hues = Array.from({ length: 11 }, (_, n) => colour(`hue-${n}`));
  palette.font = getComputedStyle(probe).fontFamily;
  probe.remove();
  return palette;
}

// `nodes` come with the best linked first. `active` is pointed at, `centre` is ringed.
// Returns the boxes of the labels.
export function paint(context, { nodes, edges, active, centre, group }, camera, palette, isQuick) {
  const { width, height, scale } = camera;
  const isLit = (node) =>
    active
      ? node === active || active.neighbours.has(node)
      : group === null || node.group === group;
  for (const node of nodes) {
    node.left = camera.screenX(node);
    node.top = camera.screenY(node);
    node.isSeen =
      node.left > -20 && node.left < width + 20 && node.top > -20 && node.top < height + 20;
  }
  const seen = nodes.filter((node) => node.isSeen);
  const lines = edges.filter(([one, other]) => one.isSeen || other.isSeen);
  const stride = isQuick ? Math.ceil(lines.length / QUICK_EDGES) : 1;
  const strength = lines.length > 400 ? Math.max(0.05, 7 / Math.sqrt(lines.length)) : 0.32;

  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.strokeStyle = palette.faint;
  // A line of one device pixel is drawn many times faster than a wider one.
  context.lineWidth = lines.length > 400 ? 1 / devicePixelRatio : 1;
  context.globalAlpha = active || group !== null ? strength / 3 : strength;
  for (let n = 0; n < lines.length; n += stride) line(context, ...lines[n]);
  if (active) {
    Object.assign(context, {
      strokeStyle: palette.hues[active.hue],
      lineWidth: 1.4,
      globalAlpha: 0.8,
    });
    for (const other of active.neighbours) line(context, active, other);
  }

  for (const node of seen) {
    context.globalAlpha = isLit(node) ? 1 : 0.18;
    context.fillStyle = palette.hues[node.hue];
    outline(context, node, radiusOf(node, scale));
    context.fill();
  }
  Object.assign(context, { strokeStyle: palette.ink, lineWidth: 1.5, globalAlpha: 1 });
  const marked = [...new Set([active, centre])].filter((node) => node?.isSeen);
  for (const node of marked) {
    outline(context, node, radiusOf(node, scale) + 3);
    context.stroke();
  }
  return label(context, new Set([...marked, ...seen.filter(isLit)]), marked, camera, palette);
}

// As many as fit without touching, in the order given.
function label(context, nodes, marked, { scale, width }, palette) {
  const boxes = [];
  const isCrowded = nodes.size > CROWD;
  const most = isCrowded ? Math.round(width / 45) : MOST_LABELS;
  const gap = isCrowded ? 34 : 16;
  const dots = isCrowded ? [] : [...nodes];
  Object.assign(context, {
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineWidth: 3.5,
  });
  context.strokeStyle = palette.paper;
  context.font = `500 12px ${palette.font}`;
  for (const node of [...nodes].slice(0, 8 * most)) {
    node.label ??= shortened(context, node.page.title);
    const half = node.label.width / 2 + 5;
    const x = Math.min(Math.max(node.left, half), width - half);
    const offset = radiusOf(node, scale) + 11;
    const isFree = (y) =>
      boxes.every((box) => Math.abs(box.x - x) > box.half + half || Math.abs(box.y - y) > gap);
    const isClear = (y) =>
      dots.every(
        (dot) => dot === node || Math.abs(dot.left - x) > half || Math.abs(dot.top - y) > 11,
      );
    // A label that is pointed at stays on its side.
    const sides =
      marked.includes(node) && node.isLabelAbove ? [-offset, offset] : [offset, -offset];
    const y = sides
      .map((side) => node.top + side)
      .find((y) => isFree(y) && (isClear(y) || marked.includes(node)));
    if (y === undefined) continue;
    node.isLabelAbove = y < node.top;
    context.fillStyle = marked.includes(node) ? palette.ink : palette.soft;
    context.strokeText(node.label.text, x, y);
    context.fillText(node.label.text, x, y);
    if (boxes.push({ x, y, half, node }) >= most) break;
  }
  return boxes;
}

function shortened(context, title) {
  const letters = [...title].slice(0, 60);
  let text = title;
  while (context.measureText(text).width > LONGEST_LABEL) {
    letters.pop();
    text = `${letters.join("").trimEnd()}…`;
  }
  return { text, width: context.measureText(text).width };
}

function line(context, one, other) {
  context.beginPath();
  context.moveTo(one.left, one.top);
  context.lineTo(other.left, other.top);
  context.stroke();
}

function outline(context, { left, top, shape }, radius) {
  context.beginPath();
  if (!shape) context.arc(left, top, radius, 0, 2 * Math.PI);
  for (const [x, y] of CORNERS[shape] ?? []) context.lineTo(left + x * radius, top + y * radius);
  context.closePath();
}
