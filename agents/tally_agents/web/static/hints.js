// Hints, for both games: who gives them, and the list of an agent's ratings.

import { agentChoice } from "./agents.js";
import { h, when } from "./dom.js";
import { shortened } from "./names.js";
import { withdraw } from "./status.js";
import { thisTab } from "./storage.js";
import { note, percent, row, scroller } from "./widgets.js";

export const ADVICE = "advice"; // the topic of an adviser's errors

const RATINGS = {
  probability: {
    heading: "Probability",
    meaning: "Probability is how likely the agent's policy is to play the move.",
    text: percent,
  },
  win: {
    heading: "Chance",
    meaning: "Chance is the agent's estimate that you win the whole game after the move.",
    text: percent,
  },
  points: {
    heading: "Value",
    meaning: "Value is the agent's estimate of what the move is worth in the long run, in points.",
    text: (rating) => rating.toFixed(1).replace("-", "−"),
  },
};

/** The agent that this tab asks for hints: the strongest built-in one, until the person chooses another. */
export class Adviser {
  constructor(game, menu) {
    this.game = game;
    this.names = menu[game].names;
    const remembered = thisTab.get(`${game} adviser`);
    this.name = this.names.includes(remembered) ? remembered : menu[game].adviser;
  }

  /** The agent's name as sentences give it. */
  get label() {
    return shortened(this.name);
  }

  get thinking() {
    return `${this.label} is thinking…`;
  }

  choice(changed) {
    return agentChoice("Hints from", this.game, this.names, this.name, (name) => {
      this.name = name;
      thisTab.set(`${this.game} adviser`, name);
      withdraw(ADVICE);
      changed();
    });
  }
}

/** Draw the list of a hint's moves. `describe` draws one move, and `ringed` is the move whose cards are ringed. */
export function hintPanel(agent, { unit, moves }, { describe, ringed, isFaded = () => false, remark = "" }) {
  const rating = RATINGS[unit];
  const line = (move) =>
    h(
      `tr.move${when(move === ringed, "ringed")}${when(isFaded(move), "faded")}`,
      {},
      h("td", {}, describe(move)),
      h("td", {}, move.points ? `+${move.points}` : "0"),
      rating && h("td", {}, rating.text(move.rating)),
    );
  const headings = ["Move", "Points", rating?.heading].filter(Boolean);
  const meaning = rating?.meaning ?? "This agent only chooses a move, and does not rate the others.";
  return h(
    "div.hint.panel",
    {},
    h("h2", {}, `Hint from ${agent}`),
    scroller("Legal moves", h("table", {}, row(headings, "th"), moves.map(line))),
    note(`The agent's choice comes first. Points are what the move scores at once. ${meaning} ${remark}`),
  );
}

/** Scroll the side column back to its top, where a new hint or review is. This never moves the cards. */
export function revealAdvice(root) {
  root.querySelector("aside").scrollTop = 0;
}
