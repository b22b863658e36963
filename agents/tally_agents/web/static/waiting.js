// The label that shows while the page waits for the server. If the server is compiling, the label says so.

import { h, paint } from "./dom.js";

const POLL_INTERVAL = 1000; // milliseconds
const COMPILING = "The server is compiling the games for this machine. That takes a few minutes, on the first start only.";

const waits = []; // the label of each request that has no answer yet
let server = null; // whether it is `compiling`, and its number of `kernels` so far
let pollTimer = null;

/** Show a label for as long as a task runs. The style sheet hides it for a moment first, so that it does not flicker. */
export async function whileBusy(label, task) {
  waits.push(label);
  pollTimer ??= setTimeout(poll, POLL_INTERVAL);
  draw();
  try {
    return await task();
  } finally {
    waits.splice(waits.indexOf(label), 1);
    if (!waits.length) {
      clearTimeout(pollTimer);
      server = pollTimer = null;
    }
    draw();
  }
}

/** Ask whether the server is compiling. A failure is ignored, as the request that the page waits for reports its own. */
async function poll() {
  const ownTimer = pollTimer;
  const reply = fetch("api/compiling", { method: "POST", body: "{}" });
  const answer = await reply.then((response) => response.json()).catch(() => null);
  if (pollTimer !== ownTimer) return; // the wait has ended
  server = answer;
  pollTimer = setTimeout(poll, POLL_INTERVAL);
  draw();
}

function draw() {
  // A screen reader would otherwise read out every change of the count.
  const count = server?.compiling && h("span", { "aria-hidden": "true" }, ` Kernels compiled so far: ${server.kernels}.`);
  document.body.setAttribute("aria-busy", waits.length > 0);
  paint(document.querySelector("#busy"), waits[0], server?.compiling && h("small", {}, COMPILING, count));
}
