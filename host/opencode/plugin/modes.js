/** @import { Agent, Rule } from "./types.js" */
/** @import { Modes, Permissions } from "../../internal/jsclient/types.js" */

import { ASKS, EDITS, FULL } from "../../internal/jsclient/modes.js";

const NARROWEST_FIRST = [ASKS, EDITS, FULL];
/** Stands for the tools of MCP servers and other plugins, which may do anything. */
const OTHER_TOOL = "";

/**
 * @param {string} pattern in which * and ? are wildcards
 * @param {string} name
 */
const matches = (pattern, name) => new RegExp(`^${pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".")}$`).test(name);

/**
 * Returns whether the agent has a permission without asking: as a rule, and in any case at all. The last rule that fits wins.
 * @param {Agent} agent
 * @param {string} permission
 * @param {boolean} auto true if whatever opencode asks is approved
 */
function has(agent, permission, auto) {
  const rules = agent.permission.filter((rule) => matches(rule.permission, permission));
  const general = rules.findLastIndex(({ pattern }) => pattern === "*");
  /** @param {Rule | undefined} rule */
  const allows = (rule) => rule?.action === "allow" || (auto && rule?.action !== "deny");
  return { usually: allows(rules[general]), ever: rules.slice(Math.max(general, 0)).some(allows) };
}

/**
 * opencode has no sandbox, so an agent whose shell is free has full access, even in Plan.
 * @param {Agent} agent the one that runs, or that would run next
 * @param {{reachable: Agent[], auto: boolean, otherTools: boolean, ceiling: Modes | undefined}} host reachable are all that mail could come to run as
 * @returns {Permissions}
 */
export function modesOf(agent, { reachable, auto, otherTools, ceiling }) {
  /** @param {string} permission */
  const ever = (permission) => reachable.some((other) => has(other, permission, auto).ever);
  const least = has(agent, "bash", auto).usually ? FULL : has(agent, "edit", auto).usually ? EDITS : ASKS;
  const most = ever("bash") || (otherTools && ever(OTHER_TOOL)) ? FULL : ever("edit") ? EDITS : ASKS;

  /** @type {(runtime: string, plans: boolean) => Modes} */
  const capped = (runtime, plans) => ({
    runtime_mode: NARROWEST_FIRST.find((mode) => mode === runtime || mode === ceiling?.runtime_mode) ?? runtime,
    interaction_mode: plans || ceiling?.interaction_mode === "plan" ? "plan" : "default",
  });
  return { ...capped(least, agent.name === "plan"), at_most: capped(most, false) };
}
