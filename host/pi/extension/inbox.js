/** @import { Message, Part } from "./types.js" */

const MAX_BATCH = 192 << 10; // characters of mail handed to the host at once

/**
 * @typedef {object} Letter
 * @property {Part[]} content
 * @property {boolean} wakes it may start a turn
 * @property {boolean} [afterTurn] it stays out of a running turn
 * @property {boolean} [local] the sidecar expects no receipt
 * @property {boolean} [dropped] the host has lost it once
 */

/**
 * Mail that has not reached the conversation. It waits here rather than in the host's queues, which
 * Escape and /new empty without a word, and is handed over only when the host is about to take it.
 */
export class Inbox {
  /** @type {Map<string, Letter>} */
  #letters = new Map();
  /** @type {Map<string, number>} when each was handed over */
  #handed = new Map();

  /**
   * @param {string} id
   * @param {Letter} letter
   */
  add(id, letter) {
    this.#letters.set(id, letter);
  }

  /** @param {string[]} ids */
  markHanded(ids) {
    for (const id of ids) this.#handed.set(id, Date.now());
  }

  /** @param {string[]} ids */
  takeBack(ids) {
    for (const id of ids) this.#handed.delete(id);
  }

  /**
   * Forgets a letter that has arrived, and says whether the sidecar is owed the receipt.
   * @param {string} id
   */
  remove(id) {
    const owed = !this.#letters.get(id)?.local;
    this.#letters.delete(id);
    this.#handed.delete(id);
    return owed;
  }

  /** Forgets the sidecar's letters that the host has not been handed. */
  forgetWaiting() {
    for (const [id, { local }] of this.#letters) {
      if (!local && !this.#handed.has(id)) this.#letters.delete(id);
    }
  }

  /** @param {string} id */
  has(id) {
    return this.#letters.has(id);
  }

  get wakes() {
    return this.#handed.size === 0 && [...this.#letters.values()].some((letter) => letter.wakes);
  }

  /**
   * Hands over the waiting letters, as one message: pi reads only one for each model request.
   * @param {{midTurn?: boolean}} [moment]
   * @returns {Message | undefined}
   */
  take({ midTurn } = {}) {
    const ids = [];
    const content = [];
    let size = 0;
    for (const [id, letter] of this.#letters) {
      if (this.#handed.has(id) || (midTurn && letter.afterTurn)) continue;
      for (const part of letter.content) size += part.type === "text" ? part.text.length : part.data.length;
      if (size > MAX_BATCH && ids.length > 0) break;
      ids.push(id);
      content.push(...letter.content);
    }
    this.markHanded(ids);
    return ids.length > 0 ? { customType: "bedsit", content, display: true, details: { bedsit: ids } } : undefined;
  }

  /**
   * Takes back what was handed over before the given time. A letter that is dropped a second time
   * waits for a prompt, so a host that cannot start a turn is not asked forever.
   * @param {number} time
   */
  reclaim(time) {
    for (const [id, handedAt] of this.#handed) {
      if (handedAt > time) continue;
      this.#handed.delete(id);
      const letter = this.#letters.get(id);
      if (letter) Object.assign(letter, { wakes: letter.wakes && !letter.dropped, dropped: true });
    }
  }
}
