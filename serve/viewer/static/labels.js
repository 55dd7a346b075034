// The viewer's own words, in the first of its two languages that the browser prefers.

import { CHINESE, CHINESE_COUNTS, CHINESE_TYPES } from "./labels-zh.js";

const locale = navigator.languages.find((tag) => /^(en|zh)\b/i.test(tag)) ?? "en";
export const language = /^zh/i.test(locale) ? "zh" : "en";

export const written = (value) =>
  typeof value === "number" ? value.toLocaleString(language) : value;

export function t(english, ...values) {
  const text = (language === "zh" && CHINESE[english]) || english;
  return text.replace(/\{(\d)\}/g, (_, position) => written(values[position]));
}

export const typeName = (type) => (language === "zh" && CHINESE_TYPES.get(type)) || type;

export function counted(number, noun) {
  const word = language === "zh" ? CHINESE_COUNTS[noun] : number === 1 ? noun : `${noun}s`;
  return `${written(number)} ${word}`;
}

export function dateOf(time) {
  const day = new Date(`${time.slice(0, 10)}T12:00`);
  return isNaN(day) ? time : day.toLocaleDateString(language, { dateStyle: "medium" });
}
