// Form fields for an input schema. They yield JSON as text, so that a number keeps every digit that was typed.

import { mutedText } from "./components.js";
import { el, uniqueId } from "./dom.js";
import { jsonError } from "./format.js";

/** @import { Schema } from "./types.js" */
/** @typedef {{ element: HTMLElement, json: () => string | undefined }} Field An empty one has no JSON. */

/** Objects below this depth are typed as JSON. */
const DEEPEST_GROUP = 2;

/** @param {Schema} schema An object's. @param {string} [omitted] A property that gets no field. @returns {Field} */
export function fieldsOf(schema, omitted, depth = 0) {
  /** @type {(name: string) => boolean} */
  const isRequired = (name) => Array.isArray(schema.required) && schema.required.includes(name);
  const fields = Object.entries(schema.properties ?? {})
    .filter(([name]) => name !== omitted)
    .sort(([a], [b]) => Number(isRequired(b)) - Number(isRequired(a)))
    .map(([name, property]) => ({ name, ...field(name, property ?? {}, isRequired(name), depth) }));
  return {
    element: el(
      "div",
      { class: "stack" },
      fields.map(({ element }) => element),
    ),
    json() {
      const members = fields.flatMap(({ name, json }) => {
        const value = json();
        return value === undefined ? [] : [`${JSON.stringify(name)}:${value}`];
      });
      return members.length ? `{${members.join(",")}}` : undefined;
    },
  };
}

/** @param {string} name @param {string} text */
export function checkedJson(name, text) {
  const fault = jsonError(text);
  if (fault) throw new Error(`${name} is not JSON: ${fault}`);
  return text;
}

/** @param {string} name @param {Schema} schema @param {boolean} isRequired @param {number} depth @returns {Field} */
function field(name, schema, isRequired, depth) {
  const [id, hintId] = [uniqueId(), uniqueId()];
  const kind = mutedText([schema.format ?? schema.type, isRequired && "required"].filter(Boolean).join(", "));
  const hint = el("p", { id: hintId, class: "hint" }, String(schema.description ?? ""));
  if (Object.keys(schema.properties ?? {}).length && depth < DEEPEST_GROUP) {
    const { element, json } = fieldsOf(schema, undefined, depth + 1);
    return {
      element: el("fieldset", {}, el("legend", {}, el("code", {}, name), " ", kind), hint, element),
      json: () => json() ?? (isRequired ? "{}" : undefined),
    };
  }
  const attributes = { id, "aria-describedby": hintId, "aria-required": String(isRequired), spellcheck: "false" };
  const { element, json } = control(name, schema, attributes);
  const label = el("p", { class: "row" }, el("label", { for: id }, el("code", {}, name)), kind);
  return { element: el("div", { class: "field" }, label, element, hint), json };
}

/** @param {string} name @param {Schema} schema @param {import("./dom.js").Attributes} attributes @returns {Field} */
function control(name, schema, attributes) {
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  if (Array.isArray(choices)) {
    const options = choices.map((choice) => el("option", { value: JSON.stringify(choice) }, written(choice)));
    const element = el("select", attributes, el("option", { value: "" }, "(not set)"), options);
    return { element, json: () => element.value || undefined };
  }
  const outline = schema.type === "array" ? "[ … ]" : schema.type === "object" ? "{ … }" : undefined;
  const placeholder = schema.default === undefined ? outline : written(schema.default);
  const element = el(outline ? "textarea" : "input", { ...attributes, placeholder, autocomplete: "off" });
  const json = () => {
    const text = element.value;
    if (!text) return undefined;
    if (outline) return checkedJson(name, text);
    // What is no number goes as a string, and the gateway says what it expected.
    return schema.type === "string" || jsonError(text) ? JSON.stringify(text) : text;
  };
  return { element, json };
}

/** @param {unknown} value */
function written(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}
