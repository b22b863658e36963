// Watching agents and replays. The server sends a whole game as a list of views.

import { ask, inTurn } from "./api.js";
import { button, choice, h, paint, seatChoices } from "./dom.js";
import { fifteenTable } from "./fifteen.js";
import { heading, seatPanel, sidebar } from "./tens_table.js";

const TITLES = { fifteen: "Tally Fifteen", tens: "Tens" };
const PACE = 900; // milliseconds a step
const SAVED = "film";

export function watch(root, agents) {
  const seats = { fifteen: [agents.fifteen[0]], tens: [agents.tens[0], "greedy"] };
  let film = JSON.parse(sessionStorage.getItem(SAVED));
  let [game, at] = [film?.game ?? "fifteen", Number(sessionStorage.getItem("frame"))];
  let file, timer;
  const [setup, controls, stage] = [h("div.panel.row"), h("div.row.controls"), h("div")];
  const slider = h("input", { type: "range", "aria-label": "Step", oninput: () => go(slider.valueAsNumber) });
  root.append(setup, controls, slider, stage);

  function drawSetup() {
    const label = ({ deal, agents: names, scores }) => `Deal ${deal}: ${names.map((name, i) => `${name} ${scores[i]}`).join(", ")}`;
    const opened = ({ target }) => target.files[0] && load(target.files[0], 0);
    paint(
      setup,
      choice("Game", Object.values(TITLES), TITLES[game], (title) => {
        game = Object.keys(TITLES).find((key) => TITLES[key] === title);
        drawSetup();
      }),
      ...seatChoices(seats[game], agents[game], game === "tens" ? [2, 3, 4, 5, 6, 7, 8] : [1], "Player", drawSetup),
      button("Watch", () => inTurn(async () => start(await ask("watch", { game, agents: seats[game] }), null)), { look: "primary" }),
      h("label", {}, h("span", {}, "Or open a replay"), h("input", { type: "file", accept: ".json", "data-key": "file", onchange: opened })),
      file && choice("Recorded game", film.games.map(label), film.index, (index) => load(file, index), true),
    );
  }

  function draw() {
    slider.hidden = !film;
    if (!film) return;
    const [view, last] = [film.frames[at], film.frames.length - 1];
    Object.assign(slider, { max: last, value: at });
    paint(
      controls,
      button("Back", () => go(at - 1), { disabled: at === 0 }),
      button(timer ? "Pause" : "Play", toggle, { look: "primary", key: "play" }),
      button("Step", () => go(at + 1), { disabled: at === last }),
      h("span.position", {}, `${film.games[film.index].agents.join(", ")} · ${at} / ${last}`),
    );
    if (film.game === "fifteen") return paint(stage, fifteenTable(view));
    const log = film.frames.slice(Math.max(0, at - 40), at + 1).flatMap((frame) => frame.log);
    const table = h("section", {}, heading(view), h("div.seats", {}, view.seats.map((_, seat) => seatPanel(view, seat))));
    paint(stage, h("div.columns.wide", {}, table, sidebar(view, log)));
  }

  function go(frame, playing = false) {
    if (!film || !root.isConnected) return;
    clearTimeout(timer);
    at = Math.max(0, Math.min(frame, film.frames.length - 1));
    timer = playing && at < film.frames.length - 1 && setTimeout(() => go(at + 1, true), PACE);
    sessionStorage.setItem("frame", at);
    draw();
  }

  const toggle = () => go(at === film.frames.length - 1 ? 0 : at, !timer);
  const load = (chosen, index) => inTurn(async () => start(await ask(`replay?game=${index}`, chosen), chosen));

  function start(next, source) {
    [film, file] = [next, source];
    const text = JSON.stringify(film);
    if (text.length < 2e6) sessionStorage.setItem(SAVED, text);
    else sessionStorage.removeItem(SAVED); // it would not fit
    drawSetup();
    go(0, !source);
  }

  drawSetup();
  draw();
  return ({ key, target }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step && !target.matches("select, input")) go(at + step);
  };
}
