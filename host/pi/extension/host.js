/** @import { Api, Context, Events } from "./types.js" */
/** @import { Batch } from "../../internal/jsclient/inbox.js" */
/** @import { Permissions, Tool } from "../../internal/jsclient/types.js" */

import { textPart } from "../../internal/jsclient/client.js";
import { UNKNOWN_MODES } from "../../internal/jsclient/modes.js";
import { GRACE, Resident } from "../../internal/jsclient/resident.js";
import { isReplacement, logQuietly, safely } from "../../internal/jsclient/util.js";
import { showMailAsLines, toMessage } from "./message.js";
import { PiSession } from "./session.js";
import { shared, TOOL_PREFIX } from "./shared.js";

const TEMP_VARIABLES = ["TMPDIR", "TMP", "TEMP"];
const OPENING_DELAY = 500;
/** The sidecar asks the person before these run a project's code, so a launched host need not. */
const GATED_TOOLS = ["run_tests", "worktree"];

/** One instance of the extension: what pi and omp have in common. */
export class Host {
  name = "pi";
  steering = "steer";
  /** @type {Resident<PiSession> | undefined} */
  resident;
  /** @type {Set<string>} */
  #registered = new Set();
  /** @type {string[]} the tools that were taken from the model */
  #withdrawn = [];
  /** @type {(() => void) | undefined} */
  #restoreTemp;
  #ownTemp = Object.fromEntries(TEMP_VARIABLES.map((name) => [name, process.env[name]]));

