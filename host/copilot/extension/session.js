/** @import { Api, Event, Invocation, ToolResult } from "./types.js" */
/** @import { Batch } from "../../internal/jsclient/inbox.js" */
/** @import { Resident } from "../../internal/jsclient/resident.js" */
/** @import { ProcessState, Session, Tool } from "../../internal/jsclient/types.js" */

import { mailIdsIn } from "../../internal/jsclient/client.js";
import { ignore, messageOf, safely } from "../../internal/jsclient/util.js";
import { dialogsIn } from "./approvals.js";
import { CEILING } from "./ceiling.js";
import { permissionsOf } from "./modes.js";
import { commandLine, environment, HOST_PID, isHeadless } from "./process.js";

const SUBAGENT = "subagent: only the main conversation may use bedsit; report to it instead";

/**
 * Takes the < from the tags in which Copilot wraps its own words, so that mail cannot pass as those.
 * @param {string} text
 */
const defuse = (text) => text.replace(/<(?=\s*\/?\s*(system[_-](reminder|notification)|current_datetime)\b)/gi, "[");

/** @type {(error: string) => ToolResult} */
const failure = (error) => ({ textResultForLlm: error, resultType: "failure", error });

/**
 * Returns the ids of the mail that an event puts before the main conversation's model.
 * @param {Event} event
 */
function mailIn(event) {
  if (event.agentId) return [];
  if (event.type === "user.message") return mailIdsIn(event.data.transformedContent ?? event.data.content);
  const result = (event.type === "tool.execution_complete" && event.data.result?.content) || "";
  // Of a long result the model gets only the start, so the mail in it is sent again as a message.
  return result.startsWith("Output too large") ? [] : mailIdsIn(result);
}

/**
 * The conversation that this process serves, as a Resident reads and drives it.
 * @implements {Session}
 */
