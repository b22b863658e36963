// Shortens the long names of agents, such as the paths of runs, where a whole name would crowd out other text.

const LONGEST_NAME = 20; // characters
const SEPARATORS = /[/\\,_ -]/g; // a part of a name ends before one of these
const LEADING_ELLIPSIS = "…\u2060"; // with a word joiner, so that no line ends after it

const knownNames = new Set();

/** Note some agents' names, so that no other name is shortened to a part that they share. */
export function rememberNames(names) {
  for (const name of names) knownNames.add(name);
}

export const isLong = (name) => name.length > LONGEST_NAME;

/** Return a short name as it is. Of a long name, return the end, or else the first part that no other name has. */
export function shortened(name) {
  if (!isLong(name)) return name;
  const others = [...knownNames].filter((other) => other !== name);
  const length = LONGEST_NAME - 2; // leaves room for an ellipsis at each end
  const tail = name.slice(-length);
  if (!others.some((other) => other.endsWith(tail))) return LEADING_ELLIPSIS + tail;
  for (const { index: end } of name.matchAll(SEPARATORS)) {
    const part = name.slice(Math.max(end - length, 0), end);
    const isOwn = end >= length && !others.some((other) => other.includes(part));
    if (isOwn) return `${end > length ? LEADING_ELLIPSIS : ""}${part}…`;
  }
  return name;
}
