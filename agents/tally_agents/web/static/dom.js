// Makes elements, and updates the page in place. No markup is ever parsed, so an agent's name cannot inject any.

const HANDLERS = ["onclick", "onchange", "oninput", "onscroll"];

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child !== false && child != null && child !== "")
    .map((child) => (child instanceof Node ? child : new Text(child)));

/**
 * Make an element from a selector such as "div.seat.panel", its attributes and handlers, and its children.
 * The attribute `data-key` tells it from its siblings, so that `paint` can match it with an existing element.
 */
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

/** Return ".name" to add to a selector for `h` if the condition holds, and otherwise nothing. */
export const when = (condition, name) => (condition ? `.${name}` : "");

/** `paint` takes an old and a new node for the same thing if they have the same tag, first class and key. */
const identity = (node) => `${node.nodeName} ${node.classList?.[0]} ${node.dataset?.key}`;

/** Make `parent` hold these children. Matching elements are updated in place, and keep their focus and scrolling. */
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
  const value = fresh.value; // read it now: a `select` loses its value when its options move to `old`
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
