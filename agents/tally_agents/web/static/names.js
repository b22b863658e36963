// Shortens the long names of agents, such as the paths of runs, where a whole name would crowd out other text.

const LONGEST_NAME = 20; // characters

const knownNames = new Set();

/** Note some agents' names, so that no other name is shortened to a part that they share. */
export function rememberNames(names) {
  for (const name of names) knownNames.add(name);
}

export const isLong = (name) => name.length > LONGEST_NAME;

/** Return a short name as it is. Of a long name, return the last part that no other known name contains. */
export function shortened(name) {
  if (!isLong(name)) return name;
  const others = [...knownNames].filter((other) => other !== name);
  const length = LONGEST_NAME - 2; // leaves room for an ellipsis at each end
  const tail = name.slice(-length);
  if (!others.some((other) => other.endsWith(tail))) return `…${tail}`;
  for (let start = name.length - length - 1; start >= 0; start--) {
    const part = name.slice(start, start + length);
    if (!others.some((other) => other.includes(part))) return `${start ? "…" : ""}${part}…`;
  }
  return name;
}
