// What a launch allows, as host/copilot/launch.go passes it on. Copilot's own rules enforce most of it.

/** @import { Payload } from "./types.js" */

import { relative, resolve } from "node:path";
import { mayEdit, realPath } from "../../internal/jsclient/paths.js";

/** "plan" or a runtime mode. It is not set for full access, or for an agent that was started by hand. */
export const CEILING = process.env.BEDSIT_CEILING;
const ROOT = process.env.BEDSIT_EDITS_WITHIN;

/** The places from which Copilot runs code or takes settings. */
const COPILOTS_OWN = /(^|\/)(\.github\/(hooks\/|extensions\/|copilot\/|agents\/|(mcp|lsp)\.json$)|\.mcp\.json$|\.vscode\/mcp\.json$)/i;

/** Commands that Copilot is likely to run unasked. A wrong guess allows nothing, since Copilot then asks. */
const LOOKS_ONLY = /^(ls|cat|head|tail|wc|grep|pwd|git (status|diff|log|show))( [\w ./:,'"*-]*)?$/;

/**
 * Returns true if the call is for Copilot's own rules to decide, and false if the person must.
 * @param {Payload} call
 * @param {string} cwd
 */
export function needsNoPerson({ toolName, toolInput = {} }, cwd) {
  const { command, file_path: file } = toolInput;
  if (toolName === "bash") return typeof command === "string" && LOOKS_ONLY.test(command);
  if (toolName !== "edit" || !ROOT || typeof file !== "string") return false;
  try {
    const path = realPath(resolve(cwd, file));
    return mayEdit(ROOT, path) && !COPILOTS_OWN.test(relative(ROOT, path));
  } catch {
    return false; // a link to nowhere
  }
}
