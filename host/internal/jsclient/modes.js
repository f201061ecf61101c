/** @import { Permissions } from "./types.js" */

export const ASKS = "approval-required";
export const EDITS = "auto-accept-edits";
export const FULL = "full-access";

/**
 * @param {string} least the runtime mode that the host surely has
 * @param {string} most the broadest that it may have
 * @returns {Permissions}
 */
export function between(least, most, interaction_mode = "default") {
  return { runtime_mode: least, interaction_mode, at_most: most === least ? undefined : { runtime_mode: most, interaction_mode } };
}

/** For a host whose modes cannot be read: it sends as the narrowest and receives as the broadest. */
export const UNKNOWN_MODES = between(ASKS, FULL);
