/** @import { Api } from "./api.js" */
/** @import { Host } from "./host.js" */
/** @import { Resident } from "./session.js" */
/** @import { Args, Call, PermissionRequest } from "./types.js" */

import { describeCall, firstAnswer } from "../../internal/jsclient/approvals.js";
import { mayEdit, realPath } from "../../internal/jsclient/paths.js";

const REFUSED = "Your person has not allowed this.";

/**
 * Some providers number the calls of each conversation from the start.
 * @param {{sessionID: string, callID?: string}} call
 */
const keyOf = ({ sessionID, callID }) => `${sessionID} ${callID}`;

/** Puts opencode's questions to the operator too, and asks about the calls that are above a launch's ceiling. */
export class Approvals {
  #host;
  /** @type {Map<string, Call & {args: Args, approved?: boolean}>} the calls in progress */
  #calls = new Map();
  /** @type {Map<string, {session: string, closed: AbortController}>} the questions that wait for the person */
  #open = new Map();

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
  }

  /**
   * Throws if the call must not run.
   * @param {Call} call
   * @param {Args} args
   * @param {Api} api
   */
  async check(call, args, api) {
    const { tool, sessionID } = call;
    const key = keyOf(call);
    this.#calls.set(key, { ...call, args });
    const decision = this.#host.ceiling?.decide(tool, args, api.directory) ?? "allow";
    if (decision === "allow") return;
    if (decision === "deny") throw new Error("This agent was launched to plan, so it may only read. Report what should be done instead.");

    const { resident, screen } = this.#host;
    const closed = this.opened(key, sessionID, resident);
    const text = describeCall(tool, args);
    /** @param {AbortSignal} signal */
    const operator = (signal) => resident?.ask({ tool, text, subagent: this.#subagent(sessionID) }, signal);
    /** @param {AbortSignal} signal */
    const terminal = (signal) => this.#host.showDialog({ text: `Permission required\n${text}` }, AbortSignal.any([signal, closed]));
    const answer = await (screen ? firstAnswer(operator, terminal) : operator(closed));
    this.closed(key);
    if (!answer?.allow) throw new Error(answer?.reason || REFUSED);
    this.#calls.set(key, { ...call, args, approved: true });
  }

  /** @param {Call} call */
  callEnded(call) {
    this.#calls.delete(keyOf(call));
  }

  /**
   * opencode has asked its person, and goes on asking in its terminal until either of the two answers.
   * @param {PermissionRequest} request
   * @param {Api} api
   */
  async asked({ id, sessionID, permission, patterns, metadata, tool }, api) {
    const resident = this.#host.residentAbove(sessionID);
    if (!resident || resident.session.auto) return;
    const call = this.#calls.get(keyOf({ sessionID, callID: tool?.callID }));
    const { scratch } = resident.session;
    const inScratch = permission === "external_directory" && scratch && patterns.every((pattern) => mayEdit(realPath(scratch), realPath(pattern)));
    if (call?.approved || inScratch) {
      await api.answerPermission(id, { reply: "once" });
      return;
    }
    if (resident.headless) return; // opencode says no at once
    const closed = this.opened(id, sessionID, resident);
    const text = describeCall(call?.tool ?? permission, call?.args ?? { patterns, ...metadata });
    const answer = await resident.ask({ tool: call?.tool ?? permission, text, subagent: this.#subagent(sessionID) }, closed);
    if (!answer) return;
    // One call may need several permissions, and the operator has seen all of it.
    if (call) call.approved = answer.allow;
    // A no without a message would end the turn.
    await api.answerPermission(id, answer.allow ? { reply: "once" } : { reply: "reject", message: answer.reason || REFUSED });
  }

  /** @param {string} session */
  #subagent(session) {
    return this.#host.rootOf(session) === session ? undefined : session;
  }

  /**
   * Counts the resident as blocked until the question closes, and returns the signal for that.
   * @param {string} id
   * @param {string} session
   * @param {Resident | undefined} resident
   */
  opened(id, session, resident) {
    const closed = new AbortController();
    this.#open.set(id, { session, closed });
    resident?.dialog(1);
    closed.signal.addEventListener("abort", () => resident?.dialog(-1));
    return closed.signal;
  }

  /** @param {string} id */
  closed(id) {
    this.#open.get(id)?.closed.abort();
    this.#open.delete(id);
  }

  /**
   * opencode says nothing of the questions and calls that end with a turn.
   * @param {string} session
   */
  turnEnded(session) {
    for (const [id, question] of this.#open) {
      if (question.session === session) this.closed(id);
    }
    for (const call of this.#calls.values()) {
      if (call.sessionID === session) this.callEnded(call);
    }
  }
}
