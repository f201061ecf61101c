/** @import { Host } from "./host.js" */
/** @import { Context, Events, Select } from "./types.js" */
/** @import { Resident } from "./session.js" */

import { describeCall, firstAnswer } from "../../internal/jsclient/approvals.js";
import { atMost, ignore } from "../../internal/jsclient/util.js";

const APPROVE = "Approve";
const DENY = "Deny";
const OPENS_WITHIN = 1_000;

/**
 * Puts omp's own approval dialog to the operator too. omp announces the dialog but lets no extension answer
 * it, so this wraps the function that opens it. If a later omp opens it another way, it just works as ever.
 */
export class OmpApprovals {
  /** @type {Map<string, Record<string, unknown>>} the arguments of the calls in progress */
  #args = new Map();
  /** @type {Set<string>} the calls in progress that the person has approved */
  #approved = new Set();
  /** @type {WeakSet<Select>} */
  #wrappers = new WeakSet();
  /** @type {{resident: Resident, id: string, tool: string, opened(): void} | undefined} the call whose dialog comes next */
  #next;
  /** @type {Promise<unknown>} settles when every dialog that was announced has opened */
  #opened = Promise.resolve();

  /** @param {Host} host */
  constructor(host) {
    host.on("tool_execution_start", (_resident, { toolCallId, args }) => void this.#args.set(toolCallId, args));
    host.on("tool_execution_end", (_resident, { toolCallId }) => {
      this.#args.delete(toolCallId);
      this.#approved.delete(toolCallId);
    });
    host.on("tool_approval_requested", (resident, event, ctx) => {
      resident.dialog(1);
      return ctx.hasUI ? this.#expect(resident, event, ctx) : undefined;
    });
    host.on("tool_approval_resolved", (resident, { toolCallId, approved }) => {
      if (approved) this.#approved.add(toolCallId);
      resident.dialog(-1);
    });
  }

  /**
   * Returns true, once, if the person has approved this call.
   * @param {string} id
   */
  take(id) {
    return this.#approved.delete(id);
  }

  /**
   * Holds a call back until the dialogs before it have opened, so that the next one is its own.
   * @param {Resident} resident
   * @param {Events["tool_approval_requested"]} event
   * @param {Context} ctx
   */
  async #expect(resident, { toolCallId: id, toolName: tool }, ctx) {
    this.#wrap(ctx.ui);
    const earlier = this.#opened;
    let opened = ignore;
    const own = new Promise((resolve) => {
      opened = () => resolve(undefined);
    });
    this.#opened = earlier.then(() => atMost(OPENS_WITHIN, own));
    await earlier;
    // If an earlier dialog is late, there is no telling which call the next is about.
    this.#next = this.#next ? undefined : { resident, id, tool, opened };
  }

  /** @param {Context["ui"]} ui a handler's view, which passes a new property on to omp's own object */
  #wrap(ui) {
    /** @type {Select | undefined} */
    const select = Object.getOwnPropertyDescriptor(ui, "select")?.value;
    if (!select || this.#wrappers.has(select)) return;
    /** @type {Select} */
    const wrapper = (title, choices, options) => {
      const call = this.#next;
      if (!call || title.split("\n", 1)[0] !== `Allow tool: ${call.tool}` || choices.join() !== `${APPROVE},${DENY}`) return select(title, choices, options);
      this.#next = undefined;
      call.opened();
      return this.#race(call, title, async (signal) => ({ allow: (await select(title, choices, { ...options, signal })) === APPROVE }));
    };
    this.#wrappers.add(wrapper);
    Object.defineProperty(ui, "select", { value: wrapper });
  }

  /**
   * @param {{resident: Resident, id: string, tool: string}} call
   * @param {string} title omp's own question, which cuts long arguments short
   * @param {Parameters<typeof firstAnswer>[1]} terminal
   */
  async #race({ resident, id, tool }, title, terminal) {
    const args = this.#args.get(id);
    const ask = { tool, text: args ? describeCall(tool, args) : title, terminal_only: !args };
    const answer = await firstAnswer((signal) => resident.ask(ask, signal), terminal);
    if (answer?.reason && !answer.allow) throw new Error(answer.reason); // omp gives the model this as the call's result
    return answer?.allow ? APPROVE : DENY;
  }
}
