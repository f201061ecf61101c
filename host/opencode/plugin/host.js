/** @import { Api } from "./api.js" */
/** @import { Screen, ServerCalls, SessionInfo, TerminalCalls } from "./types.js" */
/** @import { ProcessState, ShowDialog } from "../../internal/jsclient/types.js" */

import { TURN_DELAY } from "../../internal/jsclient/client.js";
import { Resident } from "../../internal/jsclient/resident.js";
import { atMost, safely } from "../../internal/jsclient/util.js";
import { Approvals } from "./approvals.js";
import { Ceiling } from "./ceiling.js";
import { Channel } from "./channel.js";
import { OpencodeSession } from "./session.js";
import { Tools } from "./tools.js";

/** One opencode process. It keeps the role with the conversation on the screen. */
export class Host {
  /** @type {ProcessState} */
  state = { seen: new Set() };
  ceiling = Ceiling.ofLaunch();
  tools = new Tools();
  approvals = new Approvals(this);
  /** @type {Resident<OpencodeSession> | undefined} */
  resident;
  /** @type {Screen | undefined} undefined without a terminal plugin */
  screen;
  /** @type {Set<string>} the sessions in a turn */
  busy = new Set();
  /** True if the model may have tools from an MCP server or another plugin. */
  otherTools = false;
  /** @type {Map<string, SessionInfo>} */
  #sessions = new Map();
  /** @type {Set<string>} the sessions that began in this process, and have not held the role yet */
  #fresh = new Set();
  /** @type {Promise<unknown>} settles when the role has made the moves that were asked for */
  #moved = Promise.resolve();
  /** @type {string[]} what to tell the person once the terminal plugin is there */
  #warnings = [];

  /**
   * @param {Api} api for the folder in which opencode was started
   * @param {{headless: boolean, hasTerminal: boolean}} kind
   */
  constructor(api, { headless, hasTerminal }) {
    this.api = api;
    this.headless = headless;
    /** @type {ServerCalls} */
    const calls = { shown: (screen) => this.#see(screen), quit: () => this.quit() };
    /** @type {Channel<TerminalCalls> | undefined} */
    this.terminal = hasTerminal ? new Channel(calls) : undefined;
    // The terminal plugin may have started first.
    void this.terminal?.call("look").then((screen) => screen && this.#see(screen));
  }

  /** @param {SessionInfo} info */
  created(info) {
    this.#sessions.set(info.id, info);
    if (!info.parentID) this.#fresh.add(info.id);
  }

  /**
   * Returns the conversation that a subagent's session belongs to, as far as that is known.
   * @param {string} id
   * @returns {string}
   */
  rootOf(id) {
    const parent = this.#sessions.get(id)?.parentID;
    return parent ? this.rootOf(parent) : id;
  }

  /**
   * Asks opencode about a session and those above it, and returns the topmost.
   * @param {string} id
   * @returns {Promise<SessionInfo>}
   */
  async #findRoot(id) {
    const info = this.#sessions.get(id) ?? (await this.api.session(id));
    this.#sessions.set(id, info);
    return info.parentID ? this.#findRoot(info.parentID) : info;
  }

  /**
   * Returns the resident if it is this very session.
   * @param {string | undefined} id
   */
  residentOf(id) {
    return this.resident?.session.id === id ? this.resident : undefined;
  }

  /**
   * Returns the resident if this session is it, or a subagent of it.
   * @param {string} id
   */
  residentAbove(id) {
    return this.residentOf(this.rootOf(id));
  }

  /** Resolves once the resident is the conversation that the terminal shows now. */
  async look() {
    if (this.screen) await atMost(TURN_DELAY, this.terminal?.call("look").then((screen) => screen && this.#see(screen)));
    await this.#moved;
  }

  /** @param {Screen} screen */
  #see(screen) {
    const { session } = screen;
    const changed = session !== this.screen?.session;
    this.screen = screen;
    for (const text of this.#warnings.splice(0)) this.warn(text);
    this.#inOrder(async () => {
      if (changed && session !== undefined) await this.#moveTo(session ? await this.#findRoot(session) : undefined);
      this.resident?.session.see(screen);
    });
  }

  /**
   * Gives the role to a conversation that gets a prompt before the terminal shows it, or without a terminal.
   * @param {string} id
   */
  async prompted(id) {
    await this.look();
    this.#inOrder(async () => {
      const root = await this.#findRoot(id);
      const { resident, screen, headless } = this;
      const vacant = !resident || resident.session.atHome || (!screen && !headless);
      if (root.id === id && vacant) await this.#moveTo(root);
    });
    await this.#moved;
  }

  /** @param {() => Promise<void>} move */
  #inOrder(move) {
    this.#moved = this.#moved.then(() => safely(move));
  }

  /** @param {SessionInfo | undefined} info undefined for the home screen */
  async #moveTo(info) {
    const { api, resident: former } = this;
    if (info ? former?.session.id === info.id : former?.session.atHome) return;
    const [agents, messages] = await Promise.all([api.agents(), info ? api.recentMessages(info.id) : []]);
    const session = new OpencodeSession(this, { api, agents, id: info?.id ?? "", folder: info?.directory ?? api.directory });
    for (const message of messages) {
      if (message.info.role === "user") session.runsAs(message.info);
      for (const part of message.parts) session.transcript.add(part);
    }
    session.transcript.settle();

    const fresh = !info || this.#fresh.delete(info.id);
    const reason = !fresh ? "resume" : messages.length > 0 ? "fork" : "new";
    void former?.end(reason);
    this.state.reason = former ? reason : "startup";
    this.resident = new Resident(session);
    this.resident.start();
    if (!session.isIdle()) this.resident.turnStarted();
  }

  /** Takes the terminal from the home screen to a new conversation. */
  async openNew() {
    const { id } = await this.api.createSession();
    await this.look();
    if (this.resident?.session.atHome) await this.terminal?.call("open", id);
    await this.look();
  }

  /** @param {string} text */
  warn(text) {
    if (this.screen) void this.terminal?.call("notify", text, "warning");
    else this.#warnings.push(text);
  }

  /** @type {ShowDialog} */
  async showDialog(question, signal) {
    const key = crypto.randomUUID();
    signal.addEventListener("abort", () => this.terminal?.call("dismiss", key));
    return signal.aborted ? undefined : this.terminal?.call("ask", key, question);
  }

  async quit() {
    const { resident } = this;
    this.resident = undefined;
    await resident?.end("quit");
  }
}
