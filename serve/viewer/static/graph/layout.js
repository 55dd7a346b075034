// A force layout: links pull, all nodes push, and the heat that moves them dies away.

const LINK_LENGTH = 70;
const PUSH = 260;
const GRAVITY = 0.05;
const FRICTION = 0.6;
// A cell this small for its distance pushes as one body (Barnes and Hut), which makes it n log n.
const SMALL_ANGLE = 1;
const SWELLING_STEPS = 60;
const COLD = 0.004;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

// `nodes` have `neighbours`, and get `x` and `y`. The same graph always comes out the same.
export function makeLayout(nodes, edges) {
  const cooling = nodes.length > 500 ? 0.955 : 0.98;
  const push = nodes.length > 80 ? PUSH : PUSH * 4;
  const ties = edges.map(([one, other]) => [one, other, closeness(one, other)]);
  let [heat, steps] = [1, 0];
  inWalkingOrder(nodes).forEach((node, n) => {
    const [radius, angle] = [24 * Math.sqrt(n + 0.5), n * GOLDEN_ANGLE];
    Object.assign(node, { x: radius * Math.cos(angle), y: radius * Math.sin(angle), vx: 0, vy: 0 });
  });

  function step() {
    // At first links only pull, so that clusters can gather through each other.
    const swell = Math.min(++steps / SWELLING_STEPS, 1) ** 3;
    for (const [one, other, strength] of ties)
      pull(one, other, LINK_LENGTH * swell, strength * heat);
    const root = cellOf(nodes, 0);
    for (const node of nodes) repel(node, root, push * swell * heat);
    for (const node of nodes) {
      node.vx = (node.vx - node.x * GRAVITY * swell * heat) * FRICTION;
      node.vy = (node.vy - node.y * GRAVITY * swell * heat) * FRICTION;
      node.x += node.vx;
      node.y += node.vy;
    }
    if (swell === 1) heat *= cooling;
  }

  return {
    isMoving: () => heat > COLD && nodes.length > 0,
    runFor(milliseconds) {
      const end = performance.now() + milliseconds;
      while (this.isMoving() && performance.now() < end) step();
    },
  };
}

// Neighbours that start near each other leave fewer knots.
function inWalkingOrder(nodes) {
  const order = new Set();
  for (const start of [...nodes].sort((a, b) => b.neighbours.size - a.neighbours.size)) {
    if (order.has(start)) continue;
    const reached = new Set([start]);
    for (const node of reached) {
      order.add(node);
      for (const next of node.neighbours) reached.add(next);
    }
  }
  return [...order];
}

// Links within a cluster pull harder than those between clusters, which draws topics apart.
function closeness(one, other) {
  const [few, many] = [one.neighbours, other.neighbours].sort((a, b) => a.size - b.size);
  const shared = [...few].filter((node) => many.has(node)).length;
  return Math.min(0.1 + 2.5 * ((shared + 1) / few.size) ** 2, 1.5) / few.size;
}

// The end with fewer links gives way, so that hubs keep still.
function pull(one, other, length, strength) {
  const [a, b] = [one.neighbours.size, other.neighbours.size];
  const dx = other.x + other.vx - one.x - one.vx;
  const dy = other.y + other.vy - one.y - one.vy;
  const distance = Math.sqrt(dx * dx + dy * dy) || 1;
  const force = ((distance - length) / distance) * Math.min(strength, 1);
  const share = b / (a + b);
  one.vx += dx * force * share;
  one.vy += dy * force * share;
  other.vx -= dx * force * (1 - share);
  other.vy -= dy * force * (1 - share);
}

function cellOf(nodes, depth) {
  let [x, y, left, right, top, bottom] = [0, 0, Infinity, -Infinity, Infinity, -Infinity];
  for (const node of nodes) {
    x += node.x / nodes.length;
    y += node.y / nodes.length;
    left = Math.min(left, node.x);
    right = Math.max(right, node.x);
    top = Math.min(top, node.y);
    bottom = Math.max(bottom, node.y);
  }
  const cell = {
    x,
    y,
    mass: nodes.length,
    size: Math.max(right - left, bottom - top),
    parts: null,
  };
  if (nodes.length > 1 && depth < 24) {
    const quarters = [[], [], [], []];
    for (const node of nodes) quarters[(node.x > x ? 1 : 0) + (node.y > y ? 2 : 0)].push(node);
    cell.parts = quarters.filter((part) => part.length).map((part) => cellOf(part, depth + 1));
  }
  return cell;
}

function repel(node, cell, strength) {
  const dx = node.x - cell.x;
  const dy = node.y - cell.y;
  const squared = dx * dx + dy * dy;
  if (cell.parts && cell.size * cell.size > SMALL_ANGLE * squared) {
    for (const part of cell.parts) repel(node, part, strength);
  } else {
    const force = (strength * cell.mass) / Math.max(squared, 100);
    node.vx += dx * force;
    node.vy += dy * force;
  }
}
