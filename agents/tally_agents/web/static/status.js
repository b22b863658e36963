// Messages outside a screen: errors, notices, questions, and text for screen readers.

import { h, paint } from "./dom.js";
import { button } from "./widgets.js";

const banner = document.querySelector("#banner");
let shownTopic = null; // what the banner's message is about, such as "hint"

// The screen gives up the height that the banner takes.
const makeRoom = () => document.documentElement.style.setProperty("--banner", `${banner.offsetHeight}px`);
new ResizeObserver(makeRoom).observe(banner);

export const dismiss = () => paint(banner);

/** Dismiss the message if it is about this topic. Call this when the person changes what "Try again" would repeat. */
export function withdraw(topic) {
  if (topic === shownTopic) dismiss();
}

/** Show a message until it is dismissed. With `retry`, the message also has a "Try again" button. */
export function notify(message, { retry, topic } = {}) {
  const again = () => {
    dismiss();
    retry();
  };
  const sentence = message.replace(/([^.?])$/, "$1.");
  shownTopic = topic;
  paint(banner, h("p", {}, sentence), retry && button("Try again", again), button("Dismiss", dismiss));
}

/** Ask whether to give up a game. */
export function confirmed() {
  const dialog = document.querySelector("#confirm");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/**
 * Run a task, and show its error if it has one. A request that the page gave up on is no error.
 * A task with a `topic` first withdraws any earlier error on that topic.
 */
export async function attempt(task, { topic, retry = () => attempt(task, { topic }) } = {}) {
  if (topic) withdraw(topic);
  try {
    await task();
  } catch (error) {
    if (error.name !== "AbortError") notify(error.message, { retry, topic });
  }
}

export const announce = (text) => paint(document.querySelector("#announcer"), text);
