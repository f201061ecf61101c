/** @import { Api } from "./api.js" */
/** @import { Host } from "./host.js" */
/** @import { Agent, Choice, MessageInfo, Screen, StoredPart } from "./types.js" */
/** @import { Batch } from "../../internal/jsclient/inbox.js" */
/** @import { Session, ShowDialog } from "../../internal/jsclient/types.js" */

import { safely } from "../../internal/jsclient/util.js";
import { modesOf } from "./modes.js";
import { toParts, Transcript } from "./transcript.js";

/** @typedef {import("../../internal/jsclient/resident.js").Resident<OpencodeSession>} Resident */

const LOOK_AGAIN = 500;
const DRAWN_WITHIN = 20_000; // a conversation's prompt is on the screen by then

/**
 * One conversation of opencode's, or the home screen before there is one, as a Resident sees it.
 * @implements {Session}
 */
export class OpencodeSession {
  plugin = "bedsit-opencode";
  host = "opencode";
  transcript = new Transcript();
  /** @type {string | undefined} */
  scratch;
  /** The briefing for the running turn. */
  prose = "";
  /** True if the person has stopped the running turn. */
  aborted = false;
  #host;
  #api;
  #folder;
  #agents;
  /** @type {Choice | undefined} what the latest turn ran as */
  #ran;
  /** @type {Choice | undefined} what the prompt showed when it was last on the screen */
  #shown;
  #auto = process.argv.some((arg) => /^--(auto|yolo|dangerously-skip-permissions)$/.test(arg));
  /** Our messages that opencode is still working on. */
  #sending = 0;
  #started = Date.now();

  /**
   * @param {Host} host
   * @param {{api: Api, agents: Agent[], id: string, folder: string}} conversation id is "" for the home screen
   */
  constructor(host, { api, agents, id, folder }) {
    this.#host = host;
    this.#api = api;
    this.#agents = agents;
    this.#folder = folder;
    this.atHome = id === "";
    this.id = id || `home-${crypto.randomUUID()}`;
    this.state = host.state;
    this.headless = host.headless;
    /** @type {ShowDialog | undefined} */
    this.showDialog = host.screen && ((question, signal) => host.showDialog(question, signal));
  }

  /** True if whatever opencode asks is approved. */
  get auto() {
    return this.#auto;
  }

  /** @param {Screen} screen */
  see({ session, loaded, choice, auto }) {
    // Until an earlier conversation has loaded, the prompt shows the choice of the one before.
    if (!choice || session !== (this.atHome ? "" : this.id) || (this.#ran && !loaded)) return;
    const named = this.#agents.filter(({ name }) => name.toLowerCase() === choice.agent.toLowerCase());
    const { model, variant } = choice.model ? choice : (this.#ran ?? choice);
    this.#shown = named.length === 1 && named[0] ? { agent: named[0].name, model, variant } : undefined;
    this.#auto = auto;
  }

  /** @param {MessageInfo} message a user's, which sets what the turn runs as from now on */
  runsAs({ agent, model }) {
    this.#ran = { agent, model: model && { providerID: model.providerID, modelID: model.modelID }, variant: model?.variant };
  }

  /** What the running turn runs as, or else what the next would. */
  get #choice() {
    return this.isIdle() ? (this.#shown ?? this.#ran) : (this.#ran ?? this.#shown);
  }

  permissions() {
    const name = this.#choice?.agent ?? this.#agents[0]?.name; // the default comes first
    const agent = this.#agents.find((other) => other.name === name);
    if (!agent) throw new Error(`it has no agent called ${name}`);
    const reachable = this.#agents.filter((other) => other === agent || other.name === this.#shown?.agent || other.mode !== "primary");
    const { otherTools, ceiling } = this.#host;
    return modesOf(agent, { reachable, auto: this.#auto, otherTools, ceiling: ceiling?.modes });
  }

  unwakeable() {
    if (this.headless || this.#shown) return "";
    if (!this.#host.screen) return "bedsit's terminal plugin is not running in it";
    return Date.now() - this.#started > DRAWN_WITHIN ? "bedsit cannot see which agent its prompt is set to" : "";
  }

  version = () => this.#host.screen?.version;
  cwd = () => this.#folder;
  model = () => this.#choice?.model && `${this.#choice.model.providerID}/${this.#choice.model.modelID}`;
  environment = () => process.env;
  isIdle = () => !this.#host.busy.has(this.id);
  hasPendingMessages = () => this.#sending > 0 || this.transcript.waiting;
  abort = () => this.#api.abort(this.id);
  withdraw = () => this.offer([]);

  /** @type {Session["offer"]} */
  offer = (tools) => void (this.#host.tools.offered = tools);
  /** @type {Session["useScratch"]} */
  useScratch = (scratch) => void (this.scratch = scratch);
  /** @type {Session["setStatus"]} */
  setStatus = (text) => void this.#host.terminal?.call("setStatus", text);
  /** @type {Session["notify"]} */
  notify = (text, level) => void this.#host.terminal?.call("notify", text, level);

  /**
   * Starts a turn only in the conversation on the screen, and only as the agent that the screen names.
   * @param {import("../../internal/jsclient/resident.js").Resident} resident
   */
  wake(resident) {
    return safely(async () => {
      await resident.ready;
      await this.#host.look();
      const choice = this.#shown;
      if (this.#host.resident !== resident) return;
      if (!choice || !this.isIdle()) {
        resident.pause(LOOK_AGAIN);
      } else if (this.atHome) {
        await this.#host.openNew(); // which takes over the role, and so gets the mail
      } else {
        const { prose, batch } = await resident.brief();
        this.prose = prose;
        if (batch) await this.#send(batch, choice, false);
        else resident.pause(0);
      }
    });
  }

  /**
   * Puts mail into the running turn's next request to the model. A message sets what the rest of the
   * turn runs as, so once the person has chosen another agent, mail waits for a turn of its own.
   * @param {() => Batch | undefined} take
   */
  async steer(take) {
    await this.#host.look();
    const ran = this.#ran;
    const joins = ran && !this.isIdle() && ran.agent === (this.#shown ?? ran).agent && this.#host.residentOf(this.id);
    const batch = joins && take();
    if (batch) await this.#send(batch, ran, true);
  }

  /**
   * A message that names no agent would run as build, whatever the screen says.
   * @param {Batch} batch
   * @param {Choice} choice
   * @param {boolean} noReply
   */
  async #send(batch, choice, noReply) {
    this.#sending++;
    try {
      await this.#api.prompt(this.id, { ...choice, noReply, parts: toParts(batch) });
    } finally {
      this.#sending--;
      if (this.isIdle()) this.transcript.settle(); // the turn may have been stopped just before
    }
  }

  /**
   * Adds the mail that waits to a prompt that is about to start a turn.
   * @param {Resident} resident
   * @param {StoredPart[]} parts
   */
  async brief(resident, parts) {
    const last = parts.at(-1);
    if (!last || this.#sending > 0) return;
    const { prose, batch } = await resident.brief();
    this.prose = prose;
    if (!batch) return;
    // Parts are kept in the order of their ids.
    const { id, sessionID, messageID } = last;
    parts.push(...toParts(batch).map((part, i) => ({ ...part, id: id + String(i).padStart(5, "0"), sessionID, messageID })));
  }
}
