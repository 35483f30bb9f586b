// The client of the management API, which keeps the credential that goes with each request.

const CREDENTIAL_KEY = "toolgate.credential";

/** This target gets the event `refused` when the gateway wants a credential, or no longer takes the stored one. */
export const session = new EventTarget();

/** A request that failed. Its status is 0 if the gateway did not answer. */
export class Problem extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function hasCredential() {
  return sessionStorage.getItem(CREDENTIAL_KEY) !== null;
}

/** @param {string} credential */
export function keepCredential(credential) {
  sessionStorage.setItem(CREDENTIAL_KEY, credential);
}

export function forgetCredential() {
  sessionStorage.removeItem(CREDENTIAL_KEY);
}

/**
 * @param {string[]} path The segments after `/api`.
 * @param {AbortSignal} signal
 * @param {Record<string, string>} [query]
 */
export function get(path, signal, query = {}) {
  return send(path, query, { signal });
}

/** @param {string[]} path @param {string} json @param {AbortSignal} [signal] */
export function post(path, json, signal) {
  return send(path, {}, { method: "POST", body: json, headers: { "Content-Type": "application/json" }, signal });
}

/** @param {string[]} path @param {Record<string, string>} query @param {RequestInit} request @returns {Promise<any>} */
async function send(path, query, request) {
  const headers = new Headers(request.headers);
  const credential = sessionStorage.getItem(CREDENTIAL_KEY);
  if (credential) headers.set("Authorization", `Bearer ${credential}`);
  const url = new URL(`api/${path.map(encodeURIComponent).join("/")}`, document.baseURI);
  url.search = String(new URLSearchParams(query));
  const response = await fetch(url, { ...request, headers, redirect: "error" }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  request.signal?.throwIfAborted();
  if (!response) throw new Problem(0, "the gateway does not answer");
  if (response.ok && answer) return answer;
  const problem = new Problem(response.status, answer?.message ?? `HTTP ${response.status} came with no explanation`);
  if (response.status === 401) session.dispatchEvent(new CustomEvent("refused", { detail: problem.message }));
  throw problem;
}
