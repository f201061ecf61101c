/** @import { Permissions } from "../../internal/jsclient/types.js" */

import { ASKS, between, EDITS, FULL } from "../../internal/jsclient/modes.js";

/**
 * Returns the patterns that follow each --allow-tool.
 * @param {string[]} args
 */
function allowedTools(args) {
  let listing = false;
  return args.flatMap((arg) => {
    if (arg.startsWith("-")) listing = /^--allow-tool(=|$)/.test(arg);
    return listing ? arg.replace(/^--allow-tool=?/, "").split(",").map((pattern) => pattern.trim()) : [];
  });
}

/**
 * Works out what a session may do unasked. Copilot tells its mode, but not what its command line allows.
 * @param {{permissionMode: string, planning: boolean, editsApproved: boolean}} session
 * @param {string[]} args
 * @returns {Permissions}
 */
export function permissionsOf({ permissionMode, planning, editsApproved }, args) {
  const allowed = allowedTools(args);
  const edits = editsApproved || allowed.includes("write");
  const least = { "manual": edits ? EDITS : ASKS, "assisted": "auto", "allow-all": FULL }[permissionMode];
  if (!least) throw new Error(`it is "${permissionMode}"`);
  const runsAnything = args.includes("--allow-all-tools") || allowed.includes("shell") || /^\s*(true|1|yes|on|y)\s*$/i.test(process.env.COPILOT_ALLOW_ALL ?? "");
  return between(least, runsAnything ? FULL : least, planning ? "plan" : "default");
}
