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

/** Call this after each drawing. Only a new view scrolls the box, so picking a card leaves it where it is. */
export function followMover(view) {
  if (view !== followedView) {
    followedView = view;
    scrollToMover();
  }
  countHiddenSeats();
}

/** Scroll to the seat that has just moved, or else to the one that is to move. */
function scrollToMover() {
  const box = document.querySelector(".seats");
  const seat = box?.querySelector(".latest") ?? box?.querySelector(`.seat[data-key="${followedView.mover}"]`);
  if (seat) box.scrollTop = seat.offsetTop - (box.clientHeight - seat.offsetHeight) / 2;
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

addEventListener("resize", scrollToMover);
new ResizeObserver(countHiddenSeats).observe(document.querySelector("main"));
