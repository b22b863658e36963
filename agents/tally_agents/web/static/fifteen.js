// The screen on which the person plays Tally Fifteen.

import { abandonRequests, unlessOutdated } from "./api.js";
import { h, paint } from "./dom.js";
import { fifteenHints, hintSentence, reviewPanel, ringedMove } from "./fifteen_advice.js";
import { board, counters, news } from "./fifteen_board.js";
import { Game } from "./game.js";
import { ADVICE, Adviser, revealAdvice } from "./hints.js";
import { handleKey } from "./input.js";
import { announce, attempt, dismiss } from "./status.js";
import { everyTab, thisTab } from "./storage.js";
import { button, number, sideColumn, stat } from "./widgets.js";

const GOAL = "Pick cards worth exactly 15. An ace is 1, and J, Q and K are 10. Bigger sets score more.";

export async function playFifteen({ root, menu, open }) {
  const game = new Game("fifteen", open);
  const adviser = new Adviser("fifteen", menu);
  let view;
  let waiting = []; // moves in the order pressed; the first is on its way to the server
  let sending = false;
  let dealing = null; // the request for a new game, while it is on its way
  let wantsHint = false;
  let advice = {}; // the adviser's `hint` for this board, or its `compare` and `review` of the finished game

  function message() {
    const overFifteen = view.event.kind === "cancelled" ? `${news(view)} ` : "";
    if (advice.hint) return overFifteen + hintSentence(adviser.label, advice.hint);
    const rival = advice.compare ? ` On this deal ${adviser.label} scores ${number(advice.compare.score)}.` : "";
    return (news(view) || GOAL) + rival + (advice.review ? " Its review is below." : "");
  }

  function draw() {
    const ringed = advice.hint && ringedMove(advice.hint).slots;
    const best = stat("Best without hints", number(everyTab.get("best")));
    const controls = [
      button("Hint", showHint, { primary: !view.over, off: view.over }),
      button("Put back", putBack, { off: !view.picked.length && !waiting.length }),
      button("New game", deal, { primary: view.over }),
    ];
    paint(
      root,
      h(
        "div.fifteen",
        {},
        counters(view),
        board(view, { tap, ringed, sent: waiting.flatMap((move) => move.slots) }),
        h("p.message", {}, message()),
        h("div.controls", {}, controls),
        sideColumn(
          advice.hint && fifteenHints(adviser.label, advice.hint),
          advice.review && reviewPanel(adviser.label, advice.review),
          h("div.adviser.panel", {}, adviser.choice(changeAdviser), best),
        ),
      ),
    );
    announce(`Picked ${view.sum}. ${message()}`);
  }

  function show(next) {
    const isNewBoard = next.id !== view?.id || next.score !== view.score;
    if (isNewBoard) {
      wantsHint = false;
      advice = {};
    }
    view = next;
    game.isUnderWay = !view.over && view.score > 0;
    const wasHinted = thisTab.get("hinted game") === view.id;
    if (view.over && !wasHinted) everyTab.set("best", Math.max(everyTab.get("best"), view.score));
    draw();
    askAdviser();
  }

  function askAdviser() {
    const routes = view.over ? ["compare", "review"] : wantsHint ? ["hint"] : [];
    for (const route of routes) attempt(() => fetchAdvice(route), { topic: ADVICE, retry: askAdviser });
  }

  async function fetchAdvice(route) {
    const [askedOf, agent] = [view, adviser.name];
    const isOutdated = () => view !== askedOf || waiting.length > 0 || agent !== adviser.name; // `show` will ask again
    const answer = await game.ask(route, { agent }, adviser.thinking).catch(unlessOutdated(isOutdated));
    if (isOutdated() || !answer) return;
    const isNew = !advice[route]; // a hint is fetched again after each tap
    advice[route] = answer;
    if (route === "hint") thisTab.set("hinted game", view.id);
    draw();
    if (isNew) revealAdvice(root);
    if (route === "review") focusReview();
  }

  /** Let the keyboard scroll the review, unless the person has gone on to a button or a list. */
  function focusReview() {
    const isIdle = document.activeElement.matches("body, .screen, .card");
    if (isIdle) root.querySelector("aside").focus({ preventScroll: true });
  }

  function showHint() {
    if (view.over) return;
    wantsHint = true;
    revealAdvice(root);
    askAdviser();
  }

  function changeAdviser() {
    advice = {};
    draw();
    askAdviser();
  }

  const tap = (slot) => enqueue({ kind: "tap", slots: [slot], card: view.cards[slot] });
  const putBack = () => enqueue({ kind: "clear", slots: [] });

  /** Queue a move. If the person had asked for a new game that has not arrived, this cancels that request. */
  function enqueue(move) {
    if (view.over) return;
    if (dealing) abandonRequests();
    dealing = null;
    waiting.push(move);
    draw();
    attempt(sendAll);
  }

  /** Send the queued moves in order. They stay queued after a failure. A tap is dropped if its card has since left. */
  async function sendAll() {
    if (sending) return;
    sending = true;
    const moves = waiting;
    try {
      while (moves.length) {
        const { kind, slots, card } = moves[0];
        const stillApplies = !view.over && slots.every((slot) => view.cards[slot] === card);
        const next = stillApplies ? await game.change(view, "move", { kind, slots }) : view;
        if (!stillApplies || !next.outdated) moves.shift();
        show(next);
      }
    } finally {
      sending = false;
    }
  }

  async function deal() {
    if (!(await game.mayBeReplaced())) return;
    root.focus({ preventScroll: true }); // move the focus off the button, or Enter would deal again
    waiting = [];
    dismiss();
    await attempt(async () => {
      const request = (dealing = game.deal());
      show(await request.finally(() => dealing === request && (dealing = null)));
    }, { retry: deal });
  }

  show(await (game.id ? game.ask("view") : game.deal()));
  return (event) => handleKey(event, root.querySelector(".board:not(.over)"), { escape: putBack, h: showHint });
}
