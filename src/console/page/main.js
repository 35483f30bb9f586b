// The frame around the pages: which one the address names, who is reading, and the keys that work everywhere.

import { accountPage } from "./account.js";
import { forgetActivity } from "./activity.js";
import { apiPage } from "./api.js";
import { button, dropdown, heading, link, mutedText, notice } from "./components.js";
import { el, fill } from "./dom.js";
import { feedbackPage } from "./feedback.js";
import { messageOf } from "./format.js";
import { Problem, forgetCredential, get, hasCredential, session } from "./management.js";
import { overviewPage } from "./overview.js";
import { PageContext } from "./page-context.js";
import { signInForm } from "./sign-in.js";

/** @import { Account } from "./types.js" */

const THEME = "toolgate.theme";
const THEMES = ["System", "Light", "Dark"];

const [bar, banner, main] = ["bar", "trouble", "page"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);
const theme = dropdown("Theme", THEMES, () => {
  localStorage.setItem(THEME, theme.value);
  applyTheme();
});
let stay = new AbortController();

theme.value = localStorage.getItem(THEME) ?? THEMES[0];
applyTheme();
addEventListener("hashchange", open);
addEventListener("keydown", searchOnSlash);
session.addEventListener("refused", (event) =>
  askForCredential(hasCredential() ? /** @type {CustomEvent} */ (event).detail : ""),
);
open();

async function open() {
  const signal = leave();
  /** @type {Account | undefined} */
  let account;
  main.ariaBusy = "true";
  try {
    account = /** @type {Account} */ (await get(["account"], signal));
    const path = location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
    const content = await page(new PageContext(account, signal, banner), path);
    if (!signal.aborted) present(path, account, content);
  } catch (error) {
    if (signal.aborted) return;
    const isRefused = !account && hasCredential() && error instanceof Problem && error.status === 403;
    if (isRefused) return askForCredential(error.message);
    leave();
    const onwards = el("p", { class: "row" }, button("Try again", open), link([], "Go to the overview"));
    present(["error"], account, [heading("This page cannot be shown"), notice("bad", messageOf(error)), onwards]);
  }
}

/** @param {PageContext} context @param {string[]} path */
function page(context, [section, ...rest]) {
  if (section === "apis" && rest.length) return apiPage(context, rest);
  if (section === "account") return accountPage(context);
  if (section === "feedback") return feedbackPage(context);
  if (section === undefined || section === "apis") return overviewPage(context);
  throw new Error(`there is no page "${section}"`);
}

/** Ends the current context, and returns the signal of the next. */
function leave() {
  stay.abort();
  stay = new AbortController();
  fill(banner);
  return stay.signal;
}

/** @param {string} refusal */
function askForCredential(refusal) {
  leave();
  forgetCredential();
  forgetActivity();
  present(["sign in"], undefined, [signInForm(refusal, open)]);
  main.querySelector("input")?.focus();
}

/** @param {string[]} path @param {Account | undefined} account @param {import("./dom.js").Child[]} content */
function present(path, account, content) {
  const { activeElement } = document;
  const followed = main.contains(activeElement) && activeElement?.getAttribute("href");
  document.title = [...path.filter((segment) => segment !== "apis").reverse(), "toolgate"].join(" · ");
  fill(bar, headerBar(path[0] ?? "apis", account));
  fill(main, content);
  main.ariaBusy = "false";
  scrollTo(0, 0);
  // Someone who steps through tabs or revisions keeps their place; anyone else starts at the heading.
  const same = [...main.querySelectorAll("a")].find((anchor) => anchor.getAttribute("href") === followed);
  (same ?? main.querySelector("h1"))?.focus({ preventScroll: true });
}

/** @param {string} section @param {Account} [account] */
function headerBar(section, account) {
  /** @type {(name: string, path: string[], label: string) => HTMLElement} */
  const item = (name, path, label) => link(path, label, { "aria-current": name === section && "page" });
  const brand = link([], [el("img", { src: "console/icon.svg", alt: "" }), "toolgate"], { class: "brand" });
  const sections =
    account &&
    el(
      "nav",
      { "aria-label": "Sections" },
      item("apis", [], "Overview"),
      account.is_admin && item("feedback", ["feedback"], "Feedback"),
      item("account", ["account"], "Account"),
    );
  const signOut = hasCredential() && button("Sign out", () => askForCredential(""));
  const who = account && mutedText(hasCredential() ? account.id : "open gateway", ` · v${account.gateway.version}`);
  return [brand, sections, el("div", { class: "row" }, who, theme, signOut)];
}

function applyTheme() {
  document.documentElement.dataset.theme = theme.value.toLowerCase();
}

/** @param {KeyboardEvent} event */
function searchOnSlash(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
}
