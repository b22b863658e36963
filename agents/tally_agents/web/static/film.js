// The game being watched. The server turns a replay into a film: a list of views, one for each step.
// The tab keeps the replay's own text, so a reload loses nothing, and a file that changes on disk changes nothing.

import { ask } from "./api.js";
import { notify } from "./status.js";
import { thisTab } from "./storage.js";

let showing = null; // the replay's `text`, the name of its `file` if it has one, and the `film` of one of its games

const filmOf = (text, index) => ask(`replay?game=${index}`, text, "Opening the replay…");

function remember(film, text, file) {
  showing = { film, text, file, playing: !file };
  thisTab.set("frame", 0);
  if (!thisTab.set("replay", { text, file, index: film.index })) thisTab.set("replay", { file });
}

export async function recordNew(game, agents) {
  const film = await ask("watch", { game, agents }, "The agents are playing…");
  remember(film, film.replay, null);
}

export async function openReplay(text, file, index) {
  remember(await filmOf(text, index), text, file);
}

export const hasFilm = () => Boolean(showing ?? thisTab.get("replay")?.text);

/** What is being watched, also after a reload; or null. */
export async function currentFilm() {
  const saved = thisTab.get("replay");
  if (showing || !saved) return showing;
  if (saved.text) showing = { ...saved, film: await filmOf(saved.text, saved.index) };
  else notify(`The replay ${saved.file} is too large for the browser to keep over a reload. Open it again.`);
  return showing;
}
