/** @import { Api, Context, OmpSettings, Permissions, Tool } from "./types.js" */
/** @import { Resident } from "./resident.js" */

import { isReplacement, MAIL_NOTICE, sleep, TURN_DELAY } from "./common.js";
import { FULL_ACCESS, Host, TOOL_PREFIX } from "./host.js";

const OMP_MODES = new Map([["always-ask", "approval-required"], ["write", "auto-accept-edits"], ["yolo", "full-access"]]);

/**
 * Reads omp's approval mode, for which extensions have no interface. It is "" if omp has moved it.
 * @param {OmpSettings} settings
 */
function approvalMode(settings) {
  if (process.argv.includes("--yolo") || process.argv.includes("--auto-approve")) return "yolo";
  try {
    // omp 18.3 replaced get with handles, which it does not export.
    if (settings.get) return settings.get("tools.approvalMode");
    return settings.rawValue({ segments: ["tools", "approvalMode"], definition: {} }) ?? "yolo";
  } catch {
    return "";
  }
}

/** omp keeps one instance and replaces its session in place. */
export class Omp extends Host {
  /** @override */
  name = "omp";
  /** @override An aside waits for the running tools, which omp's "steer" would cancel. */
  steering = "aside";
  #settings;

  /**
   * @param {Api} api
   * @param {OmpSettings} settings
   */
  constructor(api, settings) {
    super(api);
    this.#settings = settings;
    /** @type {(resident: Resident, reason: string, ctx: Context) => Promise<void>} */
    const replace = (resident, reason, ctx) => {
      void resident.end(reason);
      return this.begin(reason, ctx);
    };
    this.on("session_switch", (resident, { reason }, ctx) => replace(resident, isReplacement(reason) ? reason : "new", ctx));
    this.on("session_branch", (resident, _event, ctx) => replace(resident, "fork", ctx));
    this.on("before_agent_start", async (resident, event) => {
      const { prose, message } = await resident.brief();
      return { message, systemPrompt: prose ? [...event.systemPrompt, prose] : undefined };
    });
    this.on("message_end", (resident, { message }) => {
      if (message.attribution === "user") resident.prompted();
    });
    this.on("tool_result", (resident, _event, ctx) => {
      if (!ctx.isIdle()) this.steer(resident.mailMidTurn());
    });
    this.on("session_stop", async (resident) => {
      if (!resident.headless) return undefined;
      await resident.turnEnded(false);
      const message = resident.mailBeforeExit();
      this.steer(message);
      return message && { continue: true, additionalContext: MAIL_NOTICE };
    });
    this.on("agent_end", async (resident, { willContinue, messages }) => {
      const aborted = messages.findLast(({ role }) => role === "assistant")?.stopReason === "aborted";
      if (!willContinue) await resident.turnEnded(aborted);
    });
    this.on("tool_approval_requested", (resident) => resident.dialog(1));
    this.on("tool_approval_resolved", (resident) => resident.dialog(-1));
  }

  /**
   * omp activates tools in the background, and a turn that started sooner would lack them.
   * @override
   * @param {Tool[]} tools
   */
  async offer(tools) {
    const known = new Set(this.api.getAllTools().map(({ name }) => name));
    const awaited = tools.map(({ name }) => TOOL_PREFIX + name).findLast((name) => !known.has(name));
    await super.offer(tools);
    const deadline = Date.now() + TURN_DELAY;
    while (awaited && !this.api.getActiveTools().includes(awaited) && Date.now() < deadline) await sleep(5);
  }

  /** @override */
  shellEnvironment() {
    return this.#settings.getShellConfig().env;
  }

  /**
   * @override
   * @type {(ctx: Context) => Permissions}
   */
  permissions(ctx) {
    const runtime_mode = OMP_MODES.get(approvalMode(this.#settings));
    const planning = ctx.sessionManager.getBranch().findLast(({ type }) => type === "mode_change")?.mode === "plan";
    const interaction_mode = planning ? "plan" : "default";
    return runtime_mode ? { runtime_mode, interaction_mode } : { runtime_mode: "approval-required", interaction_mode, at_most: FULL_ACCESS };
  }

  /**
   * A turn that a custom message starts skips before_agent_start, and so has no prose. This fixed
   * prompt runs it, and the mail joins there, where omp does not expand @paths in it.
   * @override
   */
  wake() {
    this.api.sendUserMessage(MAIL_NOTICE, { attribution: "agent", deliverAs: "aside" });
  }
}
