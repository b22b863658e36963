// Handles the keyboard, and keeps a double click or a held key from playing two moves.

const DOUBLE_TAP = 300; // milliseconds
const SAME_SPOT = 20; // pixels
const GAME_KEYS = /^(\S|ArrowLeft|ArrowRight|Escape)$/; // these go to the game even from a drop-down list
const SCROLLERS = ".scroll, .seats, aside"; // in these, the up and down arrows scroll

/** One press is one move: buttons without `data-repeats` ignore a double click's second half, and a held key. */
export function ignoreRepeats() {
  let last;
  const isGuarded = ({ target }) => target.closest("button:not([data-repeats])");

  /** Some phones do not count repeated taps in `event.detail`, so a double tap is recognised by time and distance. */
  const isSecondTap = (event) =>
    event.pointerType === "touch" &&
    event.timeStamp - last?.timeStamp < DOUBLE_TAP &&
    Math.hypot(event.x - last.x, event.y - last.y) < SAME_SPOT;

  function onClick(event) {
    if (isGuarded(event) && (event.detail > 1 || isSecondTap(event))) {
      event.preventDefault();
      event.stopPropagation();
    }
    last = event;
  }

  function onKey(event) {
    if (event.repeat && event.key === "Enter" && isGuarded(event)) event.preventDefault();
  }

  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
}

/**
 * Send key presses to the screen's handler, which `currentHandler` returns. A screen without a game has none.
 *
 * A drop-down list must not swallow the game's keys. So it gives up the focus after a choice by mouse or finger. For
 * someone who came to it by the keyboard, it keeps the focus and the up and down arrows, until a game's key is pressed.
 */
export function sendKeysTo(currentHandler) {
  let usesKeyboard = false;

  function onKey(event) {
    usesKeyboard = true;
    const handler = currentHandler();
    const isForBrowser = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input");
    if (!handler || isForBrowser || document.querySelector("dialog[open]")) return;
    if (event.target.matches("select")) {
      if (!GAME_KEYS.test(event.key)) return;
      event.preventDefault();
      event.target.blur();
    }
    handler(event);
  }

  function onChoice({ target }) {
    if (currentHandler() && !usesKeyboard && target.matches("select")) target.blur();
  }

  addEventListener("keydown", onKey);
  addEventListener("pointerdown", () => (usesKeyboard = false));
  addEventListener("change", onChoice);
}

/** Run the shortcut for a key, if there is one. Else let the arrows move among the cards, which lie in a grid. */
export function handleKey(event, grid, shortcuts) {
  const shortcut = shortcuts[event.key.toLowerCase()];
  if (!shortcut) moveAmongCards(event, grid);
  else if (!event.repeat) shortcut();
}

function moveAmongCards(event, grid) {
  if (!grid) return;
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const scrolls = ["ArrowUp", "ArrowDown"].includes(event.key) && event.target.closest(SCROLLERS);
  if (!step || scrolls) return;
  event.preventDefault();
  const cells = [...grid.children];
  let at = cells.indexOf(document.activeElement);
  if (at < 0) return grid.querySelector("button:not(.gap)")?.focus();
  do at += step;
  while (cells[at]?.matches(".gap"));
  cells[at]?.focus();
}
