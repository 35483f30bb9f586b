// The way to the management API, and the credential that goes with each request.

const CREDENTIAL = "toolgate.credential";

/** Hears `refused` when the gateway wants a credential, or no longer takes the one that it was given. */
export const session = new EventTarget();

export class Problem extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function hasCredential() {
  return sessionStorage.getItem(CREDENTIAL) !== null;
}

/** @param {string} credential */
export function keepCredential(credential) {
  sessionStorage.setItem(CREDENTIAL, credential);
}

export function forgetCredential() {
  sessionStorage.removeItem(CREDENTIAL);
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
  const [headers, credential] = [new Headers(request.headers), sessionStorage.getItem(CREDENTIAL)];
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
