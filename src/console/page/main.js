// The console's entry point. It opens the page that the address names, and draws the header around it.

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

const THEME_KEY = "toolgate.theme";
const THEMES = ["System", "Light", "Dark"];

const bar = /** @type {HTMLElement} */ (document.getElementById("bar"));
const banner = /** @type {HTMLElement} */ (document.getElementById("trouble"));
const main = /** @type {HTMLElement} */ (document.getElementById("page"));
const theme = dropdown("Theme", THEMES, () => {
  localStorage.setItem(THEME_KEY, theme.value);
  applyTheme();
});
/** This controller ends the requests and timers of the page that is shown. */
let pageController = new AbortController();

theme.value = localStorage.getItem(THEME_KEY) ?? THEMES[0];
applyTheme();
addEventListener("hashchange", openPage);
addEventListener("keydown", searchOnSlash);
session.addEventListener("refused", (event) => {
  // A user who has given no credential yet is not told that it was refused.
  const reason = hasCredential() ? /** @type {CustomEvent} */ (event).detail : "";
  askForCredential(reason);
});
openPage();

/** Shows the page that the address names, or why it cannot be shown. */
async function openPage() {
  const signal = closePage();
  /** @type {Account | undefined} */
  let account;
  main.ariaBusy = "true";
  try {
    account = /** @type {Account} */ (await get(["account"], signal));
    const path = location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
    const content = await buildPage(new PageContext(account, signal, banner), path);
    if (!signal.aborted) showPage(path, account, content);
  } catch (error) {
    if (signal.aborted) return;
    const isRefused = !account && hasCredential() && error instanceof Problem && error.status === 403;
    if (isRefused) {
      askForCredential(error.message);
      return;
    }
    closePage();
    const actions = el("p", { class: "row" }, button("Try again", openPage), link([], "Go to the overview"));
    showPage(["error"], account, [heading("This page cannot be shown"), notice("bad", messageOf(error)), actions]);
  }
}

/** @param {PageContext} context @param {string[]} path */
function buildPage(context, [section, ...rest]) {
  if (section === "apis" && rest.length) return apiPage(context, rest);
  if (section === "account") return accountPage(context);
  if (section === "feedback") return feedbackPage(context);
  if (section === undefined || section === "apis") return overviewPage(context);
  throw new Error(`there is no page "${section}"`);
}

/** Ends the requests and timers of the current page, and returns the signal for the next one. */
function closePage() {
  pageController.abort();
  pageController = new AbortController();
  fill(banner);
  return pageController.signal;
}

/**
 * Forgets the credential and what was read with it, and shows the sign-in form.
 * @param {string} reason Why the last credential was refused, if there was one.
 */
function askForCredential(reason) {
  closePage();
  forgetCredential();
  forgetActivity();
  showPage(["sign in"], undefined, [signInForm(reason, openPage)]);
  main.querySelector("input")?.focus();
}

/** @param {string[]} path @param {Account | undefined} account @param {import("./dom.js").Child[]} content */
function showPage(path, account, content) {
  const { activeElement } = document;
  const focusedHref = main.contains(activeElement) && activeElement?.getAttribute("href");
  document.title = [...path.filter((segment) => segment !== "apis").reverse(), "toolgate"].join(" · ");
  fill(bar, headerBar(path[0] ?? "apis", account));
  fill(main, content);
  main.ariaBusy = "false";
  scrollTo(0, 0);
  // Someone who steps through tabs or revisions keeps their place; anyone else starts at the heading.
  const sameLink = [...main.querySelectorAll("a")].find((anchor) => anchor.getAttribute("href") === focusedHref);
  (sameLink ?? main.querySelector("h1"))?.focus({ preventScroll: true });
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

/**
 * Moves the focus to the search box when the user presses the slash key.
 * @param {KeyboardEvent} event
 */
function searchOnSlash(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping) return;
  const search = main.querySelector("input[type=search]");
  if (search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
}
