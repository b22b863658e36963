// The pieces that every screen is made of.

import { h, when } from "./dom.js";

const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["clubs", "diamonds", "hearts", "spades"];
const SIGNS = { clubs: "♣", diamonds: "♦", hearts: "♥", spades: "♠" };
const NOT_EMOJI = "\uFE0E";

export const number = (value) => Math.round(value).toLocaleString("en").replace("-", "−");
export const signed = (value) => (value > 0 ? "+" : "") + number(value);
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const listed = (words) => new Intl.ListFormat("en-GB").format(words);

/** A face-up card: a button if it has an onclick. `look` adds classes, such as ".ringed.dealt". */
export function card(id, { picked = false, look = "", ...attributes } = {}) {
  const rank = RANKS[id % RANKS.length];
  const suit = SUITS[Math.floor(id / RANKS.length)];
  const role = attributes.onclick ? { "aria-pressed": String(picked) } : { role: "img" };
  return h(
    `${attributes.onclick ? "button" : "span"}.card.${suit}${when(picked, "picked")}${look}`,
    { "aria-label": `${rank} of ${suit}`, ...role, ...attributes },
    h("b", {}, rank),
    h("i", {}, SIGNS[suit] + NOT_EMOJI),
  );
}

export const smallCards = (ids) => h("span.small", {}, ids.map((id) => card(id)));

/** A button. With `off` it does nothing, but unlike a disabled button it keeps the keyboard's focus. */
export function button(label, onclick, { primary = false, off = false, key = label, ...attributes } = {}) {
  const state = { onclick: off ? null : onclick, "aria-disabled": off && "true", "data-key": key };
  return h(`button.action${when(primary, "primary")}`, { ...state, ...attributes }, label);
}

export const link = (label, href) => h("a.action", { href, "data-key": href }, label);

export const stat = (label, value) =>
  h("div.stat", {}, h("span", {}, label), h("strong", { "data-stat": label }, value));

/** A labelled drop-down list. `text` gives the words for an option. */
export function choice(label, options, value, onchange, text = String) {
  const items = options.map((option) => h("option", { value: option, selected: option === value }, text(option)));
  const changed = ({ target }) => onchange(options[target.selectedIndex]);
  const list = h("select", { onchange: changed, "aria-label": label }, items);
  return h("label", { "data-key": label }, h("span", {}, label), list);
}

export const note = (...text) => h("p.note", {}, text);

export const row = (cells, tag = "td") => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));

/** A box that scrolls, which the keyboard can reach. */
export const scroller = (label, ...children) =>
  h("div.scroll", { tabindex: 0, role: "group", "aria-label": label }, children);

/** The panels beside a game, or below it on a phone. The keyboard can reach them to scroll. */
export const sideColumn = (...panels) => h("aside", { tabindex: 0, "aria-label": "Details and settings" }, panels);
