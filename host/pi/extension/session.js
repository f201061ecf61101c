/** @import { Context } from "./types.js" */
/** @import { Host } from "./host.js" */
/** @import { Session, ShowDialog } from "../../internal/jsclient/types.js" */

import { showDialog } from "./approvals.js";
import { shared } from "./shared.js";
import { Transcript } from "./transcript.js";

/** @typedef {import("../../internal/jsclient/resident.js").Resident<PiSession>} Resident */

/**
 * One session of pi or omp, as a Resident sees it.
 * @implements {Session}
 */
export class PiSession {
  plugin = "bedsit-pi";
  state = shared;
  transcript = new Transcript(() => this.ctx.sessionManager);
  #host;

  /**
   * @param {Host} host
   * @param {Context} ctx which each event replaces
   */
  constructor(host, ctx) {
    this.#host = host;
    this.ctx = ctx;
    this.host = host.name;
    this.id = ctx.sessionManager.getSessionId();
    /** @type {ShowDialog | undefined} */
    this.showDialog = this.headless ? undefined : (question, signal) => showDialog(this.ctx, question, signal);
  }

  get headless() {
    return !this.ctx.hasUI;
  }

  version = () => this.#host.version();
  cwd = () => this.ctx.cwd;
  model = () => this.ctx.model && `${this.ctx.model.provider}/${this.ctx.model.id}`;
  permissions = () => this.#host.permissions(this.ctx);
  environment = () => this.#host.environment();
  withdraw = () => this.#host.withdraw();
  isIdle = () => this.ctx.isIdle();
  hasPendingMessages = () => this.ctx.hasPendingMessages();
  abort = () => this.ctx.abort();

  /** @type {Session["useScratch"]} */
  useScratch = (scratch) => this.#host.useScratch(scratch);
  /** @type {Session["offer"]} */
  offer = (tools) => this.#host.offer(tools);
  /** @type {Session["setStatus"]} */
  setStatus = (text) => this.ctx.ui.setStatus("bedsit", text);
  /** @type {Session["notify"]} */
  notify = (text, level) => this.ctx.ui.notify(text, level);
  /** @type {Session["wake"]} */
  wake = (resident) => this.#host.wake(resident);
}
