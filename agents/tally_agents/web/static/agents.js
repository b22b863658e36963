// Descriptions of the agents, and the drop-down lists in which the person chooses them.

import { h, when } from "./dom.js";
import { isLong, rememberNames, shortened } from "./names.js";
import { choice, note } from "./widgets.js";

const OPTIMAL = "Plays perfectly, from an exact solution of the game.";
const NOT_BUILT_IN = "Not built in. This is a training run, a model or someone's own code.";
const WHICH_RULES = "Watch uses the rules of the first run at the table. The games that you play use the standard rules.";

// The server's menu of agents, by game. It has the `descriptions` of the built-in agents, and in `trained_on` the
// variant of each run that was not trained on the standard game.
let currentMenu = {};

export function rememberMenu(menu) {
  currentMenu = menu;
  rememberNames(Object.values(menu).flatMap((game) => game.names));
}

/** Describe an agent. A search's budget ("lookahead@256") and a repeated agent's number ("greedy (2)") are ignored. */
export function about(game, name) {
  const { descriptions, trained_on: variants } = currentMenu[game];
  if (Object.hasOwn(variants, name)) {
    return `A run that was trained on ${variants[name]}. ${WHICH_RULES}`;
  }
  const plainName = name.replace(/(@.*)?( \(\d+\))?$/, "");
  if (plainName === "optimal") return OPTIMAL;
  return Object.hasOwn(descriptions, plainName) ? descriptions[plainName] : NOT_BUILT_IN;
}

/** The entries of a `dl` that explains these agents, each once. */
export const definitions = (game, names) =>
  [...new Set(names)].map((name) => [h("dt", {}, name), h("dd", {}, about(game, name))]);

export const agentChoice = (label, game, names, value, onchange) =>
  h("div.agent", { "data-key": label }, choice(label, names, value, onchange, shortened), note(about(game, value)));

/** Drop-down lists for the number of agents and for each seat's agent. `changed` is called with the new names. */
export function seatChoices({ names, seats, counts, countLabel, seatLabel, changed }) {
  const resize = (count) => changed(Array.from({ length: count }, (_, seat) => seats[seat] ?? seats.at(-1)));
  const lists = seats.map((name, seat) =>
    choice(seatLabel(seat), names, name, (chosen) => changed(seats.with(seat, chosen)), shortened),
  );
  const countList = counts.length > 1 && choice(countLabel, counts, seats.length, resize);
  return h(`div.choices${when(names.some(isLong), "wide")}`, {}, countList, lists);
}
