// Sends requests to the server, and sends them again when a connection fails or a reply is lost.

import { whileBusy } from "./waiting.js";

const MAX_TRIES = 3; // for a request whose connection fails
const RETRY_DELAY = 250; // milliseconds
// These requests are also sent again when a reply is merely late. Repeating the others would restart an agent's work.
const CHEAP_TO_REPEAT = ["menu", "view", "move", "advance", "preview", "hint"];
// A new request of one of these kinds cancels the last of its kind. Slow ones could otherwise fill the six
// connections to the server that a browser shares among all its tabs.
const QUESTIONS = ["preview", "hint", "compare", "review"];
const FIRST_TIMEOUT = 10_000; // milliseconds. The timeout doubles each time that it runs out.
const NO_ANSWER = "The server did not answer. Is tally play still running?";
// The words that introduce the server's reason for an error. A reason can begin with a name, so it is never capitalised.
const FAILURES = {
  new: "Could not deal",
  move: "Your move was not played",
  advance: "The opponent could not move",
  hint: "Could not get a hint",
  compare: "Could not get the agent's score",
  review: "Could not review the game",
  watch: "The agents could not play",
};

let screenRequests = new AbortController();
const latestQuestion = {};

/** Give up on every request so far, so that a slow one cannot hold up the next screen or draw over it. */
export function abandonRequests() {
  screenRequests.abort();
  screenRequests = new AbortController();
}

/** Send a request, and again if its reply is lost. That is safe, as a move names the step that it is for. */
export function ask(name, body = {}, label = "Waiting for the server…") {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return whileBusy(label, async () => {
    const { status, content } = await fetchWithRetries(name, text, abortSignalFor(name));
    const answer = parsed(content);
    if (!answer.error) return answer;
    const message = `${FAILURES[name] ?? "The request failed"}: ${answer.error}`;
    throw Object.assign(new Error(message), { status, reason: answer.error });
  });
}

/** Send a request whose answer does not matter. */
export const tell = (name, body) => navigator.sendBeacon(`api/${name}`, JSON.stringify(body));

/** Make an error handler that ignores a request's failure if the game has moved on since it was sent. */
export const unlessOutdated = (isOutdated) => (error) => {
  if (!isOutdated()) throw error;
};

/** Return the signal that will abort a new request once it is no longer wanted. */
function abortSignalFor(name) {
  if (!QUESTIONS.includes(name)) return screenRequests.signal;
  latestQuestion[name]?.abort();
  latestQuestion[name] = new AbortController();
  return AbortSignal.any([screenRequests.signal, latestQuestion[name].signal]);
}

async function fetchWithRetries(name, body, abandoned) {
  let failures = 0;
  let timeout = FIRST_TIMEOUT;
  for (;;) {
    const overdue = new AbortController();
    const timer = CHEAP_TO_REPEAT.includes(name) && setTimeout(() => overdue.abort(), timeout);
    try {
      const signal = AbortSignal.any([abandoned, overdue.signal]);
      const response = await fetch(`api/${name}`, { method: "POST", body, signal });
      return { status: response.status, content: await response.text() };
    } catch {
      abandoned.throwIfAborted();
      if (overdue.signal.aborted) timeout *= 2;
      else if (++failures === MAX_TRIES) throw new Error(NO_ANSWER);
      else await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
    } finally {
      clearTimeout(timer);
    }
  }
}

function parsed(content) {
  try {
    return JSON.parse(content);
  } catch {
    return { error: "the server had an error, which its terminal shows" };
  }
}
