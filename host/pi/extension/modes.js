/** @import { Api, Context, OmpSettings } from "./types.js" */

import { ASKS, between, EDITS, FULL } from "../../internal/jsclient/modes.js";
import { TOOL_PREFIX } from "./shared.js";

const OMP_MODES = new Map([["always-ask", ASKS], ["write", EDITS], ["yolo", FULL]]);
const PI_FILE_TOOLS = ["read", "grep", "find", "ls", "edit", "write"];

/**
 * pi never asks, so its mode follows from the tools that it may use freely.
 * @param {Api} api
 * @param {boolean} shellAsks true if each shell command needs the person's approval
 */
export function piModes(api, shellAsks) {
  const tools = api.getActiveTools().filter((name) => !name.startsWith(TOOL_PREFIX) && !(shellAsks && name === "bash"));
  if (tools.includes("bash")) return between(FULL, FULL);
  const least = tools.includes("edit") || tools.includes("write") ? EDITS : ASKS;
  // Another extension's tool may do anything.
  return between(least, tools.every((name) => PI_FILE_TOOLS.includes(name)) ? least : FULL);
}

/**
 * Reads one of omp's settings, for which extensions have no interface.
 * @param {OmpSettings} settings
 * @param {string} key
 * @param {unknown} byDefault
 */
function ompSetting(settings, key, byDefault) {
  // omp 18.3 replaced get with handles, which it does not export.
  if (settings.get) return settings.get(key);
  return settings.rawValue({ segments: key.split("."), definition: {} }) ?? byDefault;
}

/**
 * omp's mode is its approval mode, narrowed if its shell or editor is missing or has a stricter
 * rule of its own. A rule that allows a tool makes it broader for receiving.
 * @param {Api} api
 * @param {OmpSettings} settings
 * @param {Context} ctx
 */
export function ompModes(api, settings, ctx) {
  const forced = process.argv.includes("--yolo") || process.argv.includes("--auto-approve");
  const setting = forced ? "yolo" : ompSetting(settings, "tools.approvalMode", "yolo");
  const mode = OMP_MODES.get(String(setting));
  if (!mode) throw new Error(`tools.approvalMode is ${JSON.stringify(setting)}`);

  const rules = new Map(Object.entries(ompSetting(settings, "tools.approval", {}) ?? {}).map(([tool, rule]) => [tool, String(rule).trim().toLowerCase()]));
  const tools = api.getActiveTools();
  /** @param {string} tool */
  const usable = (tool) => tools.includes(tool) && rules.get(tool) !== "prompt" && rules.get(tool) !== "deny";
  let least = ASKS;
  if (usable("bash")) least = mode;
  else if (usable("edit") && mode !== ASKS) least = EDITS;

  const planning = ctx.sessionManager.getBranch().findLast(({ type }) => type === "mode_change")?.mode === "plan";
  return between(least, [...rules.values()].includes("allow") ? FULL : mode, planning ? "plan" : "default");
}
