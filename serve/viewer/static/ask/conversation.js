// The tab's questions and answers. A walk goes on while the reader looks at other views.

import { ask } from "../api.js";
import { t } from "../labels.js";
import { forTab } from "../storage.js";

// Each has `question`, `options` and `steps`, and in the end `answer` or `error`. An answer may
// then get a `vote`, and be `filed`.
export let turns = forTab.get("turns") ?? [];
export const changes = new EventTarget();
let running = null;

export const isRunning = () => running !== null;
export const stop = () => running?.abort();

export function keepTurns() {
  const ended = turns.filter(({ answer, error }) => answer || error);
  forTab.set("turns", ended);
}

export function startAfresh() {
  stop();
  [running, turns] = [null, []];
  keepTurns();
}

export async function pose(question, options) {
  const tell = (type, detail) => changes.dispatchEvent(new CustomEvent(type, { detail }));
  const [turn, own] = [{ question, options, steps: [] }, new AbortController()];
  const body = {
    question,
    explorers: options.explorers,
    verify: options.verify,
    local: options.local,
    history: turns.findLast(({ answer }) => answer)?.answer.history ?? [],
    types: options.type ? [options.type] : [],
    tags: options.tag ? [options.tag] : [],
    folders: options.folder ? [options.folder] : [],
  };
  running = own;
  turns.push(turn);
  tell("posed", turn);
  const onStep = (step) => {
    turn.steps.push(step);
    if (running === own) tell("step", step);
  };
  try {
    turn.answer = await ask(body, onStep, own.signal);
  } catch (error) {
    turn.error = own.signal.aborted ? t("Stopped.") : error.message;
  }
  if (running !== own) return;
  running = null;
  keepTurns();
  tell("ended", turn);
}
