// Playing Tens. The server plays one opponent's move for each request, so the page sets the pace.

import { unlessOutdated } from "./api.js";
import { h, paint, when } from "./dom.js";
import { Game } from "./game.js";
import { Adviser } from "./hints.js";
import { handleKey } from "./input.js";
import { paceChoice, pauseOn } from "./pace.js";
import { announce, attempt } from "./status.js";
import { hintSentence, isOwnTurn, ownPlace, prompt, tensHints } from "./tens_hand.js";
import { setUpTens } from "./tens_setup.js";
import { agentsPanel, logPanel, sheetPanel, table } from "./tens_table.js";
import { fullName, heading, news } from "./tens_words.js";
import { button, link } from "./widgets.js";

export async function playTens(screen) {
  const { root, offer, open } = screen;
  const game = new Game("tens", open);
  if (!game.id) return setUpTens(screen);
  const adviser = new Adviser("tens", offer);
  let view;
  let picked = []; // slots
  let preview = null; // of the picked cards
  let hint = null;
  let advice = null; // the hint in words, until the pick changes
  let sending = false; // a move is on its way, and further presses are not for the position that it leads to
  let pause = null; // before the next opponent's move is shown
  let advancing = false; // an opponent's move is on its way
  let skipping = false;

  const isOpponentsTurn = () => !view.result && !isOwnTurn(view);
  const isExchanging = () => isOwnTurn(view) && view.phase === "exchange";

  // The three buttons keep their places, so a press that comes a moment late plays nothing by accident.
  function controls() {
    const off = sending || !isOwnTurn(view);
    const stay = isExchanging()
      ? button("Keep", () => move("keep"), { key: "stay", off })
      : button("Pass", () => move("lay"), { key: "stay", off });
    const help = isOpponentsTurn()
      ? button("Skip", skip, { key: "help" })
      : button("Hint", showHint, { key: "help", off });
    return [mainButton(off), stay, help];
  }

  function mainButton(off) {
    const main = { key: "go", primary: true };
    const unready = off || !picked.length;
    if (view.phase === "over") return button("New game", () => open("#tens/new"), main);
    if (view.result) return button("Next round", () => move("next"), { ...main, off: sending });
    if (isExchanging()) return button("Exchange", () => move("exchange", picked), { ...main, off: unready });
    return button("Lay", () => move("lay", picked), { ...main, off: unready || preview?.score === 0 });
  }

  function draw() {
    const own = h(
      `div.own.panel${when(isOwnTurn(view), "turn")}`,
      {},
      !view.result && ownPlace(view, { picked, ringed: hint?.moves[0].slots, pick }),
      !view.result && h("p.prompt", {}, prompt(view, { picked, preview, advice })),
      h("div.controls", {}, controls()),
    );
    const settings = h("div.controls", {}, paceChoice(), link("New game", "#tens/new"));
    paint(
      root,
      h(
        "div.tens",
        { "data-phase": isOpponentsTurn() ? "waiting" : view.phase },
        h("section", {}, table(view, view.log), own),
        h(
          "aside",
          {},
          hint && tensHints(adviser.name, hint, view, choose),
          sheetPanel(view),
          logPanel(view, view.log),
          h("div.settings.panel", {}, adviser.choice(changeAdviser), settings),
          agentsPanel(view),
        ),
      ),
    );
    const next = isOwnTurn(view) ? root.querySelector(".prompt").textContent : "";
    announce(`${news(view, view.log)} ${view.result ? heading(view) : next}`);
  }

  function show(next) {
    if (!root.isConnected) return;
    const keepsPick = view && isOpponentsTurn() && !next.result; // cards can be picked while the others play
    if (!keepsPick) [picked, preview] = [[], null];
    view = next;
    hint = advice = null;
    skipping &&= isOpponentsTurn();
    draw();
    revealLatestSeat();
    attempt(advance);
  }

  /** In a very low window the seats scroll. */
  function revealLatestSeat() {
    const seat = root.querySelector(".seat.latest");
    if (seat) seat.parentNode.scrollTop = seat.offsetTop + seat.offsetHeight - seat.parentNode.clientHeight;
  }

  /** The opponent thinks while the last move is being read. */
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
    attempt(advance); // in case an error has stopped them
  }

  function move(kind, slots = []) {
    const seen = view;
    attempt(async () => {
      if (sending || view !== seen) return;
      sending = true;
      draw();
      const next = await game.change(seen, "move", { kind, slots, paced: true }).finally(() => {
        sending = false;
        draw();
      });
      show(next);
    });
  }

  function pick(slot) {
    if (picked.includes(slot)) choose(picked.filter((other) => other !== slot));
    else choose(isExchanging() ? [slot] : [...picked, slot]);
  }

  function choose(slots) {
    if (sending) return;
    [picked, preview, advice] = [slots, null, null];
    draw();
    if (!slots.length || isExchanging()) return;
    attempt(async () => {
      const answer = await game.ask("preview", { kind: "lay", slots }).catch(unlessOutdated(() => slots !== picked));
      if (slots !== picked) return;
      preview = answer;
      draw();
    });
  }

  function showHint() {
    if (!isOwnTurn(view)) return;
    const [seen, agent] = [view, adviser.name];
    const isOutdated = () => sending || view !== seen || agent !== adviser.name;
    attempt(async () => {
      const answer = await game.ask("hint", { agent }, adviser.thinking).catch(unlessOutdated(isOutdated));
      if (isOutdated() || answer.step !== view.step) return;
      hint = answer;
      advice = hintSentence(agent, hint);
      draw();
    });
  }

  function changeAdviser() {
    const hadHint = Boolean(hint);
    hint = advice = null;
    draw();
    if (hadHint) showHint();
  }

  show(await game.ask("view"));
  return (event) => handleKey(event, root.querySelector(".hand"), { escape: () => choose([]), h: showHint, s: skip });
}
