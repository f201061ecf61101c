/** @import { ProcessState } from "../../internal/jsclient/types.js" */

export const TOOL_PREFIX = "bedsit_";

/**
 * What outlives a session: pi makes a new instance for each, and loads this module again on /reload.
 * @typedef {object} ExtensionState
 * @property {boolean} taken true if an instance speaks for the process
 * @property {string} [session] the resident session
 * @property {{reason: string, mode: string, file?: string}} [heir] the session that pi starts next
 */
const globals = /** @type {Record<symbol, (ProcessState & ExtensionState) | undefined>} */ (globalThis);
const key = Symbol.for("bedsit");
globals[key] ??= { taken: false, seen: new Set() };
export const shared = globals[key];
