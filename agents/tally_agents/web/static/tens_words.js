// Tens in words: the players' names, what they did, and how a round and the game ended.

import { shortened } from "./names.js";
import { counted, listed, number } from "./widgets.js";

// Several seats can have the same agent, and "ppo 2" beside a score reads as a sum. So each seat has a name.
export const SEAT_NAMES = ["Ada", "Ben", "Cleo", "Dan", "Eve", "Finn", "Gus", "Hana"];
const ORDINALS = ["1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th"];
const TURNS_OF_WARNING = 10; // before the turn limit

export function shortName({ viewer }, seat) {
  if (viewer === null) return SEAT_NAMES[seat];
  return seat === viewer ? "You" : SEAT_NAMES[seat - 1];
}

export const fullName = (view, seat) =>
  seat === view.viewer ? "You" : `${shortName(view, seat)} (${shortened(view.seats[seat].name)})`;

export const rankOf = ({ seats }, seat) => ORDINALS[seats.filter((other) => other.total > seats[seat].total).length];

const laidCards = ({ selections }) => selections.flatMap((selection) => selection.cards);
const scoreOf = ({ selections }) => selections.reduce((sum, selection) => sum + selection.score, 0);
const isFullHouse = (event) => event.kind === "lay" && laidCards(event).length === 10;

/** Describe a move in a word or two, for the line in a seat's panel. */
export const moveInBrief = (event) =>
  event.kind === "lay" ? `laid +${scoreOf(event)}` : { pass: "passed", keep: "kept", exchange: "exchanged" }[event.kind];

export function moveInWords(event) {
  if (event.illegal) return `made an illegal move, which counts as a ${event.kind}`;
  if (event.kind !== "lay") return { pass: "passed", keep: "kept the hand", exchange: "exchanged a card" }[event.kind];
  const cards = isFullHouse(event) ? "a full house, all ten cards at once," : counted(laidCards(event).length, "card");
  return `${event.out ? "went out with" : "laid"} ${cards} for +${scoreOf(event)}`;
}

const sentence = (view, event) => `${fullName(view, event.seat)} ${moveInWords(event)}.`;

export function heading(view) {
  if (view.phase === "over") return verdict(view);
  const round = `Round ${view.round} of ${view.rounds}`;
  if (view.result) return `${round} is over`;
  const nearLimit = view.max_turns - view.turn < TURNS_OF_WARNING;
  if (nearLimit) return `${round} · turn ${view.turn} of at most ${view.max_turns}`;
  return `${round} · ${counted(view.stock, "card")} in the stock`;
}

function verdict(view) {
  const { winners, viewer, seats } = view;
  const names = listed(winners.map((seat) => fullName(view, seat)));
  const verb = winners.length > 1 ? "share the win" : winners[0] === viewer ? "win" : "wins";
  const result = `Game over. ${names} ${verb} with ${number(seats[winners[0]].total)}.`;
  if (viewer === null || winners.includes(viewer)) return result;
  return `${result} You are ${rankOf(view, viewer)} with ${number(seats[viewer].total)}.`;
}

/** What just happened. `log` has the events so far. */
export function news(view, log) {
  const last = log.at(-1);
  if (view.result) return whyItEnded(view, last);
  if (last?.round === view.round) return sentence(view, last);
  return `New cards are dealt. ${fullName(view, view.mover)} ${view.mover === view.viewer ? "play" : "plays"} first.`;
}

function whyItEnded(view, last) {
  const reason = {
    out: sentence(view, last),
    stalemate: "Stalemate: every 10 is laid and everyone holds one card, so nobody can go out.",
    "turn limit": `Nobody went out within the limit of ${counted(view.max_turns, "turn")} each.`,
  }[view.result.reason];
  const missed = view.viewer !== null && !view.result.seats[view.viewer].had_turn;
  const intro = view.phase === "over" ? "Last round: " : "";
  return intro + reason + (missed ? " That ended the round before your first turn." : "");
}
