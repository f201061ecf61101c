/** @import { Context, Entry } from "./types.js" */

import { mailIdsIn } from "../../internal/jsclient/client.js";

/**
 * Returns the text that an entry gives the model. The model's own words and a summary are no delivery.
 * @param {Entry} entry
 */
function textOf({ type, content, message }) {
  const given = type === "custom_message" ? content : message?.role === "toolResult" && message.content;
  if (!Array.isArray(given)) return given || "";
  return given.map((part) => (part.type === "text" ? part.text : "")).join("\n");
}

/**
 * Finds mail in the host's transcript. An entry is written after every extension has had its turn
 * to change it, and holds a script's output rather than the results of the tools that it called.
 */
export class Transcript {
  /** @type {Set<string>} the ids of the entries that have been read */
  #read = new Set();
  /** @type {string[]} */
  #found = [];
  /** True once it holds a reply of the model's. Until then a host may keep it in memory only. */
  saved = false;
  #manager;

  /** @param {() => Context["sessionManager"]} manager */
  constructor(manager) {
    this.#manager = manager;
  }

  /** Returns the ids of the mail that has been saved since the last call. */
  newMail() {
    const manager = this.#manager();
    let entry = manager.getLeafEntry();
    while (entry && !this.#read.has(entry.id)) {
      this.#read.add(entry.id);
      this.#found.push(...mailIdsIn(textOf(entry)));
      if (entry.message?.role === "assistant") this.saved = true;
      entry = entry.parentId ? manager.getEntry(entry.parentId) : undefined;
    }
    return this.saved ? this.#found.splice(0) : [];
  }
}
