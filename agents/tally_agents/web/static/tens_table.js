// Drawing a table of Tens: the seats, a round's result, the latest moves and the score sheet.

import { definitions } from "./agents.js";
import { h, when } from "./dom.js";
import { shortened } from "./names.js";
import { seating } from "./tens_seating.js";
import { heading, moveInBrief, moveInWords, news, rankOf, shortName } from "./tens_words.js";
import { counted, note, number, row, scroller, signed, smallCards } from "./widgets.js";

const multiplied = (factor) => factor > 1 && h("span.factor", { title: `Scores ${factor} times its worth` }, `×${factor}`);

export const selections = (parts) =>
  parts.map(({ cards, score, factor }) =>
    h("span.selection", { "data-key": cards.join() }, smallCards(cards), multiplied(factor), h("em", {}, signed(score))),
  );

function title(view, seat) {
  const { name } = view.seats[seat];
  const agent = seat !== view.viewer && h("small", {}, ` ${shortened(name)}`);
  return h("h2", { title: name }, shortName(view, seat), agent);
}

function heldCards({ hand, size }) {
  if (!size) return null;
  if (hand) return h("span.held", { role: "group", "aria-label": "Held" }, smallCards(hand));
  const backs = Array.from({ length: size }, () => h("span.card.back"));
  return h("span.backs.small", { role: "img", "aria-label": counted(size, "hidden card") }, backs);
}

const cardsOf = (player) => h("div.cards", {}, selections(player.selections), heldCards(player));

/** The events of a seat's latest turn in this round. */
function latestTurn(view, log, seat) {
  const events = log.filter((event) => event.seat === seat && event.round === view.round);
  const start = events.findLastIndex((event) => event.kind === "lay" || event.kind === "pass");
  return events.slice(Math.max(start, 0));
}

function seatInPlay(view, log, seat) {
  const player = view.seats[seat];
  const turn = latestTurn(view, log, seat);
  const justMoved = turn.length > 0 && turn.at(-1) === log.at(-1);
  return h(
    `div.seat.panel${when(justMoved, "latest")}`,
    { "data-key": seat },
    title(view, seat),
    h("p.did", {}, turn.map(moveInBrief).join(", ") || (view.mover === seat ? "to play" : "no turn yet")),
    cardsOf(player),
    h("p.tally", {}, h("span", {}, `laid ${player.points}`), " ", h("span", {}, `total ${number(player.total)}`)),
  );
}

function seatScored(view, seat) {
  const { laid, held, score } = view.result.seats[seat];
  const player = view.seats[seat];
  const ranking = view.phase === "over" && h("b", {}, `${rankOf(view, seat)} `);
  const standsOut = view.phase === "over" ? view.winners.includes(seat) : player.size === 0;
  return h(
    `div.scored.panel${when(standsOut, "latest")}`,
    { "data-key": seat },
    title(view, seat),
    h("p.sum", {}, `laid ${laid} − held ${held} = `, h("b", {}, signed(score))),
    cardsOf(player),
    h("p.tally", {}, ranking, h("span", {}, `total ${number(player.total)}`)),
  );
}

/** The heading, the seats, and what just happened. The viewer's own seat is here only once a round is over. */
export function table(view, log, onwardButton = null) {
  const seats = [...view.seats.keys()];
  if (view.phase === "over") seats.sort((a, b) => view.seats[b].total - view.seats[a].total);
  const drawn = view.result
    ? seats.map((seat) => seatScored(view, seat))
    : seats.filter((seat) => seat !== view.viewer).map((seat) => seatInPlay(view, log, seat));
  const legend = `Cards still held are underlined.${view.result ? " A held ace counts 10." : ""}`;
  const showsHands = view.result || view.viewer === null;
  return [
    h("header.top", {}, h(`h1.status${when(view.phase === "over", "verdict")}`, {}, heading(view)), onwardButton),
    seating(view, drawn),
    h("p.news", {}, news(view, log), showsHands && h("small", {}, ` ${legend}`)),
  ];
}

function logLine(view, event) {
  const who = h("b", {}, shortName(view, event.seat));
  const what =
    "gave" in event
      ? [" exchanged ", smallCards([event.gave]), " for ", smallCards([event.drew])]
      : [` ${moveInWords(event)} `, event.kind === "lay" && selections(event.selections)];
  return h("li", {}, who, what);
}

export function logPanel(view, log) {
  const lines = log.filter((event) => event.round === view.round).map((event) => logLine(view, event));
  return h(
    "div.log.panel",
    {},
    h("h2", {}, "This round's moves, latest first"),
    scroller("Moves", lines.length ? h("ol", {}, lines.toReversed()) : note("None yet.")),
  );
}

export function sheetPanel(view) {
  const names = view.seats.map((_, seat) => shortName(view, seat));
  const rounds = view.sheet.map((scores, round) => row([round + 1, ...scores.map(number)]));
  const totals = row(["Total", ...view.seats.map((seat) => number(seat.total))], "th");
  const sheet = h("table", {}, row(["", ...names], "th"), rounds, totals);
  return h("div.sheet.panel", {}, h("h2", {}, "Scores by round"), sheet);
}

export function agentsPanel(view) {
  const names = view.seats.filter((_, seat) => seat !== view.viewer).map((seat) => seat.name);
  return h(
    "div.agents.panel",
    {},
    h("h2", {}, "At this table"),
    h("dl", {}, definitions("tens", names)),
    note("“Laid” is what a player's face-up cards score in this round. “Total” adds up the finished rounds."),
  );
}
