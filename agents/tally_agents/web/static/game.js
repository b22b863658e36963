// The page's handle on a game that the server holds. Each tab has at most one game of each kind.

import { abandonRequests, ask, tell } from "./api.js";
import { confirmed, dismiss, notify } from "./status.js";
import { thisTab } from "./storage.js";

const GONE = 404;
const GONE_NOTICE = "Your game is gone. The server was restarted, or it needed the room for newer games.";

export class Game {
  /** `reopen` starts the screen again, for when the server has lost the game. */
  constructor(name, reopen) {
    this.name = name;
    this.reopen = reopen;
  }

  get id() {
    return thisTab.get(this.name);
  }

  /** The screen says whether there is a game that the person would be sorry to lose. */
  set isUnderWay(value) {
    thisTab.set(`${this.name} is under way`, value);
  }

  async mayBeReplaced() {
    return !this.id || !thisTab.get(`${this.name} is under way`) || confirmed();
  }

  /** The old game stays on the server until the new one has come, so a deal that fails or hangs loses nothing. */
  async deal(agents = []) {
    abandonRequests();
    const view = await ask("new", { game: this.name, agents }, "Dealing…");
    if (this.id) tell("leave", { id: this.id });
    thisTab.set(this.name, view.id);
    return view;
  }

  /** Send a request about the game. If the server has lost the game, restart the screen and throw an AbortError. */
  async ask(route, body = {}, label = undefined) {
    const id = this.id;
    try {
      return await ask(route, { id, ...body }, label);
    } catch (error) {
      if (error.status !== GONE) throw error;
      if (id === this.id) {
        thisTab.set(this.name, null);
        notify(GONE_NOTICE);
        this.reopen();
      }
      throw new DOMException(error.message, "AbortError");
    }
  }

  /** Send a move for the position in `view`. If the game has moved on, the reply is its view marked `outdated`. */
  async change(view, route, body = {}, label = undefined) {
    const next = await this.ask(route, { step: view.step, ...body }, label);
    dismiss();
    return next;
  }
}
