// The form that asks for the credential that a secured gateway wants.

import { heading, mutedText, notice } from "./components.js";
import { el } from "./dom.js";
import { keepCredential } from "./management.js";

/**
 * @param {string} reason Why the last credential was refused, if there was one.
 * @param {() => void} onSubmit
 */
export function signInForm(reason, onSubmit) {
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
    reason && el("div", { role: "alert" }, notice("bad", reason)),
    el("label", { class: "field" }, "API key or access token", input),
    el("button", { class: "primary" }, "Sign in"),
    mutedText("It is kept in this tab only, and sent only to this gateway."),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keepCredential(input.value.trim());
    onSubmit();
  });
  return form;
}
