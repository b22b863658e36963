// The screen on which the person plays Tens. The server plays one opponent's move for each request, so the page
// decides how quickly the moves follow each other.

import { unlessOutdated } from "./api.js";
import { h, paint, when } from "./dom.js";
import { Game } from "./game.js";
import { ADVICE, Adviser, revealAdvice } from "./hints.js";
import { handleKey } from "./input.js";
import { paceChoice, pauseOn } from "./pace.js";
import { announce, attempt, notify, withdraw } from "./status.js";
import { isPersonsTurn, personsHand, prompt, tensHints } from "./tens_hand.js";
import { followMover } from "./tens_seating.js";
import { setUpTens } from "./tens_setup.js";
import { agentsPanel, logPanel, sheetPanel, table } from "./tens_table.js";
import { fullName, heading, news } from "./tens_words.js";
import { button, link, sideColumn } from "./widgets.js";

const OUTDATED = "An earlier move had reached the server after all, so your last one was not played.";
const PICK = "pick"; // the topic of errors whose "Try again" was meant for the cards that were picked then

export async function playTens(screen) {
  const { root, menu, open } = screen;
  const game = new Game("tens", open);
  if (!game.id) return setUpTens(screen);
  const adviser = new Adviser("tens", menu);
  let view;
  let picked = []; // the slots of the picked cards
  let preview = null; // what the picked cards would score
  let hint = null;
  let wantsHint = false; // for this position. If the adviser is changed, the new one is asked at once.
  let sending = false; // a move is on its way, and further presses are not for the position that it leads to
  let keepsNext = false; // Keep was pressed while the lay or pass before it was on its way
  let pause = null; // before the next opponent's move is shown
  let advancing = false; // an opponent's move is on its way
  let skipping = false;

  const isOpponentsTurn = () => !view.result && !isPersonsTurn(view);
  const isLaying = () => isPersonsTurn(view) && view.phase === "lay";
  const isExchanging = () => isPersonsTurn(view) && view.phase === "exchange";

  /** What each move's button does, or false while it cannot be played. */
  function moves() {
    const mayLay = isLaying() && !sending;
    const mayExchange = isExchanging() && !sending;
    const keepNext = isLaying() && sending && (() => (keepsNext = true));
    return {
      Lay: mayLay && picked.length > 0 && preview?.score !== 0 && (() => move("lay", picked)),
      Pass: mayLay && (() => move("lay")),
      Exchange: mayExchange && picked.length > 0 && (() => move("exchange", picked)),
      Keep: mayExchange ? () => move("keep") : keepNext,
    };
  }

  // Each move's button is always in the same spot, so that a second press never lands on a different move.
  function controls() {
    const moveButton = ([label, play]) =>
      button(label, play, { off: !play, primary: Boolean(play) && ["Lay", "Exchange"].includes(label) });
    const help = isOpponentsTurn()
      ? button("Skip", skip, { key: "help" })
      : button("Hint", showHint, { key: "help", off: sending });
    return h("div.controls", {}, Object.entries(moves()).map(moveButton), help);
  }

  /** The button that follows a round. It is beside the heading, where a stray second press cannot reach it. */
  function onwardButton() {
    if (view.phase === "over") return button("New game", () => open("#tens/new"), { primary: true });
    return view.result && button("Next round", () => move("next"), { primary: true, off: sending });
  }

  function draw() {
    const handPanel =
      !view.result &&
      h(
        `div.near-seat.panel${when(isPersonsTurn(view), "turn")}`,
        {},
        personsHand(view, { picked, ringed: hint?.moves[0].slots, pick }),
        h("p.prompt", {}, prompt(view, { picked, preview, hint, agent: adviser.label })),
        controls(),
      );
    const settings = h("div.controls", {}, paceChoice(), link("New game", "#tens/new"));
    paint(
      root,
      h(
        "div.tens",
        { "data-phase": isOpponentsTurn() ? "waiting" : view.phase },
        h("section", {}, table(view, view.log, onwardButton()), handPanel),
        sideColumn(
          hint && tensHints(adviser.label, hint, view, choose),
          sheetPanel(view),
          logPanel(view, view.log),
          h("div.settings.panel", {}, adviser.choice(changeAdviser), settings),
          agentsPanel(view),
        ),
      ),
    );
    followMover(view);
    const next = isPersonsTurn(view) ? root.querySelector(".prompt").textContent : "";
    announce(`${news(view, view.log)} ${view.result ? heading(view) : next}`);
  }

  function show(next) {
    if (!root.isConnected) return;
    const keepsPick = view && isOpponentsTurn() && !next.result; // cards can be picked while the others play
    if (!keepsPick) [picked, preview] = [[], null];
    view = next;
    hint = null;
    wantsHint = false;
    skipping &&= isOpponentsTurn();
    game.isUnderWay = view.phase !== "over";
    draw();
    if (document.activeElement === document.body) root.focus({ preventScroll: true }); // the focused button is gone
    attempt(advance);
  }

  /** Fetch and show an opponent's move. The opponent thinks during the pause in which the last move is read. */
  async function advance() {
    if (advancing || !isOpponentsTurn()) return;
    advancing = true;
    pause = skipping ? null : pauseOn(view);
    const reply = game.change(view, "advance", {}, `${fullName(view, view.mover)} is thinking…`);
    const [next] = await Promise.all([reply, pause]).finally(() => (advancing = false));
    show(next);
  }

  function skip() {
    if (!isOpponentsTurn()) return;
    skipping = true;
    pause?.skip();
    attempt(advance); // in case an error has stopped the opponents
  }

  function move(kind, slots = []) {
    const seen = view;
    async function send() {
      if (sending || view !== seen) return;
      sending = true;
      keepsNext = false;
      draw();
      const next = await game.change(seen, "move", { kind, slots }).finally(() => {
        sending = false;
        draw();
      });
      show(next);
      if (next.outdated) notify(OUTDATED);
      else if (keepsNext && isExchanging()) move("keep");
    }
    attempt(send, { topic: PICK });
  }

  function pick(slot) {
    if (picked.includes(slot)) choose(picked.filter((other) => other !== slot));
    else choose(isExchanging() ? [slot] : [...picked, slot]);
  }

  function choose(slots) {
    if (sending) return;
    withdraw(PICK);
    [picked, preview] = [slots, null];
    draw();
    if (!slots.length || isExchanging()) return;
    async function fetchPreview() {
      const answer = await game.ask("preview", { kind: "lay", slots }).catch(unlessOutdated(() => slots !== picked));
      if (slots !== picked) return;
      preview = answer;
      draw();
    }
    attempt(fetchPreview, { topic: PICK });
  }

  /**
   * Ask for a hint, and pick its cards, so that Lay or Exchange plays the move that the prompt describes.
   * The old pick is put back at once and a newer one is kept, so the pick never changes just before a press on Lay.
   */
  function showHint() {
    if (!isPersonsTurn(view) || sending) return;
    const [seen, agent] = [view, adviser.name];
    const isOutdated = () => sending || view !== seen || agent !== adviser.name;
    async function fetchHint() {
      const answer = await game.ask("hint", { agent }, adviser.thinking).catch(unlessOutdated(isOutdated));
      if (isOutdated() || answer.step !== view.step) return;
      hint = answer;
      if (picked.length) draw();
      else choose(hint.moves[0].slots);
      revealAdvice(root);
    }
    wantsHint = true;
    choose([]);
    attempt(fetchHint, { topic: ADVICE, retry: showHint });
  }

  function changeAdviser() {
    hint = null;
    draw();
    if (wantsHint) showHint();
  }

  function onKey(event) {
    const { Lay, Pass, Exchange, Keep } = moves();
    const shortcuts = { l: Lay, p: Pass, e: Exchange, k: Keep, h: showHint, s: skip, escape: () => choose([]) };
    handleKey(event, root.querySelector(".hand"), shortcuts);
  }

  show(await game.ask("view"));
  return onKey;
}
