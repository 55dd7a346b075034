// Requests to the server. Addresses are relative, so that it can sit under a proxy's prefix.

import { literally } from "./dom.js";
import { KINDS, MESSAGES } from "./errors-zh.js";
import { CHINESE } from "./labels-zh.js";
import { language, t } from "./labels.js";
import { forTab } from "./storage.js";

export class ApiError extends Error {
  // A status of 0 means that no reply came. `detail` is the server's English, if `message` is not.
  constructor(message, status, detail = "") {
    super(message);
    Object.assign(this, { status, detail });
  }
}

// The server writes English. Only a label with a full stop can stand for its first sentence.
export function translated(english) {
  if (language !== "zh") return english;
  const sentences = Object.entries(CHINESE).filter(([label]) => label.endsWith("."));
  for (const [opening, chinese] of [...Object.entries(MESSAGES), ...sentences]) {
    const found = english.match(`^${opening.split(/\{\d\}/).map(literally).join("(.+?)")}(?!\\w)`);
    if (found) return chinese.replace(/\{(\d)\}/g, (_, n) => found[Number(n) + 1]);
  }
  return null;
}

function refusal(english, status) {
  const message = translated(english) ?? KINDS[status] ?? KINDS.other;
  return new ApiError(message, status, message === english ? "" : english);
}

let token = forTab.get("token");

export const hasToken = () => Boolean(token);

export function setToken(value) {
  token = value;
  forTab.set("token", value);
}

export async function request(path, { headers, ...options } = {}) {
  if (token) headers = { ...headers, Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(unreachable);
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw refusal(body.error ?? `${response.status} ${response.statusText}`, response.status);
}

function unreachable() {
  throw new ApiError(t("The server does not answer. Is wiki serve still running?"), 0);
}

export function queryOf(values) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return query && `?${query}`;
}

let read = async (path, values) => (await request(path + queryOf(values))).json();

export const get = (path, values = {}) => read(path, values);

// A static site has files in place of a server.
export const useData = (reader) => (read = reader);

const posting = (body) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});

export async function post(path, body) {
  return (await request(path, posting(body))).json();
}

// A `data:` address and not a `blob:` one, which would give an SVG image the viewer's origin.
export async function imageAddress(path) {
  const blob = await (await request(`view/image${queryOf({ path })}`)).blob();
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });
}

export async function ask(question, onStep, signal) {
  const response = await request("ask/stream", { ...posting(question), signal });
  for await (const [event, data] of events(response)) {
    if (event === "step") onStep(data);
    if (event === "answer") return data;
    if (event === "error") throw refusal(data.error, data.status);
  }
  return unreachable();
}

// Server-sent events. `EventSource` can send neither a body nor a token.
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, event, data] = ["", "", ""];
  for (;;) {
    const { done, value } = await reader.read().catch(unreachable);
    if (done) return;
    const lines = (rest + value).split(/\r?\n/);
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event:")) event = line.slice(6).trim();
      if (line.startsWith("data:")) data += line.slice(5);
      if (line === "" && data) {
        yield [event, JSON.parse(data)];
        [event, data] = ["", ""];
      }
    }
  }
}
