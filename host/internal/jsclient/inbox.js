/** @import { Part } from "./types.js" */

const MAX_BATCH = 192 << 10; // characters of mail handed to the host at once

/**
 * @typedef {object} Item
 * @property {Part[]} content what the model reads
 * @property {string} [line] what the person sees
 * @property {boolean} wakes true if it may start a turn
 * @property {boolean} [afterTurn] true if it stays out of a running turn
 * @property {boolean} [local] true if it is not mail, so the sidecar expects no receipt
 * @property {boolean} [dropped] true once the host has lost it
 */

/** @typedef {{ids: string[], content: Part[], lines: string[]}} Batch */

/**
 * Mail that has not reached the conversation. It waits here, because a host may empty its own queues
 * silently, and is handed over only when the host is about to take it.
 */
export class Inbox {
  /** @type {Map<string, Item>} */
  #items = new Map();
  /** @type {Map<string, number>} when each was handed over; mail in a tool's result may have no item */
  #handed = new Map();

  /**
   * @param {string} id
   * @param {Item} item
   */
  add(id, item) {
    this.#items.set(id, item);
  }

  /** @param {string} id */
  get(id) {
    return this.#items.get(id);
  }

  /** @param {string} id */
  remove(id) {
    this.#items.delete(id);
    this.#handed.delete(id);
  }

  /** @param {string} id */
  isHanded(id) {
    return this.#handed.has(id);
  }

  /** @param {string[]} ids */
  markHanded(ids) {
    for (const id of ids) this.#handed.set(id, Date.now());
  }

  /** @param {string[]} ids */
  takeBack(ids) {
    for (const id of ids) this.#handed.delete(id);
  }

  /** Forgets the mail that the host has not been handed. */
  forgetWaiting() {
    for (const [id, { local }] of this.#items) {
      if (!local && !this.#handed.has(id)) this.#items.delete(id);
    }
  }

  /** True if something waits that should start a turn, and nothing is on its way into one. */
  get wakes() {
    return this.#handed.size === 0 && [...this.#items.values()].some((item) => item.wakes);
  }

  /**
   * Hands over what waits, as one batch.
   * @param {{midTurn?: boolean}} [moment]
   * @returns {Batch | undefined}
   */
  take({ midTurn } = {}) {
    /** @type {Batch} */
    const batch = { ids: [], content: [], lines: [] };
    let size = 0;
    for (const [id, item] of this.#items) {
      if (this.#handed.has(id) || (midTurn && item.afterTurn)) continue;
      for (const part of item.content) size += part.type === "text" ? part.text.length : part.data.length;
      if (size > MAX_BATCH && batch.ids.length > 0) break;
      batch.ids.push(id);
      batch.content.push(...item.content);
      if (item.line) batch.lines.push(item.line);
    }
    this.markHanded(batch.ids);
    return batch.ids.length > 0 ? batch : undefined;
  }

  /**
   * Takes back what was handed over before the given time. An item that is dropped a second time
   * waits for a prompt, so a host that cannot start a turn is not asked forever.
   * @param {number} time
   */
  reclaim(time) {
    for (const [id, handedAt] of this.#handed) {
      if (handedAt > time) continue;
      this.#handed.delete(id);
      const item = this.#items.get(id);
      if (item) Object.assign(item, { wakes: item.wakes && !item.dropped, dropped: true });
    }
  }
}
