// The box that holds the seats of Tens. In a small window it scrolls, follows the play, and counts the hidden seats.

import { h, when } from "./dom.js";

const FEW_PLAYERS = 4; // up to here, the seats have room for larger cards
const SLACK = 4; // pixels of a seat that may be cut off before it counts as hidden

let followedView = null;

/** Put the drawn seats of a view in their box. */
export function seating(view, seats) {
  const size = when(view.seats.length > FEW_PLAYERS, "crowded");
  const attributes = { "data-key": Boolean(view.result), tabindex: 0, role: "group", "aria-label": "Players" };
  return h("div.seating", {}, h(`div.seats${size}`, { ...attributes, onscroll: countHiddenSeats }, seats));
}

/** Call this after each drawing. For a new view it scrolls to the seat that just moved, or else that is to move. */
export function followMover(root, view) {
  const box = root.querySelector(".seats");
  const seat = box.querySelector(".latest") ?? box.querySelector(`.seat[data-key="${view.mover}"]`);
  if (seat && view !== followedView) box.scrollTop = seat.offsetTop - (box.clientHeight - seat.offsetHeight) / 2;
  followedView = view;
  countHiddenSeats();
}

/** Count the seats that are cut off at each edge of the box. The style sheet shows the counts. */
function countHiddenSeats() {
  const box = document.querySelector(".seats");
  if (!box) return;
  const { top, bottom } = box.getBoundingClientRect();
  const seats = [...box.children].map((seat) => seat.getBoundingClientRect());
  box.parentNode.dataset.above = seats.filter((seat) => seat.top < top - SLACK).length;
  box.parentNode.dataset.below = seats.filter((seat) => seat.bottom > bottom + SLACK).length;
}

new ResizeObserver(countHiddenSeats).observe(document.querySelector("main"));
