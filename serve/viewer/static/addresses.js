// The viewer's addresses: `#/view/path?name=value`.

import { queryOf } from "./api.js";

const OPENING = 60;

// A static site has files for addresses.
let form = inHash;
export const useAddresses = (other) => (form = other);
export const address = (...parts) => form(...parts);

function inHash(view, path = "", values = {}) {
  // Browsers leave `..` alone after the `#`, so sources above the project need no care.
  const rest = path && `/${path.split("/").map(encodeURIComponent).join("/")}`;
  return `#/${view}${rest}${queryOf(values)}`;
}

export const indexAddress = (values) => address("index", "", values);
export const pageAddress = (path, at) => address("page", path, { at });
export const sourceAddress = (path, lines) => address("source", path, { lines: lines?.join("-") });

// Of a citation or a hit: its lines in the source, which are found again by the quote if they move.
export const citedAddress = (cited) => address("source", cited.source, passageValues(cited));

// The same on its page, if one holds it.
export function passageAddress(cited) {
  if (!cited.page) return citedAddress(cited);
  return address("page", cited.page, { source: cited.source, ...passageValues(cited) });
}

const passageValues = ({ lines, quote }) => ({ lines: lines?.join("-"), ...quoteValues(quote) });

// Of a long quote, an address holds the opening, and a sum by which the whole is recognised.
export function quoteValues(quote = "") {
  const characters = [...quote.trim().replace(/\s+/g, " ")];
  const sum = characters.length > OPENING && sumOf(quote.replace(/\s+/g, ""));
  return { quote: characters.slice(0, OPENING).join(""), sum };
}

export function sumOf(text) {
  let sum = 0;
  for (const character of text) sum = (Math.imul(sum, 31) + character.codePointAt(0)) >>> 0;
  return `${text.length}.${sum.toString(36)}`;
}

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
