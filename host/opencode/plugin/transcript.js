/** @import { NewPart, StoredPart } from "./types.js" */
/** @import { Batch } from "../../internal/jsclient/inbox.js" */

import { mailIdsIn } from "../../internal/jsclient/client.js";

/**
 * Returns the parts of a message that gives the model the mail, and shows the person a line for each piece.
 * @param {Batch} batch
 * @returns {NewPart[]}
 */
export function toParts({ ids, content, lines }) {
  const forPerson = { type: "text", text: lines.join("\n") || "[bedsit] A reminder for the model.", ignored: true, metadata: { bedsit: ids } };
  // A provider may join the parts with nothing between them, and mail must start a line.
  const forModel = content.map((part) =>
    part.type === "text"
      ? { type: "text", text: `\n${part.text}`, synthetic: true }
      : { type: "file", mime: part.mimeType, url: `data:${part.mimeType};base64,${part.data}` },
  );
  return [forPerson, ...forModel];
}

/** Finds mail in what opencode stores. It counts once opencode goes on to the model, or has ended the turn. */
export class Transcript {
  saved = true;
  /** @type {string[]} */
  #stored = [];
  /** @type {string[]} */
  #found = [];

  /**
   * The model's own words and a summary are no delivery; bedsit's texts are synthetic, and those are not.
   * @param {StoredPart} part
   */
  add({ synthetic, text, state }) {
    this.#stored.push(...mailIdsIn((synthetic ? text : state?.output) ?? ""));
  }

  /** True if mail is stored and does not count yet. */
  get waiting() {
    return this.#stored.length > 0;
  }

  /** Lets the mail that has been stored count. */
  settle() {
    this.#found.push(...this.#stored.splice(0));
  }

  newMail() {
    return this.#found.splice(0);
  }
}
