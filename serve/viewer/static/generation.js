// What is known of the published generation, kept until the server has a newer one.

import { ApiError, get } from "./api.js";
import { setName } from "./frame.js";

export let health = null;
let kept = new Map();

// Says whether the generation is another than before.
export async function checkHealth() {
  const now = await get("health");
  // A caller without the token is told only that the server is up.
  if (now.generation === undefined) throw new ApiError("The token is missing.", 401);
  const isNew = now.generation !== health?.generation || now.built !== health?.built;
  health = now;
  if (isNew) kept = new Map();
  // No view waits for the name.
  if (isNew) about().then(({ name }) => setName(name), () => {});
  return isNew;
}

function once(path) {
  const own = kept;
  if (!own.has(path)) {
    own.set(path, get(path));
    own.get(path).catch(() => own.delete(path));
  }
  return own.get(path);
}

export const about = () => once("view/about");
export const contents = () => once("view/contents");
export const usualPrice = () => once("question_price");
export const review = () => once("review");
export const graph = () => once("graph");
