// Holds a launched opencode to its ceiling. opencode's own rules cannot: settings override one
// another in many ways, and some shell commands match no rule. So each call is checked here first.

/** @import { Args, Config, Rules } from "./types.js" */

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { EDITS } from "../../internal/jsclient/modes.js";
import { mayEdit, realPath } from "../../internal/jsclient/paths.js";

/** The tools that change nothing. A subagent's calls are checked one by one. */
const HARMLESS = ["read", "glob", "grep", "list", "todowrite", "task", "skill", "question", "invalid"];
/** These reach the network, and change nothing here. */
const FETCHING = ["webfetch", "websearch"];
const PROJECT_SETTINGS = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
const OWN_AGENTS = ["build", "plan", "general", "explore"];

/**
 * Lays one file's rules over another's, as opencode does.
 * @param {Rules | undefined} earlier
 * @param {Rules | string | undefined} later one word stands for every permission
 * @returns {Rules}
 */
function mergeRules(earlier, later) {
  const merged = { ...earlier };
  for (const [name, rule] of Object.entries(typeof later === "string" ? { "*": later } : (later ?? {}))) {
    const before = merged[name];
    merged[name] = typeof before === "object" && typeof rule === "object" ? { ...before, ...rule } : rule;
  }
  return merged;
}

/**
 * Returns the paths that a call would edit, or none if it is no edit.
 * @param {string} tool
 * @param {Args} args
 */
function editedPaths(tool, { filePath, patchText }) {
  if (tool === "edit" || tool === "write") return [String(filePath)];
  if (tool !== "apply_patch") return [];
  return Array.from(String(patchText).matchAll(/\*\*\* (?:Add File|Update File|Delete File|Move to):([^\n]*)/g), ([, path = ""]) => path.trim());
}

export class Ceiling {
  #root;

  /** Returns the ceiling that the launch has set, if it is below full access. */
  static ofLaunch() {
    const setting = process.env.BEDSIT_OPENCODE_CEILING;
    return setting ? new Ceiling(JSON.parse(setting)) : undefined;
  }

  /** @param {{runtime_mode: string, interaction_mode: string, root: string}} setting */
  constructor({ root, ...modes }) {
    this.#root = root;
    this.modes = modes;
  }

  /** @param {Config} config which has nothing from the project */
  async configure(config) {
    // These run programs after an edit, with settings that an edit can change.
    config.formatter = config.lsp = false;
    // opencode leaves the project's instructions out along with its settings.
    config.instructions = [...(config.instructions ?? []), join(this.#root, "AGENTS.md")];
    // The project's rules may be stricter than the ceiling, and cannot lift it.
    for (const path of PROJECT_SETTINGS.map((name) => join(this.#root, name)).filter(existsSync)) {
      /** @type {Config} */
      const project = (await import(path, { with: { type: "jsonc" } })).default;
      config.permission = mergeRules(config.permission, project.permission);
      for (const [name, { permission }] of Object.entries(project.agent ?? {})) {
        const agent = config.agent?.[name];
        if (agent || OWN_AGENTS.includes(name)) config.agent = { ...config.agent, [name]: { ...agent, permission: mergeRules(agent?.permission, permission) } };
      }
    }
  }

  /**
   * @param {string} tool
   * @param {Args} args
   * @param {string} folder where relative paths start
   * @returns {"allow" | "ask" | "deny"}
   */
  decide(tool, args, folder) {
    if (HARMLESS.includes(tool)) return "allow";
    if (this.modes.interaction_mode === "plan") return FETCHING.includes(tool) ? "ask" : "deny";
    const paths = editedPaths(tool, args);
    // Where ".." leads after a link depends on who resolves it.
    const inside = (/** @type {string} */ path) => !path.split("/").includes("..") && mayEdit(this.#root, realPath(resolve(folder, path)));
    return this.modes.runtime_mode === EDITS && paths.length > 0 && paths.every(inside) ? "allow" : "ask";
  }
}
