/** @import { Tool } from "../../internal/jsclient/types.js" */

import { execFileSync } from "node:child_process";

/** Starts the name of each tool, since plain names may be Copilot's own. */
const PREFIX = "bedsit_";
const LISTED_WITHIN = 10_000;

/**
 * Returns bedsit's tools by the names that the model sees. They come from the binary,
 * since Copilot takes them only at the start, when the sidecar may be down.
 */
export function listTools() {
  /** @type {Tool[]} */
  const tools = JSON.parse(execFileSync(BEDSIT_BINARY, ["list-tools"], { encoding: "utf8", timeout: LISTED_WITHIN }));
  return new Map(tools.map((tool) => [PREFIX + tool.name, tool]));
}

/**
 * Returns true if a tool needs no approval in Copilot. The sidecar asks before a launched agent's runs project code.
 * @param {Tool} tool
 */
export const isPreapproved = ({ name, mail }) => mail || (Boolean(process.env.BEDSIT_TICKET) && (name === "run_tests" || name === "worktree"));