export class CopilotSession {
  plugin = "bedsit-copilot";
  host = "copilot";
  pid = HOST_PID;
  /** @type {ProcessState} */
  state = { seen: new Set() };
  /** @type {Resident | undefined} set while the conversation is on the screen */
  resident;
  /** True while the main conversation's turn runs. */
  running = false;
  /** True once the person has allowed all edits. */
  editsApproved = false;
  /** @type {Set<string>} the calls that the person has approved at Copilot's prompt, and that have yet to run */
  approvedCalls = new Set();
  transcript = { saved: true, newMail: () => this.#newMail.splice(0) };

  #api;
  #args = commandLine();
  /** @type {string[]} */
  #newMail = [];
  /** @type {Map<string, {ids: string[], messageId: Promise<string>}>} by their text, the messages that Copilot has yet to record */
  #sent = new Map();
  #settings = { cwd: process.cwd(), model: "", permissionMode: "unknown", planning: false };
  #status = "";

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
    this.id = api.sessionId;
    this.headless = isHeadless(this.#args);
    this.showDialog = this.headless ? undefined : dialogsIn(api);
  }

  version = () => process.env.COPILOT_CLI_BINARY_VERSION;
  cwd = () => this.#settings.cwd;
  model = () => this.#settings.model || undefined;
  environment = environment;
  useScratch = ignore;
  isIdle = () => !this.running;
  hasPendingMessages = () => this.#sent.size > 0;
  abort = () => this.#api.abort();
  // Copilot takes the tools only as the extension joins.
  offer = ignore;
  withdraw = ignore;

  permissions() {
    const { permissionMode, planning } = this.#settings;
    return permissionsOf({ permissionMode, planning: planning || CEILING === "plan", editsApproved: this.editsApproved }, this.#args);
  }

  /** Copilot answers only in its own time, so what a Resident asks for is read ahead. */
  async readSettings() {
    const { metadata, model, permissions } = this.#api.rpc;
    const [snapshot, current, permission] = await Promise.all([metadata.snapshot(), model.getCurrent(), permissions.getMode().catch(() => ({ mode: "unknown" }))]);
    this.#settings = { cwd: snapshot.workingDirectory, model: current.modelId ?? "", permissionMode: permission.mode, planning: snapshot.currentMode === "plan" };
  }

  /** Without a terminal, the only conversation counts as on the screen. */
  async isOnScreen() {
    return this.headless || (await this.#api.connection.sendRequest("session.getForeground", {})).sessionId === this.id;
  }

  async isProcessing() {
    return (await this.#api.rpc.metadata.isProcessing()).processing;
  }

  /** @param {Event} event */
  noteMail(event) {
    this.#newMail.push(...mailIn(event));
  }

  /** @type {Session["notify"]} */
  notify = (text, level) => void this.#api.log(text, { level, ephemeral: true }).catch(ignore);

  /**
   * Copilot has no status line for extensions, so it is told of a new role only.
   * @param {string | undefined} text
   */
  setStatus(text = "") {
    const role = text.replace(/ \(.*/, "");
    if (this.headless || !role || role === this.#status || text.endsWith("(sidecar down)")) return;
    this.#status = role;
    this.notify(role, "info");
  }

  /**
   * Runs one of bedsit's tools.
   * @param {Tool} tool
   * @param {object} args
   * @param {Invocation} invocation
   * @returns {Promise<ToolResult>}
   */
  async call(tool, args, { agentId, toolCallId, signal }) {
    if (agentId) return failure(SUBAGENT);
    if (!this.resident) return failure("not_resident: the person has left this conversation, and the role is with the one on the screen");
    try {
      const approved = this.approvedCalls.delete(toolCallId);
      await this.readSettings();
      return { textResultForLlm: defuse(await this.resident.call(tool, args, { signal, approved })), resultType: "success" };
    } catch (error) {
      return failure(messageOf(error));
    }
  }

  /** @param {Resident} resident */
  wake(resident) {
    return safely(async () => {
      await resident.ready; // which includes its tools
      if ((await this.isOnScreen()) && this.resident === resident && !this.running) await this.send(resident.mail());
    });
  }

  /**
   * Hands mail to Copilot at once, since a queued message would wait for every background subagent.
   * No tool may be running or about to: Copilot would move it to the background.
   * @param {Batch | undefined} batch
   */
  async send(batch) {
    if (!batch) return;
    const prompt = defuse(batch.content.map((part) => (part.type === "text" ? part.text : "")).join("")).trimEnd();
    const attachments = batch.content.flatMap((part) => (part.type === "image" ? [{ ...part, type: /** @type {const} */ ("blob") }] : []));
    const messageId = this.#api.send({ prompt, displayPrompt: batch.lines.join("\n") || prompt, attachments, mode: "immediate" });
    this.#sent.set(prompt, { ids: batch.ids, messageId });
    await messageId;
  }

  /**
   * Returns the ids of the batch that a recorded message brought, or undefined if it is not ours.
   * @param {Event<"user.message">["data"]} message
   */
  takeSent({ content, transformedContent = content }) {
    for (const [prompt, { ids }] of this.#sent) {
      if (!transformedContent.includes(prompt)) continue;
      this.#sent.delete(prompt);
      return ids;
    }
    return undefined;
  }

  /** Forgets the messages that Copilot has dropped, as it does on Escape, so that the mail in them is sent again. */
  async forgetDropped() {
    if (this.running || this.#sent.size === 0) return;
    const sent = [...this.#sent];
    await Promise.allSettled(sent.map(([, { messageId }]) => messageId));
    const { items, steeringMessages } = await this.#api.rpc.queue.pendingItems();
    if ((await this.isProcessing()) || items.length + steeringMessages.length > 0) return;
    for (const [prompt] of sent) this.#sent.delete(prompt);
  }

  /** Takes back the messages that Copilot has yet to record, since they would start a turn unseen. */
  async recallSent() {
    const sent = [...this.#sent];
    this.#sent.clear();
    this.#status = "";
    await Promise.allSettled(sent.map(async ([expectedPrompt, { messageId }]) => this.#api.rpc.queue.withdrawMessage({ messageId: await messageId, expectedPrompt })));
  }
}
