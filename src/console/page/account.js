// The account page, which shows who the user is, what is left of their quotas, and the keys that they may revoke.

import {
  badge,
  button,
  card,
  chips,
  definitionList,
  emptyState,
  heading,
  mutedText,
  notice,
  timeElement,
} from "./components.js";
import { el, fill, refresh } from "./dom.js";
import { formatNumber, messageOf } from "./format.js";
import { post } from "./management.js";
import { searchableList, table } from "./table.js";

/** @import { Account, Key, Quota } from "./types.js" */
/** @import { Column } from "./table.js" */
/** @import { PageContext } from "./page-context.js" */

/** @type {Column<Quota>[]} */
const QUOTA_COLUMNS = [
  { title: "Per", cell: ({ per, api }) => (api ? `${per} ${api}` : per) },
  {
    title: "Counts",
    cell: ({ apis, tools }) => (apis.length + tools.length ? chips([...apis, ...tools]) : "every call"),
  },
  { title: "Window", kind: "number", cell: (quota) => `${formatNumber(quota.window_seconds)} s` },
  {
    title: "Remaining",
    kind: "number",
    cell: ({ remaining, limit }) => [
      el("progress", { max: limit, value: remaining, "aria-hidden": "true" }),
      ` ${formatNumber(remaining)} of ${formatNumber(limit)}`,
    ],
  },
];

/** @type {Column<Key>[]} */
const KEY_COLUMNS = [
  { title: "Key", cell: ({ id }) => el("code", {}, id) },
  { title: "State", cell: ({ state }) => badge(state) },
  { title: "Owner", kind: "extra", cell: ({ owner, org }) => [owner ?? "–", " ", mutedText(org)] },
  { title: "Roles", kind: "extra", cell: ({ roles }) => chips(roles) },
  { title: "Scopes", kind: "extra", cell: ({ scopes }) => chips(scopes) },
  { title: "Expires", kind: "extra", cell: ({ expires_at }) => (expires_at ? timeElement(expires_at) : "never") },
  {
    title: "Action",
    kind: "number",
    cell: ({ id, state }) => state !== "revoked" && el("button", { value: id, "aria-label": `Revoke ${id}` }, "Revoke"),
  },
];

/** @param {PageContext} context */
export async function accountPage(context) {
  const identity = el("div", { class: "padded" });
  const quotas = el("div");
  /** @param {Account} account */
  const show = (account) => {
    refresh(identity, identityList(account));
    refresh(quotas, account.quotas.length ? table(QUOTA_COLUMNS, account.quotas) : emptyState("No quota limits you."));
  };
  const [keys] = await Promise.all([keyList(context), context.watch(["account"], show)]);
  return [heading("Account"), card("Identity", [], identity), card("Quotas", [], quotas), ...keys];
}

/** @param {Account} account */
function identityList(account) {
  return definitionList([
    ["Caller", account.id],
    ["Subject", account.subject],
    ["Organisation", account.org],
    ["Access", account.is_admin ? "admin" : "member"],
    ["Roles", chips(account.roles)],
    ["Scopes", account.gateway.authorization === "none" ? "all: the gateway is open" : chips(account.scopes)],
    ["Expires", account.expires_at && timeElement(account.expires_at)],
  ]);
}

/** @param {PageContext} context */
async function keyList(context) {
  const outcome = el("div", { role: "status" });
  const list = searchableList({
    title: "API keys",
    empty: "You have no keys. `toolgate keys create` makes one.",
    pageSize: 20,
    words: (/** @type {Key} */ { id, owner, org, roles, scopes }) => [id, owner, org, roles, scopes],
    facet: { label: "State", values: ["active", "expired", "revoked"], of: ({ state }) => state },
    draw: (keys) => table(KEY_COLUMNS, keys),
  });
  // The list listens for its buttons, because a refresh does not carry listeners over.
  list.element.addEventListener("click", async ({ target }) => {
    if (!(target instanceof HTMLButtonElement) || !target.value) return;
    const id = target.value;
    if (await confirmRevoking(id)) fill(outcome, await revokeKey(id));
  });
  await context.watch(["keys"], ({ keys }) => list.show(keys));
  return [outcome, list.element];
}

/**
 * Revokes a key, and returns a notice that says how it went.
 * @param {string} id
 */
async function revokeKey(id) {
  try {
    /** @type {Key} */
    const { note } = await post(["keys", id, "revoke"], "{}");
    return notice(note ? "warn" : "good", `${id} is revoked. `, note);
  } catch (error) {
    return notice("bad", messageOf(error));
  }
}

/**
 * Asks in a dialog whether the key is to be revoked.
 * @param {string} id
 * @returns {Promise<boolean>}
 */
function confirmRevoking(id) {
  const dialog = el("dialog", { class: "card", "aria-label": `Revoke ${id}?` });
  const cancel = button("Cancel", () => dialog.close());
  const revoke = button("Revoke for good", () => dialog.close("revoke"), { class: "danger" });
  const warning = el("p", {}, "Whoever uses this key is refused at once. This cannot be undone.");
  const buttons = el("p", { class: "row" }, cancel, revoke);
  fill(dialog, el("div", { class: "stack padded" }, el("h2", {}, `Revoke ${id}?`), warning, buttons));
  document.querySelector("main")?.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "revoke");
    });
  });
}
