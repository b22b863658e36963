// What each agent is, and lists to choose them from.

import { h } from "./dom.js";
import { choice, note } from "./widgets.js";

const ABOUT = {
  fifteen: {
    distilled: "A neural network that learnt from perfect play, and comes very close to it.",
    td: "A neural network that learnt what each position is worth, from its scores alone.",
    ppo: "A neural network that learnt by playing, from its scores alone.",
    lookahead: "Tries each move on many shuffles of the unseen cards, and takes the best on average.",
    "tens-first": "Clears a set with a card worth 10 if it can, and otherwise the smallest set.",
    careful: "Clears the biggest set that leaves enough low cards to go with the cards worth 10.",
    greedy: "Always clears the biggest set, and so often gets stuck early.",
    random: "Clears any set worth 15, at random.",
    optimal: "Plays perfectly, from an exact solution of the game.",
  },
  tens: {
    "champion-search": "The strongest: tries champion's best moves on a thousand guesses at the hidden cards.",
    champion: "A neural network that learnt its chance of winning by playing against itself.",
    "master-search": "Tries master's best moves on guesses at the hidden cards. It is slow, and no stronger than master.",
    master: "A neural network that plays to win the whole game, minding everyone's totals.",
    ppo: "A neural network that learnt against itself to outscore the others in each round.",
    search: "Tries expert's best moves on guesses at the hidden cards.",
    expert: "Weighs points against the chance of going out, and watches how many cards the others hold.",
    hoarder: "Lays nothing until it can lay all ten cards at once.",
    greedy: "Goes out if it can, and otherwise lays whatever gains most now.",
    random: "Makes any legal move, at random.",
  },
};
const USERS_OWN = "Not built in: a training run, a model or code that was named on the command line.";

let offered = {}; // by game, with `trained_on`: the variant of each run that was not trained on the standard game

export function noteVariants(offer) {
  offered = offer;
}

/** A search's budget, as in "lookahead@256", does not change what it is. Nor does a repeat's number: "greedy (2)". */
export function about(game, name) {
  const variants = offered[game].trained_on;
  if (Object.hasOwn(variants, name)) {
    return `A run trained on ${variants[name]}. Watch uses the first run's rules. Your own games use the standard ones.`;
  }
  const plain = name.replace(/(@.*)?( \(\d+\))?$/, "");
  return Object.hasOwn(ABOUT[game], plain) ? ABOUT[game][plain] : USERS_OWN;
}

/** The entries of a `dl` that explains these agents, each once. */
export const definitions = (game, names) =>
  [...new Set(names)].map((name) => [h("dt", {}, name), h("dd", {}, about(game, name))]);

export const agentChoice = (label, game, names, value, onchange) =>
  h("div.agent", { "data-key": label }, choice(label, names, value, onchange), note(about(game, value)));

/** Lists to choose how many agents sit down, and which. `changed` gets the new list of their names. */
export function seatChoices({ names, seats, counts, countLabel, seatLabel, changed }) {
  const resize = (count) => changed(Array.from({ length: count }, (_, seat) => seats[seat] ?? seats.at(-1)));
  const lists = seats.map((name, seat) =>
    choice(seatLabel(seat), names, name, (chosen) => changed(seats.with(seat, chosen))),
  );
  return h("div.choices", {}, counts.length > 1 && choice(countLabel, counts, seats.length, resize), lists);
}
