// Talking to the server.

import { whileBusy } from "./status.js";

const TRIES = 3; // of a request whose connection fails
const BETWEEN_TRIES = 250; // milliseconds
// These are also sent again when their reply is only overdue. The others would start an agent's long work anew.
const CHEAP_TO_REPEAT = ["offer", "view", "move", "advance", "preview", "hint"];
// A new one of these replaces the last. Slow ones could otherwise fill the six connections that all tabs share.
const QUESTIONS = ["preview", "hint", "compare", "review"];
const FIRST_PATIENCE = 10_000; // milliseconds, which double each time
const NO_ANSWER = "The server did not answer. Is tally play still running?";

let screen = new AbortController();
const latestQuestion = {};

/** Give up on every request so far, so that a slow one cannot hold up the next screen or draw over it. */
export function abandonRequests() {
  screen.abort();
  screen = new AbortController();
}

/** Send a request, and again if its reply is lost. That is safe, as a move names the step that it is for. */
export function ask(name, body = {}, label = "Waiting for the server…") {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return whileBusy(label, async () => {
    const { status, content } = await untilAnswered(name, text, unwanted(name));
    const answer = parsed(content);
    if (answer.error) throw Object.assign(new Error(answer.error), { status });
    return answer;
  });
}

/** Send a request whose answer does not matter. */
export const tell = (name, body) => navigator.sendBeacon(`api/${name}`, JSON.stringify(body));

/** A question may fail because the game has moved on, and then nobody needs to be told. */
export const unlessOutdated = (isOutdated) => (error) => {
  if (!isOutdated()) throw error;
};

/** The signal that a new request is no longer wanted. */
function unwanted(name) {
  if (!QUESTIONS.includes(name)) return screen.signal;
  latestQuestion[name]?.abort();
  latestQuestion[name] = new AbortController();
  return AbortSignal.any([screen.signal, latestQuestion[name].signal]);
}

async function untilAnswered(name, body, abandoned) {
  let failures = 0;
  let patience = FIRST_PATIENCE;
  for (;;) {
    const overdue = new AbortController();
    const timer = CHEAP_TO_REPEAT.includes(name) && setTimeout(() => overdue.abort(), patience);
    try {
      const signal = AbortSignal.any([abandoned, overdue.signal]);
      const response = await fetch(`api/${name}`, { method: "POST", body, signal });
      return { status: response.status, content: await response.text() };
    } catch {
      abandoned.throwIfAborted();
      if (overdue.signal.aborted) patience *= 2;
      else if (++failures === TRIES) throw new Error(NO_ANSWER);
      else await new Promise((resolve) => setTimeout(resolve, BETWEEN_TRIES));
    } finally {
      clearTimeout(timer);
    }
  }
}

function parsed(content) {
  try {
    return JSON.parse(content);
  } catch {
    return { error: "The server failed. Its terminal says why." };
  }
}
