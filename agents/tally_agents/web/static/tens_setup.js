// Choosing opponents for Tens.

import { definitions, seatChoices } from "./agents.js";
import { abandonRequests } from "./api.js";
import { h, paint } from "./dom.js";
import { Game } from "./game.js";
import { openRules } from "./rules.js";
import { attempt, dismiss } from "./status.js";
import { thisTab } from "./storage.js";
import { SEAT_NAMES } from "./tens_words.js";
import { button, link } from "./widgets.js";

const COUNTS = [1, 2, 3, 4, 5, 6, 7];
const SUMMARY =
  "Take turns to lay cards worth a multiple of ten. When someone lays their last card, everyone scores what they " +
  "laid, less what they still hold. The highest total after ten rounds wins.";

export function setUpTens({ root, menu, open }) {
  const game = new Game("tens", open);
  const { names, player } = menu.tens;
  let opponents = (thisTab.get("opponents") ?? [player, player]).map((name) => (names.includes(name) ? name : player));

  function changed(chosen) {
    abandonRequests(); // a slow deal for the earlier choice
    dismiss();
    opponents = chosen;
    thisTab.set("opponents", opponents);
    draw();
  }

  async function deal() {
    if (!(await game.mayBeReplaced())) return;
    dismiss();
    await attempt(async () => {
      await game.deal(opponents);
      open("#tens");
    });
  }

  function draw() {
    const seatLabel = (seat) => `${SEAT_NAMES[seat]} is`;
    paint(
      root,
      h(
        "div.setup.panel",
        {},
        h("h1", {}, "Tens"),
        h("p", {}, SUMMARY),
        seatChoices({ names, seats: opponents, counts: COUNTS, countLabel: "Opponents", seatLabel, changed }),
        h(
          "div.controls",
          {},
          button("Deal", deal, { primary: true }),
          button("Full rules", openRules),
          game.id && link("Back to the game", "#tens"),
        ),
        h("dl", {}, definitions("tens", opponents)),
      ),
    );
  }

  draw();
}
