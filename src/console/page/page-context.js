// One stay on one page. Its requests and timers end when the reader moves on.

import { refresh } from "./dom.js";
import { messageOf } from "./format.js";
import { get } from "./management.js";

const POLL_MILLISECONDS = 2000;

export class PageContext {
  /** What is failing, by the path that is polled. @type {Map<string, string>} */
  #troubles = new Map();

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
   * @param {number} [every] In milliseconds.
   */
  async watch(path, show, every = POLL_MILLISECONDS) {
    const again = async () => {
      if (this.signal.aborted) return;
      if (!document.hidden) await this.#poll(path, show);
      setTimeout(again, every);
    };
    show(await this.get(path));
    setTimeout(again, every);
  }

  /** @param {string[]} path @param {(answer: any) => void} show */
  async #poll(path, show) {
    try {
      show(await this.get(path));
      this.#troubles.delete(String(path));
    } catch (error) {
      if (this.signal.aborted) return;
      this.#troubles.set(String(path), messageOf(error));
    }
    const [trouble] = this.#troubles.values();
    refresh(this.banner, trouble && `This page is out of date: ${trouble}. Trying again…`);
  }
}
