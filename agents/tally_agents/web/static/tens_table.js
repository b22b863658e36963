// Drawing a table of Tens: the seats, what happened, and the score sheet.

import { h, smallCards } from "./dom.js";

const signed = (score) => (score < 0 ? `−${-score}` : `+${score}`);

export function seatName({ seats }, seat) {
  const twin = seats.some((other, i) => i !== seat && other.name === seats[seat].name);
  return twin ? `${seats[seat].name} ${seat + 1}` : seats[seat].name;
}

export const selections = (parts) =>
  parts.map(({ cards, score }) => h("span.selection", {}, smallCards(cards), h("em", {}, signed(score))));

export function seatPanel(view, seat, ...instead) {
  const { size, hand, points, total } = view.seats[seat];
  const backs = h("span.small", { role: "img", "aria-label": `${size} hidden cards` }, Array.from({ length: size }, () => h("span.card.back")));
  return h(
    `div.panel.seat.${view.mover === seat && view.phase !== "over" ? "moving" : ""}`,
    {},
    h("header", {}, h("h2", {}, seatName(view, seat)), h("span", {}, `laid ${points} · total ${total}`)),
    h("div.laid", {}, selections(view.seats[seat].selections)),
    instead.length ? instead : size > 0 && h("div.held", {}, "Holds", hand ? smallCards(hand) : backs),
  );
}

export function heading(view) {
  const winners = view.winners.map((seat) => seatName(view, seat)).join(" and ");
  return h("h1.status", {}, winners ? `Game over. Won by ${winners}.` : `Round ${view.round} of ${view.rounds} · ${view.stock} in the stock`);
}

function eventLines(view, event) {
  const did = {
    lay: () => [event.out ? "went out with " : "laid ", selections(event.selections)],
    pass: () => ["passed"],
    keep: () => ["kept the hand"],
    exchange: () => ("gave" in event ? ["exchanged ", smallCards([event.gave]), " for ", smallCards([event.drew])] : ["exchanged a card"]),
  }[event.kind]();
  const line = h("li", {}, h("b", {}, seatName(view, event.seat)), " ", did, event.illegal && " (for an illegal move)");
  const scores = event.scores?.map((score, seat) => `${seatName(view, seat)} ${signed(score)}`).join(", ");
  return scores ? [h("li.round", {}, `Round ${event.round}: ${scores}`), line] : [line];
}

export function sidebar(view, log = view.log) {
  const row = (tag, first, cells) => h("tr", {}, h("th", {}, first), cells.map((cell) => h(tag, {}, String(cell))));
  return h(
    "aside",
    {},
    h("div.panel", {}, h("h2", {}, "Latest moves"), h("ol.log.scroll", { tabindex: 0 }, log.toReversed().map((event) => eventLines(view, event)))),
    h(
      "div.panel.sheet",
      {},
      h(
        "table",
        {},
        row("th", "Round", view.seats.map((_, seat) => seatName(view, seat))),
        view.sheet.map((scores, round) => row("td", String(round + 1), scores)),
        row("th", "Total", view.seats.map((seat) => seat.total)),
      ),
    ),
  );
}
