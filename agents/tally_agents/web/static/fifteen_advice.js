// An agent's advice in Tally Fifteen: hints during the game, and a review after it.

import { h } from "./dom.js";
import { pastBoard } from "./fifteen_board.js";
import { hintPanel } from "./hints.js";
import { counted, note, smallCards } from "./widgets.js";

const usesPick = (move) => move.put_back.length === 0;

/** The move to ring on the board: the best that uses every picked card, or failing that the agent's choice. */
export const ringedMove = ({ unit, moves }) => (unit !== "choice" && moves.find(usesPick)) || moves[0];

export function hintSentence(agent, hint) {
  const move = ringedMove(hint);
  const advice = `${agent} would clear the ringed cards for +${move.points}${move.bonus ? " with the bonus" : ""}.`;
  if (!usesPick(move)) return `${advice} First put back the picked cards that have no ring.`;
  return move === hint.moves[0] ? advice : `To go on with your pick, ${advice} Its first choice is another set.`;
}

export const fifteenHints = (agent, hint) =>
  hintPanel(agent, hint, {
    describe: (move) => smallCards(move.cards),
    ringed: ringedMove(hint),
    isFaded: (move) => !usesPick(move),
    remark: hint.moves.every(usesPick) ? "" : "Faded moves leave out a card that you have picked.",
  });

/** A move on the board as it stood: the person's cards are picked, and the agent's are ringed. */
function mistake({ number, cards, played, preferred, cost }) {
  const set = ({ cards, points }) => h("p", {}, smallCards(cards), h("small", {}, ` +${points}`));
  return h(
    "div.mistake",
    { "data-key": number },
    pastBoard(cards, played.slots, preferred.slots),
    h(
      "div",
      {},
      h("h3", {}, `Move ${number} cost `, h("b", {}, counted(cost, "point"))),
      note("You cleared the gold cards:"),
      set(played),
      note("The agent prefers the ringed cards:"),
      set(preferred),
    ),
  );
}

export function reviewPanel(agent, { moves, rollouts }) {
  const method = rollouts ? ` It is a rough estimate, from ${rollouts} shuffles of the cards that you could not see.` : "";
  const meaning = `A move's cost is the final score that the agent expects after its own move, less that after yours.${method}`;
  return h(
    "div.review.panel",
    {},
    h("h2", {}, `Your costliest moves, in ${agent}'s view`),
    moves.length ? [moves.map(mistake), note(meaning)] : h("p", {}, "The agent finds no move that lost you a point."),
  );
}
