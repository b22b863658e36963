// Draws the person's hand in Tens, the prompt that says what to do with it, and a hint's moves.

import { h, when } from "./dom.js";
import { hintPanel } from "./hints.js";
import { selections } from "./tens_table.js";
import { shortName } from "./tens_words.js";
import { card, number, percent, smallCards } from "./widgets.js";

export const isPersonsTurn = (view) => !view.result && view.mover === view.viewer;

/** The slot of the card last drawn, until the person's next move. With two packs, it may be an equal card's. */
function newSlot(view) {
  const last = view.log.findLast((event) => event.seat === view.viewer && event.round === view.round);
  return view.seats[view.viewer].hand.indexOf(last?.drew);
}

export function personsHand(view, { picked, ringed = [], pick }) {
  const { hand, points, total, selections: laid } = view.seats[view.viewer];
  const drawCard = (id, slot) =>
    card(id, {
      picked: picked.includes(slot),
      look: when(slot === newSlot(view), "drawn") + when(ringed.includes(slot), "ringed"),
      "data-key": slot,
      onclick: () => pick(slot),
    });
  return [
    h(
      "header",
      {},
      h("h2", {}, "You"),
      h("div.cards", {}, selections(laid)),
      h("p.tally", {}, h("span", {}, `laid ${points}`), " ", h("span", {}, `total ${number(total)}`)),
    ),
    h("div.hand", { role: "group", "aria-label": "Your hand" }, hand.map(drawCard)),
  ];
}

/** Say what the picked cards score, and then give the `remark`, or without one show how the cards are split. */
function previewInWords({ worth, score, selections: parts }, remark = "") {
  if (!score) return `Your pick is worth ${worth}, which is not a multiple of ten.`;
  return [`Your pick is worth ${worth} and scores ${score}. `, remark || selections(parts)];
}

/** Find the move in a hint that plays the picked cards. With two packs, it may use equal cards in other slots. */
function pickedMove(view, picked, hint) {
  const cardsIn = (slots) => String(slots.map((slot) => view.seats[view.viewer].hand[slot]).sort());
  return hint.moves.find((move) => cardsIn(move.slots) === cardsIn(picked));
}

function choiceInWords(agent, { kind, slots, points }) {
  if (kind === "keep") return `${agent} would keep this hand.`;
  if (kind === "exchange") return `${agent} would exchange the ringed card.`;
  return slots.length ? `${agent} would lay the ringed cards for +${points}.` : `${agent} would pass.`;
}

const isDecided = ({ moves }) => moves.every((move) => move.result && move.result === moves[0].result);

/** Say what one of a hint's moves leads to: a certain result, or else the chance of winning if the agent gives one. */
function outlook(hint, move) {
  if (isDecided(hint)) return `The game is decided: you ${move.result === "win" ? "win after any move" : "cannot win"}.`;
  if (move.result) return `That move decides the game: you ${move.result === "win" ? "win" : "lose"}.`;
  if (hint.moves.some((other) => other.result === "win")) return "Another move decides the game in your favour.";
  return hint.unit === "win" ? `Your chance of winning is then ${percent(move.rating)}.` : "";
}

/** The prompt while a hint shows. It describes either the agent's move or the person's own pick, and never both. */
function hintedPrompt(view, { picked, preview, hint, agent }) {
  const [choice] = hint.moves;
  const move = picked.length ? pickedMove(view, picked, hint) : choice;
  const scrollToMoves = () => document.querySelector(".hint").scrollIntoView({ block: "nearest" });
  const allMoves = h("button.all-moves", { onclick: scrollToMoves }, "All moves");
  if (move === choice) return [`${choiceInWords(agent, choice)} ${outlook(hint, choice)} `, allMoves];
  if (view.phase === "exchange") return `Exchange gives up the card that you have picked. ${outlook(hint, move)}`;
  if (!preview) return "Counting…";
  return previewInWords(preview, move && outlook(hint, move));
}

/** The text under the hand. `preview` is what the server says the picked cards score. `agent` gave the `hint`. */
export function prompt(view, { picked, preview, hint, agent }) {
  const isExchanging = isPersonsTurn(view) && view.phase === "exchange";
  if (hint) return hintedPrompt(view, { picked, preview, hint, agent });
  if (isExchanging) return "Exchange one card for the top card of the face-down stock, or keep your hand.";
  if (preview) return previewInWords(preview);
  if (picked.length) return "Counting…";
  if (!isPersonsTurn(view)) return `${shortName(view, view.mover)} is playing. Skip goes straight to your turn.`;
  return "Your turn. Lay cards worth a multiple of ten (A 1, J 11, Q 12, K 13), or pass.";
}

/** Draw a hint's list of moves. Pressing a move picks its cards. */
export function tensHints(agent, hint, view, choose) {
  function describe({ kind, slots, result }) {
    const mark = result && !isDecided(hint) && h("small", {}, ` certain ${result}`);
    if (!slots.length) return [kind === "keep" ? "Keep" : "Pass", mark];
    const cards = smallCards(slots.map((slot) => view.seats[view.viewer].hand[slot]));
    return h("button.plain", { onclick: () => choose(slots) }, kind === "exchange" && "Exchange ", cards, mark);
  }
  return hintPanel(agent, hint, { describe, ringed: hint.moves[0], remark: "Press a move to pick its cards." });
}
