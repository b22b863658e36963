// Making elements, and updating the page in place. Nothing is ever made from markup, so a name can only be text.

const HANDLERS = ["onclick", "onchange", "oninput"];

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child !== false && child != null && child !== "")
    .map((child) => (child instanceof Node ? child : new Text(child)));

/** An element from "tag.class.class", its attributes and handlers, and its children. `data-key` names it for `paint`. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** A class for a selector of `h`, if a condition holds. */
export const when = (condition, name) => (condition ? `.${name}` : "");

/** Nodes with the same identity are the same thing at two times. */
const identity = (node) => `${node.nodeName} ${node.classList?.[0]} ${node.dataset?.key}`;

/** Make `parent` hold these children. Elements that it has already stay, with their focus, scroll and pending clicks. */
export function paint(parent, ...children) {
  const unused = [...parent.childNodes];
  const wanted = nodes(children).map((fresh) => {
    const index = unused.findIndex((old) => identity(old) === identity(fresh));
    return index < 0 ? fresh : update(unused.splice(index, 1)[0], fresh);
  });
  for (const old of unused) old.remove();
  wanted.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function update(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  const value = fresh.value; // a list forgets it once its options are taken away
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) old[handler] = fresh[handler];
  paint(old, ...fresh.childNodes);
  if (old.matches("select, [type=range]") && old.value !== value) old.value = value;
  return old;
}
