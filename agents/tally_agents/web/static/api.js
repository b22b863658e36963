// Talking to the server, and remembering which game belongs to this tab.

export async function ask(name, body = {}) {
  let response;
  try {
    response = await fetch(`api/${name}`, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) });
  } catch {
    throw new Error("The server did not answer. Is tally play still running?");
  }
  const answer = await response.json().catch(() => ({ error: "the server failed: its terminal says why" }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

let queue = Promise.resolve();
let waiting = 0;

/** Run a task after those before it, so that quick taps keep their order, and show its error if it has one. */
export function inTurn(task) {
  const banner = document.querySelector("#error");
  document.body.ariaBusy = String(++waiting > 0);
  queue = queue
    .then(() => ((banner.textContent = ""), task()))
    .catch(({ message }) => (banner.textContent = message[0].toUpperCase() + message.slice(1)))
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
}

const claimed = new Set();

/** Duplicating a tab copies its sessionStorage, so a game is this tab's only while it holds the game's lock. */
function claim(id) {
  if (claimed.has(id) || !navigator.locks) return true;
  return new Promise((resolve) => {
    const hold = () => new Promise(() => resolve(claimed.add(id)));
    // An id can start with a dash, and a lock's name cannot.
    navigator.locks.request(`game ${id}`, { signal: AbortSignal.timeout(1000) }, hold).catch(() => resolve(false));
  });
}

export async function newGame(game, agents = []) {
  const view = await ask("new", { game, agents, replaces: sessionStorage.getItem(game) });
  sessionStorage.setItem(game, view.id);
  await claim(view.id);
  return view;
}

/** This tab's game from before a reload, if the server still has it. */
export async function savedGame(game) {
  const id = sessionStorage.getItem(game);
  try {
    if (id && (await claim(id))) return await ask("view", { id });
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  sessionStorage.removeItem(game);
  return null;
}
