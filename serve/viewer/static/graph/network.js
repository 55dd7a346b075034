// The server's pages and links as nodes and edges, and their groups for colouring.

// Each round of the hues has a shape of its own.
export const [HUES, SHAPES] = [10, 4];

// With a `path`, only the pages within `reach` links of that one. `centre` is then its node.
export function networkOf({ pages, links }, path, reach) {
  let nodes = pages.map((page) => ({ page, neighbours: new Set(), x: 0, y: 0, vx: 0, vy: 0 }));
  let edges = [];
  for (const [from, to] of links) {
    const [one, other] = [nodes[from], nodes[to]];
    if (one === other || one.neighbours.has(other)) continue;
    one.neighbours.add(other);
    other.neighbours.add(one);
    edges.push([one, other]);
  }
  const centre = nodes.find((node) => node.page.path === path);
  if (centre) {
    let near = new Set([centre]);
    for (let n = 0; n < reach; n++)
      near = new Set([...near].flatMap((node) => [node, ...node.neighbours]));
    nodes = [...near];
    edges = edges.filter((ends) => ends.every((node) => near.has(node)));
    for (const node of nodes)
      node.neighbours = new Set([...node.neighbours].filter((other) => near.has(other)));
  }
  nodes.sort((a, b) => b.neighbours.size - a.neighbours.size);
  return { nodes, edges, centre };
}

// Gives each node its `group`, `hue` and `shape`, and returns the groups in use, the largest first.
// Hues go by all `pages`, so that a group keeps its own in every neighbourhood. 0 is for the rest.
export function colour(nodes, pages, field) {
  const sizes = new Map();
  for (const page of pages) sizes.set(page[field], (sizes.get(page[field]) ?? 0) + 1);
  const present = new Set(nodes.map((node) => node.page[field]));
  const ranked = [...sizes.keys()].sort((a, b) => sizes.get(b) - sizes.get(a));
  // With more groups than hues, those in sight come first.
  const names = ranked.length > HUES ? ranked.filter((name) => present.has(name)) : ranked;
  const looks = new Map(
    names.map((group, n) => [
      group,
      n < HUES * SHAPES
        ? { group, hue: (n % HUES) + 1, shape: Math.floor(n / HUES) }
        : { group, hue: 0, shape: 0 },
    ]),
  );
  for (const node of nodes) Object.assign(node, looks.get(node.page[field]));
  return [...looks.values()].filter(({ group }) => present.has(group));
}
