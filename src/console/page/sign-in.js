// Asks for the credential that a secured gateway wants.

import { heading, mutedText, notice } from "./components.js";
import { el } from "./dom.js";
import { keepCredential } from "./management.js";

/** @param {string} refusal Why the last credential did not do, if there was one. @param {() => void} entered */
export function signInForm(refusal, entered) {
  const input = el("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    // Anything else cannot go into a header.
    pattern: "\\s*[!-~]+\\s*",
    title: "The key or token alone, without spaces",
  });
  const form = el(
    "form",
    { class: "card sign-in stack padded" },
    heading("Sign in"),
    el("p", {}, "This gateway is secured. Your credential needs the scope ", el("code", {}, "toolgate:read"), "."),
    refusal && el("div", { role: "alert" }, notice("bad", refusal)),
    el("label", { class: "field" }, "API key or access token", input),
    el("button", { class: "primary" }, "Sign in"),
    mutedText("It is kept in this tab only, and sent only to this gateway."),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keepCredential(input.value.trim());
    entered();
  });
  return form;
}
