// Tens: one person against agents.

import { ask, inTurn, newGame, savedGame } from "./api.js";
import { announce, arrowKeys, button, card, h, paint, seatChoices } from "./dom.js";
import { heading, seatPanel, selections, sidebar } from "./tens_table.js";

const RULES = [
  "Lay any cards worth a multiple of ten: an ace is 1, a jack 11, a queen 12 and a king 13. They score their worth, " +
    "doubled where two or more are of one suit. All ten at once score double, or treble in one suit.",
  "Then you may exchange one card. The round ends when someone lays their last card, and cards still held count " +
    "against you, an ace as 10. The highest total after ten rounds wins.",
];

export async function playTens(root, agents) {
  let view = await savedGame("tens");
  let [choosing, picked, preview] = [!view, [], null];
  const opponents = view ? view.seats.slice(1).map((seat) => seat.name) : Array(2).fill(agents.tens[0]);

  function setup() {
    paint(
      root,
      h(
        "div.panel.setup",
        {},
        h("h1", {}, "Tens"),
        RULES.map((text) => h("p", {}, text)),
        h("div.row", {}, seatChoices(opponents, agents.tens, [1, 2, 3, 4, 5, 6, 7], "Opponent", setup)),
        h(
          "div.row",
          {},
          button("Deal", () => inTurn(async () => show(await newGame("tens", opponents))), { look: "primary" }),
          view && button("Back to the game", () => show(view)),
        ),
      ),
    );
  }

  function prompt() {
    if (view.phase === "exchange") return ["Pick one card to exchange, or keep your hand."];
    if (!picked.length) return ["Pick cards worth a multiple of ten, or pass."];
    if (!preview.score) return [`Worth ${preview.worth}: not a multiple of ten.`];
    return [`Worth ${preview.worth}, scores ${preview.score} `, selections(preview.selections)];
  }

  function controls() {
    const [go, stay] = [{ look: "primary", key: "go" }, { key: "stay" }];
    return view.phase === "lay"
      ? [button("Lay", () => move("lay", picked), { ...go, disabled: !preview?.score }), button("Pass", () => move("lay", []), stay)]
      : [button("Exchange", () => move("exchange", picked), { ...go, disabled: !picked.length }), button("Keep", () => move("keep", []), stay)];
  }

  function draw() {
    if (choosing) return setup();
    const live = view.phase !== "over";
    const drawn = view.log.findLast((event) => event.seat === 0 && event.round === view.round)?.drew;
    const own = (id, slot) =>
      card(id, { picked: picked.includes(slot), look: id === drawn ? "drawn" : "", "data-key": `slot ${slot}`, onclick: live ? () => pick(slot) : null });
    paint(
      root,
      h(
        "div.columns.wide",
        {},
        h(
          "section",
          {},
          heading(view),
          h("div.seats", {}, view.seats.slice(1).map((_, i) => seatPanel(view, i + 1))),
          seatPanel(
            view,
            0,
            h("div.hand", { role: "group", "aria-label": "Your hand" }, view.seats[0].hand.map(own)),
            live && h("p.prompt", {}, prompt()),
            h("div.row", {}, live && controls(), button("New game", () => ((choosing = true), draw()), { look: "last" })),
          ),
        ),
        sidebar(view),
      ),
    );
    announce(root.querySelector(live ? ".prompt" : ".status").textContent);
  }

  function show(next) {
    [view, choosing, picked, preview] = [next, false, [], null];
    draw();
  }

  // A click that waited in the queue belongs to the position it was made in, and is dropped if that has passed.
  const here = (task, seen = view) => inTurn(() => seen === view && task());
  const move = (kind, slots) => here(async () => show(await ask("move", { id: view.id, kind, slots })));

  const pick = (slot) =>
    here(async () => {
      const others = picked.filter((other) => other !== slot);
      const slots = picked.includes(slot) ? others : view.phase === "lay" ? [...others, slot] : [slot];
      [picked, preview] = [slots, await ask("preview", { id: view.id, kind: view.phase, slots })];
      draw();
    });

  draw();
  return (event) => (event.key === "Escape" && !choosing ? inTurn(() => show(view)) : arrowKeys(event, root, 1));
}
