// What the browser remembers: for this tab until it closes, and for every tab for good.

const HANDOVER = 1000; // milliseconds for the page before a reload to let go of its lock

function memory(storage) {
  return {
    get(key) {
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
        return true;
      } catch {
        storage.removeItem(key);
        return false;
      }
    },
  };
}

export const thisTab = memory(sessionStorage);
export const everyTab = memory(localStorage);

/** Hold a lock for as long as the page lives. Returns false if another page has it. */
function hold(name) {
  return new Promise((resolve) => {
    const forever = () => new Promise(() => resolve(true));
    navigator.locks.request(name, { signal: AbortSignal.timeout(HANDOVER) }, forever).catch(() => resolve(false));
  });
}

/** Duplicating a tab copies its memory. The first tab holds a lock on its name, so the copy knows to start afresh. */
export async function claimTab() {
  const name = thisTab.get("tab");
  if (!navigator.locks || (name && (await hold(name)))) return;
  sessionStorage.clear();
  thisTab.set("tab", crypto.randomUUID());
  await hold(thisTab.get("tab"));
}
