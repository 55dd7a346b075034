// Making elements. Strings always become text; markup enters through `sanitised` alone.

export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  if (attributes?.constructor !== Object) children.unshift(attributes);
  else {
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, children);
}

// Takes nested lists, and leaves out false and null, so that a child can be conditional.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (value) => value !== false && value !== null && value !== undefined;

const rules = { createHTML: (html) => html };
const policy = window.trustedTypes?.createPolicy("sanitised", rules) ?? rules;

// Only for HTML that the server has sanitised.
export function sanitised(selector, html) {
  const element = h(selector);
  element.innerHTML = policy.createHTML(html);
  // What may scroll sideways must be within reach of the keyboard.
  for (const wide of element.querySelectorAll("pre, table, .diagram figure, math[display]")) {
    wide.tabIndex = 0;
  }
  for (const link of element.querySelectorAll("a.web")) link.target = "_blank";
  return element;
}

// An element for the wiki's own words, whose language picks the font and the line height.
export function worded(selector, text, attributes = {}) {
  return h(selector, { lang: languageOf(text), ...attributes }, text);
}

// For a regular expression.
export const literally = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

export function languageOf(text) {
  const count = (pattern) => text.slice(0, 4000).match(pattern)?.length ?? 0;
  const han = count(/\p{Script=Han}/gu);
  if (count(/[\u3040-\u30ff]/g) * 5 > han) return "ja";
  if (count(/\p{Script=Hangul}/gu) > han) return "ko";
  return han > count(/[a-z]+/gi) / 2 ? "zh" : "en";
}
