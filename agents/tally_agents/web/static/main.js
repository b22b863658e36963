// The front page, and the choice of screen by the address's hash.

import { ask, inTurn } from "./api.js";
import { card, h } from "./dom.js";
import { playFifteen } from "./fifteen.js";
import { playTens } from "./tens.js";
import { watch } from "./watch.js";

function front(root) {
  const tile = (href, title, cards, text) =>
    h("a.tile", { href }, h("div.fan", { "aria-hidden": "true" }, cards.map((id) => card(id))), h("h2", {}, title), h("p", {}, text));
  root.append(
    h("h1", {}, "Two card games, and agents to play them with"),
    h(
      "div.tiles",
      {},
      tile("#fifteen", "Tally Fifteen", [39, 29, 12], "A solitaire. Clear sets worth 15, and ask an agent what it would do."),
      tile("#tens", "Tens", [17, 19, 20], "Lay multiples of ten and go out first, against up to seven agents."),
      tile("#watch", "Watch", [10, 37, 51], "See an agent or a checkpoint play, step by step, or open a replay."),
    ),
  );
}

const SCREENS = { "#fifteen": playFifteen, "#tens": playTens, "#watch": watch };
let agents;
let onKey;

// A screen draws into its own element, and returns its handler for keys.
async function route() {
  agents ??= await ask("agents");
  const root = h("div.screen");
  document.querySelector("main").replaceChildren(root);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === location.hash ? "page" : null;
  onKey = null;
  onKey = await (SCREENS[location.hash] ?? front)(root, agents);
}

addEventListener("hashchange", () => inTurn(route));
addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || event.altKey || onKey?.(event));
inTurn(route);
