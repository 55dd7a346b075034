// What outlasts a view: the caller's rights, typed text, and the files and the build under way.

import { get, post, queryOf, request } from "../api.js";
import { t } from "../labels.js";
import { forGood, forTab } from "../storage.js";

let rights = null;
export const may = (operation) => Boolean(rights?.operations.includes(operation));
let heldBy;

export async function loadRights() {
  const token = forTab.get("token");
  if (!rights || heldBy !== token) [rights, heldBy] = [await get("rights"), token];
}

// Kept beyond the tab, and by project, since several may be served at one address in turn.
export const typed = {
  get: (name) => forGood.get(`typed.${rights.project}.${name}`),
  set: (name, value) => forGood.set(`typed.${rights.project}.${name}`, value),
};

// `onChange` is for the view that shows all this, and `follow` has the viewer look for a build.
export const session = { arrivals: [], busy: 0, error: null, onChange() {}, async follow() {} };
let queue = Promise.resolve();

// One after another, so that a build comes after the files that it is for.
function inTurn(act) {
  session.busy += 1;
  session.error = null;
  session.onChange();
  queue = queue.then(async () => {
    try {
      await act();
    } catch (error) {
      session.error = error;
    }
    session.busy -= 1;
    session.onChange();
  });
  return queue;
}

// `agreed` is the price that the reader has seen. Without one, no chat model is asked.
export function build(agreed) {
  return inTurn(async () => {
    const now = agreed && (await get("status")).pending.model;
    if (now && (now.tokens > agreed.tokens || now.cost > agreed.cost)) {
      throw new Error(t("The price has risen, so nothing was spent. Look at it again."));
    }
    await post("build", { spend: Boolean(agreed) });
    await session.follow();
  });
}

// Each has a `name`, and a `file` unless the name is a web address.
export function add(arrivals, options = {}) {
  if (!arrivals.length) return queue;
  for (const arrival of arrivals) arrival.result = arrival.error = null;
  session.arrivals = [...new Set([...session.arrivals, ...arrivals])];
  return inTurn(async () => {
    for (const arrival of arrivals) {
      await send(arrival, options).catch((error) => (arrival.error = error));
      session.onChange();
    }
    if (arrivals.some(({ result }) => result?.added.some((each) => each.is_new))) build();
  });
}

export const addFiles = (files, options) =>
  add(
    [...files].map((file) => ({ name: file.name, file })),
    options,
  );

async function send(arrival, options) {
  const { name, file } = arrival;
  if (!file) return (arrival.result = await post("fetch", { url: name }));
  // A browser gives a folder as a file that cannot be read.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .then(() => file.size || file.text())
    .catch(() => {
      throw new Error(t("It cannot be read. To add a folder, make a ZIP file of it."));
    });
  const path = `upload${queryOf({ name, ...options })}`;
  arrival.result = await (await request(path, { method: "POST", body: file })).json();
}
