// Finds the passage that an address names: in a source by its words, and on a page by citations.

import { routeOf, sumOf } from "./addresses.js";
import { t } from "./labels.js";
import { notice } from "./parts.js";

const squeezed = (text) => text.replace(/\s+/g, "");

export const spanOf = ({ lines }) => {
  const [, first = 0, last = first] = lines?.match(/^(\d+)(?:-(\d+))?$/) ?? [];
  return [Number(first), Number(last)];
};

// Where the quote now stands among a source's lines, or else where it stood. Zeros for no passage.
export function locate(lines, values) {
  const [first, last] = spanOf(values);
  const opening = squeezed(values.quote ?? "");
  if (!first || !opening) return { first, last };

  const parts = lines.map(squeezed);
  const text = parts.join("");
  const length = parseInt(values.sum) || opening.length;
  const places = [];
  let [line, end] = [0, 0];
  for (let at = text.indexOf(opening); at >= 0; at = text.indexOf(opening, at + 1)) {
    while (end <= at) end += parts[line++].length;
    let [final, reach] = [line, end];
    while (reach < at + length && final < parts.length) reach += parts[final++].length;
    const hasChanged = Boolean(values.sum) && sumOf(text.slice(at, at + length)) !== values.sum;
    // "Fire at cone 6" must not be found in "Fire at cone 60".
    const goesOn = isWithinWord(lines[final - 1], reach - at - length);
    places.push({ first: line, last: final, hasChanged: hasChanged || goesOn });
  }
  const distance = (place) => place.hasChanged * lines.length + Math.abs(place.first - first);
  const [nearest] = places.sort((a, b) => distance(a) - distance(b));
  if (!nearest) return { first, last, hasChanged: true };
  // Its lines may hold more than its words, such as the fences of code.
  const isInPlace = nearest.first >= first && nearest.last <= last;
  return isInPlace ? { ...nearest, first, last } : nearest;
}

// Whether the last `count` characters of a line, less its spaces, begin in the middle of a word.
function isWithinWord(line, count) {
  const at = count > 0 && [...line.matchAll(/\S/g)].at(-count)?.index;
  return at > 0 && /^\w\w/.test(line.slice(at - 1));
}

export const changedNotice = ({ quote, sum }) =>
  notice(t("The cited text has changed or gone. It began: “{0}”", sum ? `${quote}…` : quote));

// The blocks of a page that cite those lines; of a list or a table, the items that stand there.
export function citing(body, source, [first, last], lines) {
  const letters = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const written = lines.slice(first - 1, last).join("\n");
  const words = letters(written.replace(/\]\([^()\s]*\)/g, ""));
  const chips = [...body.querySelectorAll("a.cite[href]")]
    .filter((chip) => routeOf(chip.hash).path === source)
    .map((chip) => [chip, ...spanOf(routeOf(chip.hash).values)]);
  const upTo = (end) => chips.filter(([, from, to]) => to >= first && from <= end);
  const isNamed = (item) => letters(item.textContent) && words.includes(letters(item.textContent));
  const blocks = upTo(last).flatMap(([chip, from, to]) => {
    const [block, isPart] = [blockOf(chip), from < first || to > last];
    const items = isPart ? [...block.querySelectorAll("li, tbody tr")].filter(isNamed) : [];
    return items.length ? items : [block];
  });
  if (blocks.length) return [...new Set(blocks)];

  // A caption or a heading has no citation, and is found by the block below it.
  const next = lines.findIndex((line, index) => index >= last && line.trim()) + 1;
  const above = upTo(next).map(([chip]) => blockOf(chip).previousElementSibling);
  return above.filter((block) => block && (block.matches("p:not(:has(.cite))") || isNamed(block)));
}

function blockOf(chip) {
  const own = chip.closest("p, li, td") ?? chip;
  return own.matches(".cited") ? (own.previousElementSibling ?? own) : own;
}
