// Makes elements. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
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

/** @param {Element} parent @param {(Child | Child[])[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

/**
 * Like `fill`, but touches only what differs, so that a refresh keeps the focus, a selection and a click under way.
 * Listeners are not carried over.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function refresh(parent, ...children) {
  const [old, fresh] = [[...parent.childNodes], present(children)];
  fresh.forEach((node, index) => {
    const kept = old[index];
    if (!kept) parent.append(node);
    else if (kept.isEqualNode(node)) return;
    else if (kept instanceof Element && node instanceof Element && kept.tagName === node.tagName) {
      for (const name of kept.getAttributeNames()) if (!node.hasAttribute(name)) kept.removeAttribute(name);
      for (const { name, value } of node.attributes) kept.setAttribute(name, value);
      refresh(kept, [...node.childNodes]);
    } else kept.replaceWith(node);
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

let ids = 0;

export function uniqueId() {
  return `id${++ids}`;
}

/**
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
function present(children) {
  return children.flat().flatMap((child) => (child ? [typeof child === "string" ? new Text(child) : child] : []));
}
