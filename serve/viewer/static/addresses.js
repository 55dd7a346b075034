// The viewer's addresses: `#/view/path?name=value`.

import { queryOf } from "./api.js";

export function address(view, path = "", values = {}) {
  // Browsers leave `..` alone after the `#`, so sources above the project need no care.
  const rest = path && `/${path.split("/").map(encodeURIComponent).join("/")}`;
  return `#/${view}${rest}${queryOf(values)}`;
}

export const indexAddress = (values) => address("", "", values);
export const pageAddress = (path, at) => address("page", path, { at });
export const sourceAddress = (path, lines) => address("source", path, { lines: lines?.join("-") });

export function routeOf(hash) {
  const [, view, path, query] = hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  return { view, path: decoded(path), values: Object.fromEntries(new URLSearchParams(query)) };
}

// For a change within a view, such as a filter, which the back button should pass over.
export function replaceAddress(hash) {
  history.replaceState(history.state, "", hash);
}

function decoded(path) {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