  /** @param {Api} api */
  constructor(api) {
    this.api = api;
    // A child session can start before the main one, but the main one's factory runs first.
    this.first = !shared.taken;
    shared.taken = true;
    api.on("session_start", (event, ctx) => safely(() => this.#start(this.first, event.reason, ctx)));
    this.on("session_shutdown", (resident, event) => this.#shutDown(resident, event));
    this.on("session_before_switch", (resident) => resident.pause(GRACE));
    this.on("session_compact", (resident) => {
      // The summary may leave out what has changed since the turn began.
      if (resident.repeatProse()) this.steer(resident.mailMidTurn());
    });
    this.on("agent_start", (resident) => resident.turnStarted());
    this.on("message_start", (resident, { message }) => {
      if (message.role === "assistant") resident.checkToolResults();
    });
    this.on("message_end", (resident, { message: { role, content, details, stopReason, errorMessage } }) => {
      if (role === "assistant") resident.replyEnded(stopReason === "error" ? errorMessage || "its turn failed" : undefined);
      if (role === "assistant" && content.length > 0) resident.answered();
      resident.recorded(details?.bedsit ?? []);
    });
    void safely(() => showMailAsLines(api));
  }

  /**
   * Handles an event if this instance is the resident.
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(resident: Resident<PiSession>, event: Events[Name], ctx: Context) => unknown} handler
   */
  on(name, handler) {
    this.api.on(name, (event, ctx) => {
      const { resident } = this;
      if (!resident) return undefined;
      resident.session.ctx = ctx;
      return safely(() => handler(resident, event, ctx));
    });
  }

  /**
   * @param {boolean} first
   * @param {string | undefined} reason which a child is free to make up
   * @param {Context} ctx
   */
  async #start(first, reason, ctx) {
    if (this.resident) return;
    const session = ctx.sessionManager.getSessionId();
    const { agent } = ctx;
    const { heir } = shared;
    if (agent?.kind === "sub" || process.env.PI_SUBAGENT_CHILD === "1") {
      const names = `agent ${agent?.id ?? "unnamed"}, parent ${agent?.parentId ?? process.env.PI_SUBAGENT_PARENT_SESSION ?? "unnamed"}`;
      logQuietly(`session ${session} is subagent (${names}); staying inert`);
    } else if (heir && heir.reason === reason && heir.mode === ctx.mode && heir.file === ctx.sessionManager.getSessionFile()) {
      shared.heir = undefined;
      await this.begin(heir.reason, ctx);
    } else if (first && !this.isChild(ctx)) {
      await this.begin("startup", ctx);
    } else if (session !== shared.session) {
      logQuietly(`session ${session} is not the resident session ${shared.session ?? "(none yet)"} of this process; staying inert`);
    }
  }

  /**
   * @param {string} reason
   * @param {Context} ctx
   */
  async begin(reason, ctx) {
    const resident = (this.resident = new Resident(new PiSession(this, ctx)));
    shared.session = resident.session.id;
    // A reload must not hide a replacement that the sidecar has yet to hear of.
    if (reason !== "reload" || !shared.reason) shared.reason = reason;
    // The prompt on pi's command line is thrown away if mail has started a turn first.
    if (reason === "startup" && ctx.mode === "tui") resident.pause(OPENING_DELAY);
    resident.start();
    if (resident.headless) await resident.ready;
  }

  /**
   * @param {Resident<PiSession>} resident
   * @param {Events["session_shutdown"]} event
   */
  #shutDown(resident, { reason, targetSessionFile }) {
    this.resident = undefined;
    const { mode, sessionManager } = resident.session.ctx;
    if (reason === "reload") shared.heir = { reason, mode, file: sessionManager.getSessionFile() };
    else if (reason && isReplacement(reason)) shared.heir = { reason, mode, file: targetSessionFile };
    else if (reason) shared.taken = false;
    // omp does not tell /restart from /quit. The claim waits for the one, and ends with the process after the other.
    return resident.end(reason ?? "reload");
  }

  /**
   * Registers the tools. Doing so only after a welcome keeps them from subagents.
   * @param {Tool[]} tools
   */
  async offer(tools) {
    const withdrawn = this.#withdrawn.splice(0);
    if (withdrawn.length > 0) await this.api.setActiveTools([...this.api.getActiveTools(), ...withdrawn]);
    for (const tool of tools.filter(({ name }) => !this.#registered.has(name))) {
      this.#registered.add(tool.name);
      this.api.registerTool({
        name: TOOL_PREFIX + tool.name,
        label: `bedsit ${tool.name}`,
        description: tool.description,
        parameters: tool.input_schema,
        loadMode: "essential",
        approval: tool.mail || (process.env.BEDSIT_TICKET && GATED_TOOLS.includes(tool.name)) ? "read" : "exec",
        execute: async (id, args, signal, onUpdate, ctx) => {
          const { resident } = this;
          const session = ctx.sessionManager.getSessionId();
          if (resident?.session.id !== session || ctx.agent?.kind === "sub") {
            throw new Error(`not_resident: session ${session} is not the resident session ${shared.session} of this process; a subagent reports to its parent instead`);
          }
          const text = await resident.call(tool, this.ownArguments(args), {
            signal,
            approved: this.approved(id),
            onProgress: (progress) => onUpdate?.({ content: [textPart(progress)], details: {} }),
          });
          return { content: [textPart(text)], details: {} };
        },
      });
    }
  }

  /**
   * Returns a call's arguments without those that the host has added.
   * @param {Record<string, unknown>} args
   */
  ownArguments(args) {
    return args;
  }

  /**
   * Returns true if the host has put the call with this id to its person.
   * @type {(id: string) => boolean}
   */
  approved(_id) {
    return false;
  }

  /** Takes the tools from the model; neither host can unregister one. */
  async withdraw() {
    const active = this.api.getActiveTools();
    const ours = active.filter((name) => name.startsWith(TOOL_PREFIX));
    if (ours.length === 0) return;
    this.#withdrawn = ours;
    await this.api.setActiveTools(active.filter((name) => !ours.includes(name)));
  }

  /** Returns the process's environment as it was given, without the session's scratch folder. */
  environment() {
    return Object.fromEntries(Object.entries({ ...process.env, ...this.#ownTemp }).filter(([, value]) => value !== undefined));
  }

  /** @param {string | undefined} scratch the shell tool's temporary folder from now on */
  useScratch(scratch) {
    this.#restoreTemp?.();
    this.#restoreTemp = undefined;
    if (!scratch) return;
    const env = this.shellEnvironment();
    for (const name of TEMP_VARIABLES) env[name] = scratch;
    this.#restoreTemp = () => {
      for (const [name, value] of Object.entries(this.#ownTemp)) {
        if (value === undefined) delete env[name];
        else env[name] = value;
      }
    };
  }

  /** Returns the variables that the shell tool reads for each command. */
  shellEnvironment() {
    return process.env;
  }

  /**
   * Reads the host's modes, and throws if it cannot.
   * @type {(ctx: Context) => Permissions}
   */
  permissions(_ctx) {
    return UNKNOWN_MODES;
  }

  /** @returns {string | undefined} */
  version() {
    return undefined;
  }

  /**
   * Returns true if a session that says nothing of it is known to be a child.
   * @type {(ctx: Context) => boolean}
   */
  isChild(_ctx) {
    return false;
  }

  /** @param {Resident} resident which is idle, and has mail */
  wake(resident) {
    this.steer(resident.mail());
  }

  /** @param {Batch | undefined} batch to go into the next request to the model */
  steer(batch) {
    const message = toMessage(batch);
    if (message) this.api.sendMessage(message, { triggerTurn: true, deliverAs: this.steering });
  }
}
