/** @import { Host } from "./host.js" */
/** @import { Hooks } from "./types.js" */
/** @import { Tool } from "../../internal/jsclient/types.js" */

const PREFIX = "bedsit_";
/** opencode takes the names once, which may be before the sidecar has described the tools. */
const NAMES = ["send", "complete", "handoff", "who", "read", "wait", "interrupt", "launch", "worktree", "run_tests"];

/** @param {string} id */
export const isOurs = (id) => NAMES.some((name) => id === PREFIX + name);

/** bedsit's tools, as opencode's model has them. */
export class Tools {
  /** @type {Tool[]} what the sidecar has described */
  offered = [];
  /** @type {Map<string, string>} each result by its call, until opencode has cut its own copy short */
  #results = new Map();

  /** @param {string} id */
  find(id) {
    return this.offered.find(({ name }) => id === PREFIX + name);
  }

  /**
   * Returns the switches that keep from a turn the tools that it cannot use.
   * @param {boolean} resident
   */
  switchedOff(resident) {
    return Object.fromEntries(NAMES.map((name) => PREFIX + name).filter((id) => !resident || !this.find(id)).map((id) => [id, false]));
  }

  /**
   * Returns the whole result of a call of ours. The sidecar has bounded it, and opencode's cut could split a message.
   * @param {string} callID
   */
  takeResult(callID) {
    const result = this.#results.get(callID);
    this.#results.delete(callID);
    return result;
  }

  /**
   * @param {Host} host
   * @returns {Hooks["tool"]}
   */
  definitions(host) {
    /** @type {(id: string) => Hooks["tool"][string]} */
    const define = (id) => ({
      description: "Not available in this conversation.",
      args: {},
      execute: async (args, { sessionID, callID, abort, metadata }) => {
        const resident = host.residentOf(sessionID);
        const tool = this.find(id);
        if (!resident) throw new Error(`not_resident: session ${sessionID} is not the conversation that holds this process's role; a subagent reports to its parent instead`);
        if (!tool) throw new Error("This conversation has no role in bedsit; `bedsit doctor` says why.");
        const result = await resident.call(tool, args, { signal: abort, approved: false, onProgress: (title) => metadata({ title }) });
        this.#results.set(callID, result);
        return result;
      },
    });
    return Object.fromEntries(NAMES.map((name) => [PREFIX + name, define(PREFIX + name)]));
  }
}
