// An agent's advice in Tally Fifteen: hints during the game, and a review after it.

import { h } from "./dom.js";
import { hintPanel } from "./hints.js";
import { note, row, smallCards } from "./widgets.js";

const usesPick = (move) => move.put_back.length === 0;

/** The best move that uses every picked card, if the agent can rank one. Else its own move. */
export const ringedMove = ({ unit, moves }) => (unit !== "choice" && moves.find(usesPick)) || moves[0];

export function hintSentence(agent, hint) {
  const move = ringedMove(hint);
  const advice = `${agent} would clear the ringed cards: +${move.points}${move.bonus ? " with the bonus" : ""}.`;
  if (!usesPick(move)) return `${advice} First put back the picked cards that have no ring.`;
  return move === hint.moves[0] ? advice : `To go on with your pick, ${advice} It prefers another set.`;
}

export const fifteenHints = (agent, hint) =>
  hintPanel(agent, hint, {
    describe: (move) => smallCards(move.cards),
    ringed: ringedMove(hint),
    isFaded: (move) => !usesPick(move),
    remark: hint.moves.every(usesPick) ? "" : "Faded moves leave out a card that you have picked.",
  });

export function reviewPanel(agent, { moves, playouts }) {
  const set = ({ cards, points }) => [smallCards(cards), h("small", {}, ` +${points}`)];
  const line = (move) => row([move.number, set(move.played), set(move.preferred), move.cost]);
  const method = playouts ? ` It is a rough figure, from ${playouts} shuffles of the cards that you could not see.` : "";
  const table = [
    h("table", {}, row(["Move", "You cleared", "It prefers", "Cost"], "th"), moves.map(line)),
    note(`Cost: how many more points it expects by the end of the game after its move than after yours.${method}`),
  ];
  return h(
    "div.review.panel",
    {},
    h("h2", {}, `Your costliest moves, in ${agent}'s view`),
    moves.length ? table : h("p", {}, "None: it finds no move that lost you a point."),
  );
}
