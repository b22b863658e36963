// The person's own place at Tens: the hand, what to do with it, and hints.

import { h, when } from "./dom.js";
import { hintPanel } from "./hints.js";
import { selections } from "./tens_table.js";
import { shortName } from "./tens_words.js";
import { card, number, smallCards } from "./widgets.js";

export const isOwnTurn = (view) => !view.result && view.mover === view.viewer;

/** The slot of the card last drawn, until the person's next move. With two packs the hand may hold its twin. */
function newSlot(view) {
  const last = view.log.findLast((event) => event.seat === view.viewer && event.round === view.round);
  return view.seats[view.viewer].hand.indexOf(last?.drew);
}

export function ownPlace(view, { picked, ringed = [], pick }) {
  const { hand, points, total, selections: laid } = view.seats[view.viewer];
  const own = (id, slot) =>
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
    h("div.hand", { role: "group", "aria-label": "Your hand" }, hand.map(own)),
  ];
}

function previewInWords({ worth, score, selections: parts }) {
  return score ? [`Worth ${worth}, scores ${score}. `, selections(parts)] : `Worth ${worth}: not a multiple of ten.`;
}

/** `preview` is the server's word on the picked cards, once that has come. `advice` is a hint in words. */
export function prompt(view, { picked, preview, advice }) {
  const isExchanging = isOwnTurn(view) && view.phase === "exchange";
  if (advice) return [`${advice} `, preview && previewInWords(preview)];
  if (isExchanging) return "Exchange one card for the top card of the face-down stock, or keep your hand.";
  if (preview) return previewInWords(preview);
  if (picked.length) return "Counting…";
  if (!isOwnTurn(view)) return `${shortName(view, view.mover)} is playing. Skip goes straight to your turn.`;
  return "Your turn. Lay cards worth a multiple of ten (A 1, J 11, Q 12, K 13), or pass.";
}

export function hintSentence(agent, { moves: [{ kind, slots, points }] }) {
  if (kind === "keep") return `${agent} would keep this hand.`;
  if (kind === "exchange") return `${agent} would exchange the ringed card.`;
  return slots.length ? `${agent} would lay the ringed cards for +${points}.` : `${agent} would pass.`;
}

/** Pressing a move in the table picks its cards. */
export function tensHints(agent, hint, view, choose) {
  function describe({ kind, slots }) {
    if (!slots.length) return kind === "keep" ? "Keep" : "Pass";
    const cards = smallCards(slots.map((slot) => view.seats[view.viewer].hand[slot]));
    return h("button.plain", { onclick: () => choose(slots) }, kind === "exchange" && "Exchange ", cards);
  }
  return hintPanel(agent, hint, { describe, ringed: hint.moves[0], remark: "Press a move to pick its cards." });
}
