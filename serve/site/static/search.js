// Search by words, in the files that serve/site/making.py writes.

import { passes } from "../../viewer/static/filters.js";
import { load } from "./files.js";

const UNSPACED = /[\p{Script=Han}\u3040-\u30ff]+/gu;
const SHORTEST_STEM = 4;

const plain = (text) => text.normalize("NFKC").toLowerCase();

// Chinese goes by pairs of characters, which needs no dictionary.
function wordsOf(text) {
  const pairs = ([...run]) => run.slice(1).map((second, n) => run[n] + second);
  const spaced = plain(text).replace(UNSPACED, (run) => ` ${pairs(run).join(" ") || run} `);
  return spaced.match(/[\p{L}\p{N}]{1,40}/gu) ?? [];
}

// The word in all its spellings; or else the words that it begins, or that begin it.
async function lookUp(word, shards) {
  const [first, second = 0] = [...word].map((letter) => letter.codePointAt(0));
  const shard = await load(`words/${(first + 31 * second) % shards}`);
  const having = (test) => Object.keys(shard).filter((key) => key.split(" ").some(test));
  const keys = [
    (own) => own === word,
    (own) => own.startsWith(word),
    (own) => own.length >= Math.max(SHORTEST_STEM, word.length / 2) && word.startsWith(own),
  ].reduce((found, test) => (found.length ? found : having(test)), []);
  const weights = new Map();
  for (const entries of keys.map((key) => shard[key]))
    for (let n = 0; n < entries.length; n += 2)
      weights.set(entries[n], Math.max(entries[n + 1], weights.get(entries[n]) ?? 0));
  return { spellings: keys.flatMap((key) => key.split(" ")), weights };
}

export async function search({ q, limit, ...filters }) {
  const { pages, shards } = await load("contents");
  const terms = await Promise.all([...new Set(wordsOf(q))].map((word) => lookUp(word, shards)));
  const scores = new Map();
  for (const { weights } of terms)
    for (const [page, weight] of weights) scores.set(page, (scores.get(page) ?? 0) + weight);
  const best = [...scores.keys()]
    .filter((number) => passes(pages[number], filters))
    .sort((a, b) => scores.get(b) - scores.get(a))
    .slice(0, limit);
  return { hits: await Promise.all(best.map((number) => hitOn(pages[number], number, terms))) };
}

// The block that has the most of the query. A page that was found by its name opens at its top.
async function hitOn({ path, title, summary }, number, terms) {
  let [best, most, context] = [{ text: summary, context: "" }, 0, ""];
  for (const [id, text, isHeading] of await load(`text/${path.slice(0, -".html".length)}`)) {
    const own = new Set([...wordsOf(text), ...(text.match(UNSPACED)?.join("") ?? "")]);
    const held = terms.filter(({ spellings }) => spellings.some((word) => own.has(word)));
    const sum = held.reduce((sum, { weights }) => sum + (weights.get(number) ?? 0), 0);
    const score = isHeading ? sum / 2 : sum;
    if (score > most) [best, most] = [{ text, context, lines: [id] }, score];
    if (isHeading) context = text;
  }
  return { path, title, ...best };
}
