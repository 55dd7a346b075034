// The tab's conversations, saved at each change. A walk goes on while the reader is elsewhere.

import { ask } from "../api.js";
import { t } from "../labels.js";
import { forTab } from "../storage.js";

const opened = new Map();

// Their ids, the last one shown first.
const recent = () => forTab.get("conversations") ?? [];

export const newId = () => Math.random().toString(36).slice(2, 10);
export const conversation = (id) => opened.get(id) ?? opened.set(id, new Conversation(id)).get(id);
export const conversations = () => recent().map(conversation);

class Conversation extends EventTarget {
  // Each has `question`, `options` and `steps`, and in the end `answer` or `error`; or neither, if
  // a reload broke it off. An answer may get a half-filled `form` and a `vote`, and be `filed`.
  turns = [];
  draft = "";
  options = null;
  // The turn that is being answered.
  running = null;
  #walk = null;

  constructor(id) {
    super();
    Object.assign(this, forTab.get(`conversation.${id}`), { id });
  }

  save() {
    const { id, turns, draft, options } = this;
    forTab.set(`conversation.${id}`, { turns, draft, options });
  }

  bringToFront() {
    const others = conversations().filter((c) => c !== this && (c.turns.length || c.draft));
    forTab.set("conversations", [this.id, ...others.map(({ id }) => id)]);
    this.save();
  }

  stop() {
    this.#walk?.abort();
  }

  // At the end, or in place of the turn with that number.
  async pose(question, options, number = this.turns.length) {
    if (this.running) return;
    const tell = (type, detail) => this.dispatchEvent(new CustomEvent(type, { detail }));
    const turn = { question, options: { ...options }, steps: [], form: this.turns[number]?.form };
    const body = {
      question,
      explorers: options.explorers,
      verify: options.verify,
      local: options.local,
      history: this.turns.slice(0, number).findLast(({ answer }) => answer)?.answer.history ?? [],
      types: options.type ? [options.type] : [],
      tags: options.tag ? [options.tag] : [],
      folders: options.folder ? [options.folder] : [],
    };
    this.running = this.turns[number] = turn;
    const { signal } = (this.#walk = new AbortController());
    this.save();
    tell("posed", number);
    const onStep = (step) => {
      turn.steps.push(step);
      tell("step", [number, step]);
    };
    let isKnown = true;
    try {
      turn.answer = await ask(body, onStep, signal);
    } catch ({ message, detail, status }) {
      turn.error = signal.aborted ? { message: t("Stopped.") } : { message, detail };
      isKnown = signal.aborted || status > 0;
    }
    this.running = null;
    // A reload also ends the request, and must not be remembered as the server's silence.
    if (isKnown) this.save();
    tell("ended", number);
  }
}
