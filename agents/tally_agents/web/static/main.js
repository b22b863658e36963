// The page's entry point. It shows the screen that the address's hash names.

import { rememberMenu } from "./agents.js";
import { abandonRequests, ask } from "./api.js";
import { h } from "./dom.js";
import { playFifteen } from "./fifteen.js";
import { front } from "./front_page.js";
import { ignoreRepeats, sendKeysTo } from "./input.js";
import { listAgents, openRules, selectRules } from "./rules.js";
import { attempt, dismiss } from "./status.js";
import { claimTab } from "./storage.js";
import { playTens } from "./tens.js";
import { setUpTens } from "./tens_setup.js";
import { watch } from "./watch.js";
import { setUpWatch } from "./watch_setup.js";

// A screen draws into its own element, and may return a handler for keys.
const SCREENS = {
  "#fifteen": playFifteen,
  "#tens": playTens,
  "#tens/new": setUpTens,
  "#watch": watch,
  "#watch/new": setUpWatch,
};
let onKey;

/** Show the screen that has this hash. With no argument, restart the current screen. */
function open(hash = location.hash) {
  if (hash === location.hash) attempt(route);
  else location.hash = hash;
}

async function route() {
  abandonRequests();
  onKey = null;
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close(); // it belongs to the last screen
  const root = h("div.screen", { tabindex: -1 });
  document.querySelector("main").replaceChildren(root);
  root.focus({ preventScroll: true });
  for (const link of document.querySelectorAll("nav a:not(.brand)")) {
    link.setAttribute("aria-current", location.hash.startsWith(link.hash) && "page");
  }
  selectRules(location.hash.match(/fifteen|tens/)?.[0]);
  const menu = await ask("menu"); // each time, as a restarted server may have other agents
  rememberMenu(menu);
  listAgents(menu);
  onKey = await (SCREENS[location.hash] ?? front)({ root, menu, open });
}

ignoreRepeats();
document.querySelector("#open-rules").onclick = openRules;
await claimTab();
sendKeysTo(() => onKey);
addEventListener("hashchange", () => {
  dismiss();
  open();
});
open();
