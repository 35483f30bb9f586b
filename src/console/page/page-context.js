// What a page is given while it is shown. Its requests and timers end when the user moves on.

import { refresh } from "./dom.js";
import { messageOf } from "./format.js";
import { get } from "./management.js";

const POLL_MILLISECONDS = 2000;

export class PageContext {
  /**
   * The message of each poll that is failing, by its path.
   * @type {Map<string, string>}
   */
  #failures = new Map();

  /** @param {import("./types.js").Account} account @param {AbortSignal} signal @param {Element} banner */
  constructor(account, signal, banner) {
    this.account = account;
    this.signal = signal;
    this.banner = banner;
  }

  /** @param {string[]} path @param {Record<string, string>} [query] */
  get(path, query) {
    return get(path, this.signal, query);
  }

  /**
   * Shows the answer now, and again and again while the tab is in view. Only the first failure is thrown.
   * @param {string[]} path
   * @param {(answer: any) => void} show
   * @param {number} [interval] The pause between two polls, in milliseconds.
   */
  async watch(path, show, interval = POLL_MILLISECONDS) {
    const pollAgain = async () => {
      if (this.signal.aborted) return;
      if (!document.hidden) await this.#poll(path, show);
      setTimeout(pollAgain, interval);
    };
    show(await this.get(path));
    setTimeout(pollAgain, interval);
  }

  /** @param {string[]} path @param {(answer: any) => void} show */
  async #poll(path, show) {
    try {
      show(await this.get(path));
      this.#failures.delete(String(path));
    } catch (error) {
      if (this.signal.aborted) return;
      this.#failures.set(String(path), messageOf(error));
    }
    const [failure] = this.#failures.values();
    refresh(this.banner, failure && `This page is out of date: ${failure}. Trying again…`);
  }
}
