// Drawing Tally Fifteen: the board, its counters, and what just happened.

import { h, when } from "./dom.js";
import { card, number, stat } from "./widgets.js";

/** Say in a sentence what just happened. */
export function news({ event, over, score }) {
  if (over) {
    const reason = event.kind === "illegal" ? "too many illegal moves" : "no set is worth 15";
    return `Game over: ${reason}. Final score ${number(score)}.`;
  }
  if (event.kind === "cleared") {
    const bonus = event.bonus ? `, with ${event.bonus} for emptying the deck` : "";
    return `${event.slots.length} cards cleared: +${event.points}${bonus}.`;
  }
  if (event.kind === "cancelled") return `${event.sum} is over 15, so the cards are put back.`;
  return event.kind === "illegal" ? "An illegal move: nothing changes." : "";
}

export function counters({ sum, score, deck, bonus }) {
  return h(
    "div.counters.panel",
    {},
    h("div.stats", {}, stat("Picked sum", sum), stat("Score", number(score)), stat("Cards in the deck", deck)),
    h("p.note", {}, bonus ? "The deck is empty, which paid the 300 bonus." : "Emptying the deck pays a bonus of 300."),
  );
}

/** Draw an empty slot. It reuses the element of the card that lay there, so that the keyboard's focus stays. */
function gap(slot, isButton) {
  if (!isButton) return h("span.card.gap", { "data-key": slot });
  return h("button.card.gap", { "data-key": slot, "aria-label": "Empty", "aria-disabled": "true", tabindex: -1 });
}

/** Without `tap`, the board is only for looking at. `sent` has the slots whose taps the server has yet to answer. */
export function board(view, { tap, ringed = [], sent = [] } = {}) {
  const drawSlot = (id, slot) => {
    if (id < 0) return gap(slot, Boolean(tap));
    const isNew = view.event.slots?.includes(slot);
    return card(id, {
      picked: view.picked.includes(slot),
      look: when(ringed.includes(slot), "ringed") + when(isNew, "dealt") + when(sent.includes(slot), "sent"),
      "data-key": slot,
      "aria-disabled": tap && view.over && "true",
      onclick: tap && (() => tap(slot)),
    });
  };
  return h(`div.board${when(view.over, "over")}`, { role: "group", "aria-label": "Board" }, view.cards.map(drawSlot));
}

/** A small picture of an earlier board. */
export function pastBoard(cards, picked, ringed) {
  const drawSlot = (id, slot) =>
    id < 0 ? gap(slot, false) : card(id, { picked: picked.includes(slot), look: when(ringed.includes(slot), "ringed") });
  return h("div.past-board", { role: "group", "aria-label": "The board before the move" }, cards.map(drawSlot));
}
