// What the browser remembers: for this tab until it closes, and for every tab for good.

function memory(storage) {
  const unsaved = new Map(); // what did not fit, which lasts until the page is left
  return {
    get(key) {
      if (unsaved.has(key)) return unsaved.get(key);
      try {
        return JSON.parse(storage.getItem(key));
      } catch {
        return null;
      }
    },
    /** Returns whether the value fitted. */
    set(key, value) {
      try {
        storage.setItem(key, JSON.stringify(value));
        unsaved.delete(key);
        return true;
      } catch {
        storage.removeItem(key);
        unsaved.set(key, value);
        return false;
      }
    },
  };
}

export const thisTab = memory(sessionStorage);
export const everyTab = memory(localStorage);

/** Hold a lock for as long as the page lives. */
const hold = (name) => new Promise((granted) => navigator.locks.request(name, () => new Promise(() => granted())));

/**
 * Duplicating a tab copies its memory, and the copy must start afresh. So a page holds a lock, and notes its name until
 * it is left. Only a copy finds the name of a lock that is held, however slow a reload is.
 */
export async function claimTab() {
  if (!navigator.locks) return;
  const { held } = await navigator.locks.query();
  if (held.some((lock) => lock.name === thisTab.get("lock"))) sessionStorage.clear();
  const name = crypto.randomUUID();
  await hold(name);
  thisTab.set("lock", name);
  addEventListener("pagehide", () => thisTab.set("lock", null));
  addEventListener("pageshow", () => thisTab.set("lock", name));
}
