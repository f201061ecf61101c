/** @import { Api, Context, OmpSettings } from "./types.js" */
/** @import { Resident } from "./session.js" */
/** @import { Tool } from "../../internal/jsclient/types.js" */

import { TURN_DELAY } from "../../internal/jsclient/client.js";
import { MAIL_NOTICE } from "../../internal/jsclient/resident.js";
import { isReplacement, sleep } from "../../internal/jsclient/util.js";
import { Host } from "./host.js";
import { toMessage } from "./message.js";
import { ompModes } from "./modes.js";
import { OmpApprovals } from "./omp-approvals.js";
import { TOOL_PREFIX } from "./shared.js";

/** omp keeps one instance and replaces its session in place. */
export class Omp extends Host {
  /** @override */
  name = "omp";
  /** @override An aside waits for the running tools, which omp's "steer" would cancel. */
  steering = "aside";
  #settings;
  #approvals = new OmpApprovals(this);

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
      const { prose, batch } = await resident.brief();
      return { message: toMessage(batch), systemPrompt: prose ? [...event.systemPrompt, prose] : undefined };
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
      const batch = resident.mailBeforeExit();
      this.steer(batch);
      return batch && { continue: true, additionalContext: MAIL_NOTICE };
    });
    this.on("agent_end", async (resident, { willContinue, messages }) => {
      const aborted = messages.findLast(({ role }) => role === "assistant")?.stopReason === "aborted";
      // While a job runs in the background, omp counts the turn as going on.
      if (willContinue) resident.endWaits();
      else await resident.turnEnded(aborted);
    });
  }

  /**
   * @override
   * @param {string} id
   */
  approved(id) {
    return this.#approvals.take(id);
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
    const deadline = Date.now() + 4 * TURN_DELAY; // as long as a launched agent's first turn waits
    while (awaited && !this.api.getActiveTools().includes(awaited) && Date.now() < deadline) await sleep(5);
  }

  /**
   * A call from omp's script tool has its intent in "i".
   * @override
   * @param {Record<string, unknown>} args
   */
  ownArguments({ i: _intent, ...args }) {
    return args;
  }

  /** @override */
  shellEnvironment() {
    return this.#settings.getShellConfig().env;
  }

  /**
   * @override
   * @param {Context} ctx
   */
  permissions(ctx) {
    return ompModes(this.api, this.#settings, ctx);
  }

  /** @override */
  version() {
    return this.api.pi?.VERSION;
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
