// Tally Fifteen.

import { ask, inTurn, newGame, savedGame } from "./api.js";
import { announce, arrowKeys, button, card, choice, h, paint, smallCards, stat } from "./dom.js";

function message({ event, over, bonus }) {
  if (over) return bonus ? "Game over, with the 300 bonus." : "Game over: no set is worth 15.";
  if (event.kind === "cleared") return `${event.slots.length} cards cleared: +${event.points}`;
  if (event.kind === "cancelled") return `${event.sum} is over 15, so the pick is cancelled.`;
  return event.kind === "illegal" ? "An illegal move: nothing changes." : "Find cards worth exactly 15.";
}

/** The board and its counters. Without `tap`, it is only for looking at. */
export function fifteenTable(view, { tap, hinted = [], dealt = view.event.slots ?? [] } = {}) {
  const place = (id, slot) =>
    id < 0
      ? h("span.gap")
      : card(id, {
          picked: view.picked.includes(slot),
          look: hinted.includes(slot) ? "hinted" : dealt.includes(slot) ? "dealt" : "",
          "data-key": `slot ${slot}`,
          onclick: tap && !view.over ? () => tap(slot) : null,
        });
  return h(
    "section.solitaire",
    {},
    h("div.stats", {}, stat("Sum", view.sum), stat("Score", view.score), stat("Cards left", view.left), stat("Bonus", view.bonus ? "+300" : `in ${view.deck}`)),
    h(`div.board.${view.over ? "over" : ""}`, { role: "group", "aria-label": "Board" }, view.cards.map(place)),
    h("p.message", {}, message(view)),
  );
}

function hintPanel(agent, { unit, moves }, view) {
  const rating = (move) => (unit === "chance" ? `${(100 * move.rating).toFixed(1)}%` : Math.round(move.rating).toLocaleString("en"));
  const row = (move) =>
    h("tr", {}, h("td", {}, smallCards(move.slots.map((slot) => view.cards[slot]))), h("td", {}, `+${move.points}`), h("td", {}, rating(move)));
  const headings = ["Move", "Points", unit === "chance" ? "Preference" : "Expects"].map((text) => h("th", {}, text));
  return h(
    "div.panel.hint",
    {},
    h("h2", {}, `${agent} would play the ringed cards`),
    h("div.scroll", { tabindex: 0 }, h("table", {}, h("tr", {}, headings), moves.map(row))),
  );
}

export async function playFifteen(root, agents) {
  const remembered = sessionStorage.getItem("adviser");
  let agent = agents.fifteen.includes(remembered) ? remembered : agents.fifteen[0];
  let view, hint, rival;

  function draw(dealt = []) {
    const best = Math.max(Number(localStorage.getItem("best")) || 0, view.score);
    localStorage.setItem("best", best);
    paint(
      root,
      h(
        "div.columns",
        {},
        fifteenTable(view, { tap: (slot) => move("tap", [slot]), hinted: hint?.moves[0].slots, dealt }),
        h(
          "aside",
          {},
          h(
            "div.panel",
            {},
            h("div.row", {}, stat("Best", best), choice("Agent", agents.fifteen, agent, chooseAgent)),
            h(
              "div.row",
              {},
              button("Hint", askHint, { look: "primary", disabled: view.over }),
              button("Clear pick", () => move("clear"), { disabled: !view.picked.length }),
              button("New game", () => inTurn(async () => show(await newGame("fifteen")))),
            ),
          ),
          rival != null &&
            h("div.panel.result", {}, h("h2", {}, "On the same deal"), h("div.row", {}, stat("You", view.score), stat(agent, rival))),
          hint
            ? hintPanel(agent, hint, view)
            : h(
                "div.panel.rules",
                {},
                h("p", {}, "Aces count 1 and court cards 10. A set scores ten times its size squared, and drawing the deck's last card scores 300."),
                h("p", {}, "Arrows move, Space picks, Escape clears the pick, H asks for a hint."),
              ),
        ),
      ),
    );
  }

  async function show(next) {
    if (next.id !== view?.id || next.score !== view.score) hint = null;
    [view, rival] = [next, null];
    draw(view.event.slots);
    announce(`Sum ${view.sum}. ${message(view)}`);
    if (!view.over) return;
    rival = (await ask("compare", { id: view.id, agent })).score;
    draw();
  }

  const move = (kind, slots = []) => inTurn(async () => view.over || show(await ask("move", { id: view.id, kind, slots })));

  const askHint = () =>
    inTurn(async () => {
      hint = await ask("hint", { id: view.id, agent });
      draw();
    });

  function chooseAgent(name) {
    sessionStorage.setItem("adviser", (agent = name));
    if (hint) askHint();
    else inTurn(() => show({ ...view, event: {} }));
  }

  await show((await savedGame("fifteen")) ?? (await newGame("fifteen")));
  return (event) => {
    if (event.key === "Escape") move("clear");
    else if (event.key.toLowerCase() === "h" && !event.target.matches("select") && !view.over) askHint();
    else arrowKeys(event, root, 4);
  };
}
