// Copilot lets an extension answer its prompts only with a consent that it asks for in each session or
// repository. So its prompts are listed, and a launched agent's calls are asked about before it prompts.

/** @import { Api, Payload, Verdict } from "./types.js" */
/** @import { Resident } from "../../internal/jsclient/resident.js" */
/** @import { ShowDialog } from "../../internal/jsclient/types.js" */

import { describeCall, firstAnswer, printable } from "../../internal/jsclient/approvals.js";
import { ignore } from "../../internal/jsclient/util.js";

const NO = "No";
const YES = "Yes";

/**
 * Returns the function that asks the person at the terminal, with no preselected.
 * @param {Api} api
 * @returns {ShowDialog}
 */
export function dialogsIn(api) {
  /** @type {Promise<unknown>} settles when our dialogs have closed */
  let closed = Promise.resolve();

  /** @type {ShowDialog} */
  async function show({ text, always }, signal) {
    const message = `bedsit asks: ${printable(text)}`;
    const choices = always ? [NO, YES, `${YES}, and always: ${printable(always)}`] : [NO, YES];
    // Only the event tells the id by which the form is closed.
    const stopListening = api.on("elicitation.requested", ({ data }) => {
      if (data.message !== message) return;
      const close = () => void api.rpc.ui.handlePendingElicitation({ requestId: data.requestId, result: { action: "cancel" } }).catch(ignore);
      if (signal.aborted) close();
      else signal.addEventListener("abort", close);
    });
    const requestedSchema = { type: "object", properties: { answer: { type: "string", title: "Allow this?", enum: choices } }, required: ["answer"] };
    const { action, content } = await api.rpc.ui.elicitation({ message, requestedSchema }).finally(stopListening);
    if (action === "cancel") return undefined;
    const choice = choices.indexOf(content?.answer ?? NO);
    return { allow: choice > 0, always: choice === 2, reason: choice < 0 ? content?.answer : undefined };
  }

  return (question, signal) => {
    const answer = closed.then(() => (signal.aborted ? undefined : show(question, signal)));
    closed = answer.catch(ignore);
    return answer;
  };
}

/**
 * Puts a call to the queue and to the terminal, if there is one.
 * @param {Resident} resident
 * @param {Payload} call
 * @param {AbortSignal} hookEnded
 * @returns {Promise<Verdict | undefined>}
 */
export async function askAbout(resident, { toolName: tool = "", toolInput = {}, agentId: subagent }, hookEnded) {
  const text = describeCall(tool, toolInput);
  const { showDialog } = resident.session;
  /** @param {AbortSignal} signal */
  const operator = (signal) => resident.ask({ tool, text, subagent }, AbortSignal.any([signal, hookEnded]));
  const answer = await (showDialog ? firstAnswer(operator, (signal) => showDialog({ text }, AbortSignal.any([signal, hookEnded]))) : operator(hookEnded));
  if (answer?.allow) return { behavior: "allow" };
  if (answer) return { behavior: "deny", message: answer.reason || "The user has denied this call." };
  // Escape stops the turn, as it does at Copilot's own prompt.
  return { behavior: "deny", message: "Nobody has approved this call.", interrupt: showDialog !== undefined };
}

/** Keeps the prompts on Copilot's screen listed in the queue. */
export class PromptList {
  /** @type {Map<string, AbortController>} */
  #listed = new Map();
  #api;
  #resident;

  /**
   * @param {Api} api
   * @param {Resident} resident
   */
  constructor(api, resident) {
    this.#api = api;
    this.#resident = resident;
  }

  async update() {
    const { items } = await this.#api.rpc.permissions.pendingRequests();
    for (const id of this.#listed.keys()) {
      if (!items.some(({ requestId }) => requestId === id)) this.#unlist(id);
    }
    for (const { requestId, request } of items) {
      if (this.#listed.has(requestId)) continue;
      const closed = new AbortController();
      this.#listed.set(requestId, closed);
      this.#resident.dialog(1);
      const { kind, fullCommandText: command, toolCallId: _id, canOfferSessionApproval: _offer, newFileContents: _inDiff, fileEdits: _edits, ...details } = request;
      void this.#resident.ask({ tool: command ? "bash" : kind, text: command ?? describeCall(kind, details), terminal_only: true }, closed.signal);
    }
  }

  /** @param {string} id */
  #unlist(id) {
    this.#listed.get(id)?.abort();
    this.#listed.delete(id);
    this.#resident.dialog(-1);
  }
}
