// This tab's game on the server.

import { ask } from "./api.js";
import { dismiss, notify } from "./status.js";
import { thisTab } from "./storage.js";

const GONE = 404;
const GONE_NOTICE = "Your game is gone: the server was restarted, or dropped it as idle. You can play a new one.";

export class Game {
  /** `reopen` starts the screen again, for when the server has lost the game. */
  constructor(name, reopen) {
    this.name = name;
    this.reopen = reopen;
  }

  get id() {
    return thisTab.get(this.name);
  }

  async deal(agents = []) {
    const view = await ask("new", { game: this.name, agents, replaces: this.id, paced: true }, "Dealing…");
    thisTab.set(this.name, view.id);
    return view;
  }

  /** Ask about the game. If it is gone, the screen starts again, and this fails as an abandoned request does. */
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

  /** Change the game as it stands in `view`. If the server is past that step, it only sends the present view. */
  async change(view, route, body = {}, label = undefined) {
    const next = await this.ask(route, { step: view.step, ...body }, label);
    dismiss();
    return next;
  }
}
