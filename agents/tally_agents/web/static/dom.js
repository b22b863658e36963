// Building blocks. Everything is made as nodes, never as markup, so a name can only ever be text.

const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = { clubs: "♣", diamonds: "♦", hearts: "♥", spades: "♠" };

/** An element from "tag.class.class", its attributes and handlers, and its children. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(2).filter((child) => child !== false && child != null));
  return element;
}

/** A face-up card: a button if it has an onclick. */
export function card(id, { picked = false, look = "", ...attributes } = {}) {
  const rank = RANKS[id % 13];
  const [suit, sign] = Object.entries(SUITS)[Math.floor(id / 13)];
  const role = attributes.onclick ? { "aria-pressed": String(picked) } : { role: "img" };
  return h(
    `${attributes.onclick ? "button" : "span"}.card.${suit}.${picked ? "picked" : ""}.${look}`,
    { "aria-label": `${rank} of ${suit}`, ...role, ...attributes },
    h("b", {}, rank),
    h("i", {}, sign + "\uFE0E"),
  );
}

export const smallCards = (ids) => h("span.small", {}, ids.map((id) => card(id)));

export const button = (label, onclick, { look = "", key = label, ...attributes } = {}) =>
  h(`button.action.${look}`, { onclick, "data-key": key, ...attributes }, label);

export const stat = (label, value) =>
  h("div.stat", {}, h("span", {}, label), h("strong", { "data-stat": label }, value.toLocaleString("en")));

/** A labelled list. With `byIndex`, the value is the position of the choice rather than its text. */
export function choice(label, options, value, onchange, byIndex = false) {
  const items = options.map((text, i) => h("option", { selected: (byIndex ? i : text) === value }, String(text)));
  const changed = ({ target }) => onchange(byIndex ? target.selectedIndex : options[target.selectedIndex]);
  return h("label", {}, h("span", {}, label), h("select", { onchange: changed, "data-key": label }, items));
}

/** Lists to choose how many agents sit down, and which. It edits `seats` in place. */
export function seatChoices(seats, names, counts, noun, changed) {
  const resize = (count) => {
    seats.splice(count, Infinity, ...Array(Math.max(0, count - seats.length)).fill(seats.at(-1)));
    changed();
  };
  return [
    counts.length > 1 && choice(`${noun}s`, counts, seats.length, resize),
    ...seats.map((name, i) => choice(counts.length > 1 ? `${noun} ${i + 1}` : noun, names, name, (n) => (seats[i] = n))),
  ];
}

/** Replace a screen's contents, keeping the keyboard's focus on the same control or the nearest useful one. */
export function paint(root, ...children) {
  const key = root.contains(document.activeElement) && document.activeElement.dataset.key;
  root.replaceChildren(...children.filter(Boolean));
  if (!key) return;
  const usable = [...root.querySelectorAll("[data-key]:enabled")];
  const next = usable.find((e) => e.dataset.key === key) ?? root.querySelector("button.card") ?? usable[0];
  next?.focus({ preventScroll: true });
}

/** Arrow keys move among the cards of a grid or a hand. */
export function arrowKeys(event, root, columns) {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const places = [...(root.querySelector(".board, .hand")?.children ?? [])];
  if (!step || event.target.matches("select") || !places.length) return;
  event.preventDefault();
  let at = places.indexOf(document.activeElement);
  if (at < 0) return root.querySelector("button.card")?.focus();
  do at += step;
  while (places[at] && !places[at].matches("button"));
  places[at]?.focus();
}

export const announce = (text) => (document.querySelector("#announcer").textContent = text);
