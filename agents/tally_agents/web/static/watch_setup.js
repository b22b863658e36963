// Choosing what to watch: a new game between agents, or a replay file.

import { definitions, seatChoices } from "./agents.js";
import { abandonRequests } from "./api.js";
import { h, paint } from "./dom.js";
import { hasPlayback, openReplay, recordNew } from "./playback.js";
import { selectRules } from "./rules.js";
import { attempt, dismiss } from "./status.js";
import { thisTab } from "./storage.js";
import { SEAT_NAMES } from "./tens_words.js";
import { button, choice, link, note } from "./widgets.js";

export const TITLES = { fifteen: "Tally Fifteen", tens: "Tens" };
const MAX_MEGABYTES = 8; // the server takes no more
const COUNTS = { fifteen: [1], tens: [2, 3, 4, 5, 6, 7, 8] };

export function setUpWatch({ root, menu, open }) {
  const defaults = { game: "fifteen", fifteen: [menu.fifteen.player], tens: [menu.tens.player, "greedy"] };
  let chosen = thisTab.get("watch") ?? defaults;

  function seats() {
    const { names, player } = menu[chosen.game];
    return chosen[chosen.game].map((name) => (names.includes(name) ? name : player));
  }

  function change(changes) {
    abandonRequests(); // a slow game for the earlier choice
    dismiss();
    chosen = { ...chosen, ...changes };
    thisTab.set("watch", chosen);
    draw();
  }

  async function start(load, retry) {
    abandonRequests();
    dismiss();
    await attempt(async () => {
      await load();
      open("#watch");
    }, { retry });
  }

  const watchNew = () => start(() => recordNew(chosen.game, seats()), watchNew);

  function openFile({ target }) {
    const [file] = target.files;
    target.value = ""; // otherwise, choosing the same file again after repairing it would fire no event
    if (file) start(() => read(file), null);
  }

  async function read(file) {
    try {
      if (file.size > MAX_MEGABYTES * 2 ** 20) throw new Error(`a replay has at most ${MAX_MEGABYTES} MB`);
      await openReplay(await file.text(), file.name, 0);
    } catch (error) {
      if (error.name === "AbortError") throw error;
      throw new Error(`Could not open ${file.name}: ${error.reason ?? error.message}`);
    }
  }

  function draw() {
    const { game } = chosen;
    selectRules(game);
    const agents = seatChoices({
      names: menu[game].names,
      seats: seats(),
      counts: COUNTS[game],
      countLabel: "Players",
      seatLabel: (seat) => (game === "tens" ? `${SEAT_NAMES[seat]} is` : "Agent"),
      changed: (names) => change({ [game]: names }),
    });
    const back = hasPlayback() && link("Back to the game", "#watch");
    const picker = h("input", { type: "file", accept: ".json", onchange: openFile });
    paint(
      root,
      h(
        "div.setup.panel",
        {},
        h("h1", {}, "Watch agents play"),
        choice("Game", Object.keys(TITLES), game, (name) => change({ game: name }), (name) => TITLES[name]),
        agents,
        h("div.controls", {}, button("Watch", watchNew, { primary: true }), back),
        h("dl", {}, definitions(game, seats())),
        note("The agents play the whole game before it is shown. An agent that searches can take minutes."),
        h("label", {}, h("span", {}, "Or open a replay"), picker),
        note("A replay is a file of recorded games. To make one, run: tally evaluate AGENT --record FILE"),
      ),
    );
  }

  draw();
}
