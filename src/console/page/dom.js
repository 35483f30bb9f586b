// The functions that make elements. A string only ever becomes a text node or an attribute's value, never markup.

/**
 * The content of an element. A falsy child is left out, so `condition && child` can stand among others.
 * @typedef {Node | string | false | null | undefined} Child
 */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * Makes an HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces the children of an element.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...toNodes(children));
}

/**
 * Works like `fill`, but touches only what differs, so that a refresh keeps the focus, a selection and a click that is
 * under way. Listeners are not carried over.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function refresh(parent, ...children) {
  const oldNodes = [...parent.childNodes];
  const newNodes = toNodes(children);
  for (const [index, node] of newNodes.entries()) {
    if (index < oldNodes.length) update(oldNodes[index], node);
    else parent.append(node);
  }
  for (const node of oldNodes.slice(newNodes.length)) node.remove();
}

/**
 * Makes `current` equal to `wanted`, in place if both are elements with the same tag.
 * @param {ChildNode} current
 * @param {Node} wanted
 */
function update(current, wanted) {
  if (current.isEqualNode(wanted)) return;
  if (!(current instanceof Element && wanted instanceof Element && current.tagName === wanted.tagName)) {
    current.replaceWith(wanted);
    return;
  }
  for (const name of current.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) current.setAttribute(name, value);
  refresh(current, [...wanted.childNodes]);
}

let lastId = 0;

export function uniqueId() {
  lastId += 1;
  return `id${lastId}`;
}

/**
 * Gives a new element its attributes and children.
 * @template {Element} Made
 * @param {Made} element @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/** @param {(Child | Child[])[]} children */
function toNodes(children) {
  /** @type {Node[]} */
  const nodes = [];
  for (const child of children.flat()) {
    if (!child) continue;
    nodes.push(typeof child === "string" ? new Text(child) : child);
  }
  return nodes;
}
