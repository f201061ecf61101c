// bedsit's extension for pi and omp. `bedsit install` joins its modules into one file, and
// `bedsit uninstall` removes that; changes made to it are lost at the next install.
//
// From the socket up: a Connection frames messages, a Link keeps one mounted, an Inbox holds mail,
// a Resident decides when the model gets it, and a Host (Pi or Omp) turns events into its calls.

/** @import { Part } from "./types.js" */

export const BEDSIT_BINARY = "bedsit";
export const MAIL_NOTICE = "[bedsit] You have mail.";

/** How long a turn waits for a sidecar that does not answer. All times are in milliseconds. */
export const TURN_DELAY = 5_000;

/** @type {(ms: number) => Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const ignore = () => {};

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Runs work whose failure must not reach the host, which an uncaught error would end.
 * @template T
 * @param {() => T} work
 */
export async function safely(work) {
  try {
    return await work();
  } catch (error) {
    logQuietly(messageOf(error));
    return undefined;
  }
}

let lastLogged = "";

/**
 * Logs to standard error, unless it is a repeat or that is a screen which the host may be drawing on.
 * @param {string} text
 */
export function logQuietly(text) {
  if (text !== lastLogged && !process.stderr.isTTY) process.stderr.write(`bedsit: ${text}\n`);
  lastLogged = text;
}

/**
 * Waits until the promise settles, however it does, or until the time is up.
 * @param {number} ms
 * @param {Promise<unknown> | undefined} promise
 * @returns {Promise<unknown>}
 */
export function atMost(ms, promise) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    void Promise.allSettled([promise]).then(() => resolve(clearTimeout(timer)));
  });
}

/** @param {string | undefined} reason */
export const isReplacement = (reason) => reason === "new" || reason === "resume" || reason === "fork";

/** @type {(text: string) => Part} */
export const textPart = (text) => ({ type: "text", text });

/**
 * What outlives a session: pi makes a new instance for each, and loads this module again on /reload.
 * @typedef {object} ProcessState
 * @property {boolean} taken an instance speaks for the process
 * @property {Set<string>} seen ids of the mail that reached a conversation, oldest first
 * @property {string} [session] the resident session
 * @property {string} [welcomed] the session that is known to hold the claim
 * @property {string} [reason] why the resident session started, until the sidecar has heard it
 * @property {{reason: string, mode: string, file?: string}} [heir] the session that pi starts next
 * @property {Promise<unknown>} [farewell] the previous session's detach
 * @property {string} [socket]
 */
const globals = /** @type {Record<symbol, ProcessState | undefined>} */ (globalThis);
export const shared = (globals[Symbol.for("bedsit")] ??= { taken: false, seen: new Set() });
