// An answer's text as elements. It is not Markdown: what a source has stays text.

import { h } from "../dom.js";

// What may be wider than the window can be scrolled by keys.
const SCROLLS = { tabindex: 0 };
const CONTEXT = "§ ";
const FENCED = /^(`{3,})[^`\n]*\n([^]*?)\n\1(?=\n|(?![^]))/m;
// Marks end a paragraph and stand apart from its words, unlike the index in `a[1]`.
const MARKS = /(?<=^|\s)(?:\[\d+\])+$/;
const ITEM = /^( *)(?:[-*+]|(\d+)[.)]) +(.*)/;
const TASK = /^\[([ xX])\] (.*)/;
const ROW = /^\| .* \|$/;
const RULE = /^\|( --- \|)+$/;
// A whole sentence, item or cell, unlike the stars of `**kwargs` or `2 ** 3`.
const ANSWERING =
  /(?<=^|[.!?:"'”’)\]] |[。！？”])\*\*(\S(?:.*\S)?)\*\*(?=$| |\p{Script=Han}|(?<=[。！？]\*\*))/u;

// Without `mark`, it is a quote alone, in which nothing is a citation, and only `show` marks words.
export function blocks(text, mark, show = (words) => words) {
  let isQuote = false;

  function words(line) {
    const [before, answering, ...after] = mark && isQuote ? line.split(ANSWERING) : [line];
    return [show(before), answering && h("mark", answering), after];
  }

  function paragraph(piece) {
    const ending = (mark && piece.match(MARKS)?.[0]) || "";
    const marks = (ending.match(/\d+/g) ?? []).map((number) => mark(Number(number)));
    const runs = runsOf(
      piece
        .slice(0, piece.length - ending.length)
        .split("\n")
        .filter(Boolean),
    );
    isQuote ||= runs[0]?.kind === "context";
    const made = runs.map(({ kind, lines }) => {
      if (kind === "context") return h("p.context", lines[0].slice(CONTEXT.length));
      if (kind === "table") return table(lines, words);
      if (kind === "list") return list(lines, words);
      return h(
        "p",
        lines.map((line, n) => [n > 0 && "\n", words(line)]),
      );
    });
    const end = made.at(-1);
    const last = end?.localName === "p" ? end : [...(end?.querySelectorAll("li") ?? [])].at(-1);
    last?.append(...marks);
    if (marks.length) isQuote = false;
    return [made, !last && marks.length > 0 && h("p.cited", marks)];
  }

  function parts(rest) {
    const fence = rest.match(FENCED);
    const pieces = rest.slice(0, fence?.index).split(/\n{2,}/);
    return [
      pieces.map((piece) => paragraph(piece.trimEnd())),
      fence && [
        h("pre", SCROLLS, h("code", fence[2])),
        parts(rest.slice(fence.index + fence[0].length)),
      ],
    ];
  }

  return parts(text);
}

function runsOf(lines) {
  const runs = [];
  for (const [n, line] of lines.entries()) {
    let kind = ITEM.test(line) ? "list" : ROW.test(line) ? "table" : "text";
    if (!n && line.startsWith(CONTEXT)) kind = "context";
    if (runs.at(-1)?.kind === kind) runs.at(-1).lines.push(line);
    else runs.push({ kind, lines: [line] });
  }
  return runs;
}

function list(lines, words) {
  const open = [];
  const tops = [];
  for (const [, { length: depth }, number, text] of lines.map((line) => line.match(ITEM))) {
    const tag = number ? "ol" : "ul";
    const endsAt = (outer) =>
      outer.depth > depth || (outer.depth === depth && outer.element.localName !== tag);
    while (open.length && endsAt(open.at(-1))) open.pop();
    if (open.at(-1)?.depth !== depth) {
      const element = h(tag, { start: number });
      if (open.length) open.at(-1).element.lastChild.append(element);
      else tops.push(element);
      open.push({ depth, element });
    }
    const [, sign, rest = text] = text.match(TASK) ?? [];
    const box = sign && [sign === " " ? h("span.task", "☐") : h("span.done", "☑"), " "];
    open.at(-1).element.append(h("li", box, words(rest)));
  }
  return h("div", tops);
}

function table(lines, words) {
  const row = (line, n) => {
    const cells = line.slice(2, -2).split(" | ");
    const tag = RULE.test(lines[n + 1]) ? "th" : "td";
    const made = cells.map((cell) => h(tag, words(cell.replaceAll("\\|", "|"))));
    return !RULE.test(line) && h("tr", made);
  };
  return h("table", SCROLLS, lines.map(row));
}
