// The form fields for an input schema. They yield JSON as text, so that a number keeps every digit that was typed.

import { mutedText } from "./components.js";
import { el, uniqueId } from "./dom.js";
import { jsonError } from "./format.js";

/** @import { Schema } from "./types.js" */
/**
 * A form field. `json` returns its value, or `undefined` while it is empty.
 * @typedef {{ element: HTMLElement, json: () => string | undefined }} Field
 */

/** Objects below this depth are typed as JSON. */
const DEEPEST_GROUP = 2;

/**
 * Returns the fields for the properties of an object, the required ones first.
 * @param {Schema} schema
 * @param {string} [omitted] A property that gets no field.
 * @returns {Field}
 */
export function fieldsOf(schema, omitted, depth = 0) {
  const required = new Set(Array.isArray(schema.required) ? schema.required : []);
  const properties = Object.entries(schema.properties ?? {}).filter(([name]) => name !== omitted);
  properties.sort(([a], [b]) => Number(required.has(b)) - Number(required.has(a)));
  const element = el("div", { class: "stack" });
  /** @type {Map<string, Field>} */
  const fields = new Map();
  for (const [name, property] of properties) {
    const field = labelledField(name, property ?? {}, required.has(name), depth);
    fields.set(name, field);
    element.append(field.element);
  }
  return { element, json: () => objectJson(fields) };
}

/**
 * Returns `text` if it is JSON, and otherwise throws an error that calls it `name`.
 * @param {string} name
 * @param {string} text
 */
export function checkedJson(name, text) {
  const error = jsonError(text);
  if (error) throw new Error(`${name} is not JSON: ${error}`);
  return text;
}

/**
 * Returns the JSON of an object with the fields that are filled in, if there are any.
 * @param {Map<string, Field>} fields
 */
function objectJson(fields) {
  const members = [];
  for (const [name, field] of fields) {
    const value = field.json();
    if (value !== undefined) members.push(`${JSON.stringify(name)}:${value}`);
  }
  return members.length ? `{${members.join(",")}}` : undefined;
}

/** @param {string} name @param {Schema} schema @param {boolean} isRequired @param {number} depth @returns {Field} */
function labelledField(name, schema, isRequired, depth) {
  const id = uniqueId();
  const hintId = uniqueId();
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

/**
 * Returns the element into which one value is entered.
 * @param {string} name
 * @param {Schema} schema
 * @param {import("./dom.js").Attributes} attributes
 * @returns {Field}
 */
function control(name, schema, attributes) {
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  if (Array.isArray(choices)) {
    const options = choices.map((choice) => el("option", { value: JSON.stringify(choice) }, displayText(choice)));
    const element = el("select", attributes, el("option", { value: "" }, "(not set)"), options);
    return { element, json: () => element.value || undefined };
  }
  const tag = takesJson(schema) ? "textarea" : "input";
  const element = el(tag, { ...attributes, placeholder: placeholderOf(schema), autocomplete: "off" });
  return { element, json: () => enteredJson(name, schema, element.value) };
}

/**
 * Returns the JSON for the text that was entered into a field.
 * @param {string} name
 * @param {Schema} schema
 * @param {string} text
 */
function enteredJson(name, schema, text) {
  if (!text) return undefined;
  if (takesJson(schema)) return checkedJson(name, text);
  // Text that is not a number goes as a string, and the gateway says what it expected.
  if (schema.type === "string" || jsonError(text)) return JSON.stringify(text);
  return text;
}

/** @param {Schema} schema */
function takesJson(schema) {
  return schema.type === "array" || schema.type === "object";
}

/** @param {Schema} schema */
function placeholderOf(schema) {
  if (schema.default !== undefined) return displayText(schema.default);
  if (schema.type === "array") return "[ … ]";
  if (schema.type === "object") return "{ … }";
  return undefined;
}

/** @param {unknown} value */
function displayText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}
