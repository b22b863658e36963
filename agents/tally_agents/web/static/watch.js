// The screen that steps through a recorded game between agents.

import { definitions } from "./agents.js";
import { abandonRequests } from "./api.js";
import { h, paint } from "./dom.js";
import { board, counters, news } from "./fifteen_board.js";
import { rememberNames, shortened } from "./names.js";
import { currentPlayback, openReplay } from "./playback.js";
import { paceChoice, pauseOn } from "./pace.js";
import { selectRules } from "./rules.js";
import { attempt, dismiss } from "./status.js";
import { thisTab } from "./storage.js";
import { followMover } from "./tens_seating.js";
import { agentsPanel, logPanel, sheetPanel, table } from "./tens_table.js";
import { setUpWatch, TITLES } from "./watch_setup.js";
import { button, choice, link, listed, note, number, scroller, sideColumn } from "./widgets.js";

/** Name a recorded game in a list, which may cut off the end. So the best score and its agent come first. */
function gameLabel({ deal, agents, scores }) {
  const seats = [...agents.keys()].sort((a, b) => scores[b] - scores[a]);
  return `Deal ${deal}: ${seats.map((seat) => `${number(scores[seat])} by ${shortened(agents[seat])}`).join(", ")}`;
}

export async function watch(screen) {
  const { root, open } = screen;
  let showing = null;
  await attempt(async () => (showing = await currentPlayback()), { retry: () => open() });
  if (!root.isConnected) return null;
  if (!showing) return setUpWatch(screen);
  rememberNames(showing.playback.games.flatMap((game) => game.agents));
  let at = thisTab.get("frame") ?? 0;
  let wanted = showing.playback.index; // the recorded game that the list shows, which may still be on its way
  let pause = null; // while it plays, the wait before the next step
  const last = () => showing.playback.frames.length - 1;

  function player() {
    const repeats = { "data-repeats": true };
    const slider = { type: "range", "aria-label": "Step", max: last(), value: at };
    return h(
      "div.player",
      {},
      h(
        "div.controls",
        {},
        button("Back", () => go(at - 1), { off: at === 0, ...repeats }),
        button(pause ? "Pause" : "Play", () => go(at === last() ? 0 : at, !pause), { primary: true, key: "play" }),
        button("Step", () => go(at + 1), { off: at === last(), ...repeats }),
      ),
      h(
        "div.track",
        {},
        h("input", { ...slider, oninput: ({ target }) => go(target.valueAsNumber) }),
        h("span.position", {}, `${at} / ${last()}`),
      ),
    );
  }

  function sourcePanel() {
    const { playback, file } = showing;
    const { agents } = playback.games[playback.index];
    const options = Object.entries(playback.variant).map(([option, value]) => `${option} is ${value}`);
    return h(
      "div.source.panel",
      {},
      h("h2", {}, `${TITLES[playback.game]}, played by ${listed([...new Set(agents)].map(shortened))}`),
      options.length > 0 && h("p.variant", {}, `Not the standard game: ${listed(options)}.`),
      file && note(`From ${file}`),
      file && choice("Recorded game", [...playback.games.keys()], wanted, switchTo, (i) => gameLabel(playback.games[i])),
      playback.game === "fifteen" && h("dl", {}, definitions("fifteen", agents)),
      h("div.controls", {}, paceChoice(), link("Watch another", "#watch/new")),
    );
  }

  /** What a language model wrote for its latest move. */
  function replyPanel() {
    const latest = showing.playback.frames.findLast((frame, step) => step <= at && "reply" in frame);
    return latest && h("div.reply.panel", {}, h("h2", {}, "The model's latest reply"), scroller("Reply", latest.reply));
  }

  function draw() {
    const { game, frames } = showing.playback;
    const view = frames[at];
    if (game === "fifteen") {
      const message = news(view) || (view.picked.length ? "The agent picks these cards." : "The cards are dealt.");
      const aside = sideColumn(replyPanel(), sourcePanel());
      return paint(root, h("div.fifteen", {}, counters(view), board(view), h("p.message", {}, message), player(), aside));
    }
    const log = frames.slice(0, at + 1).flatMap((frame) => frame.log);
    const aside = sideColumn(replyPanel(), sourcePanel(), sheetPanel(view), logPanel(view, log), agentsPanel(view));
    paint(root, h("div.tens", {}, h("section", {}, table(view, log), h("div.near-seat.panel", {}, player())), aside));
    followMover(view);
  }

  function go(frame, playing = false) {
    at = Math.max(0, Math.min(frame, last()));
    thisTab.set("frame", at);
    const newPause = playing && at < last() ? pauseOn(showing.playback.frames[at]) : null;
    newPause?.then(() => pause === newPause && root.isConnected && go(at + 1, true));
    pause = newPause;
    draw();
  }

  /** Show another of the replay's games. If that fails, the drop-down list goes back to the game on the screen. */
  async function switchTo(index) {
    abandonRequests();
    dismiss();
    pause = null;
    wanted = index;
    await attempt(async () => {
      await openReplay(showing.text, showing.file, index);
      showing = await currentPlayback();
      at = 0;
    }, { retry: null });
    if (wanted === index) wanted = showing.playback.index;
    go(at);
  }

  selectRules(showing.playback.game);
  go(at, showing.playing);
  showing.playing = false;
  return ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) go(at + step);
  };
}
