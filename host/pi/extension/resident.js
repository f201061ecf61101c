/** @import { Assign, Context, Events, Push, Standing, Tool, ToolResult, Welcome } from "./types.js" */
/** @import { Connection } from "./connection.js" */
/** @import { Host } from "./host.js" */
/** @import { Letter } from "./inbox.js" */

import { atMost, ignore, isReplacement, MAIL_NOTICE, messageOf, safely, shared, textPart, TURN_DELAY } from "./common.js";
import { Refusal } from "./connection.js";
import { Inbox } from "./inbox.js";
import { Link } from "./link.js";

const MAX_UNREAD = 10_000;
const MAX_TEXT = 48 << 10; // bytes of one message; the sidecar says how to read the rest
export const GRACE = 5_000; // after Escape, the person may speak before mail starts a turn
const DROPPED_AFTER = 2_000; // an idle host that has not shown a message by then has dropped it
const WAKE_AGAIN = 60_000; // after a wake that has started no turn
const REVIEW_EVERY = 1_000;

/** @param {string} id */
function remember(id) {
  shared.seen.add(id);
  if (shared.seen.size > MAX_UNREAD) shared.seen.delete(shared.seen.values().next().value ?? "");
}

/** The session that speaks for this process, from its start to its end. */
export class Resident {
  #link = new Link(this);
  #inbox = new Inbox();
  #reviews = setInterval(() => safely(() => this.#review()), REVIEW_EVERY).unref();
  #role = "";
  #prose = "";
  #promptedProse = "";
  #declared = "";
  #warned = false;
  #active = true;
  #running = false;
  #dialogs = 0;
  #quietUntil = 0;
  /** A sender has asked that its mail start a turn at once, even after an abort. */
  #urgent = false;
  /** Tool calls in progress. One of them may be about to return the mail that waits. */
  #calls = 0;
  /** @type {string[]} the mail that was offered to the turn that is starting */
  #briefed = [];
  /** @type {NodeJS.Timeout | undefined} */
  #soon;
  /** Mail has joined the running turn, and the model has yet to react. */
  #unheard = false;
  /** @type {Promise<unknown> | undefined} settles when a turn need wait no longer for its tools and mail */
  ready;

  /**
   * @param {Host} host
   * @param {Context} ctx
   */
  constructor(host, ctx) {
    this.host = host;
    this.ctx = ctx;
    this.session = ctx.sessionManager.getSessionId();
  }

  /** In print mode the host exits after its own prompt, so mail joins that run and starts no other. */
  get headless() {
    return !this.ctx.hasUI;
  }

  start() {
    // A resumed conversation may hold mail whose receipt never reached the sidecar.
    for (const entry of this.ctx.sessionManager.getBranch()) {
      (entry.details ?? entry.message?.details)?.bedsit?.forEach(remember);
    }
    this.#holdTurns();
  }

  /** A host that was started for a role is of little use without its tools, so it waits longer. */
  #holdTurns() {
    const { BEDSIT_ROLE: role, BEDSIT_TICKET: ticket } = process.env;
    this.ready = atMost(role || ticket ? 4 * TURN_DELAY : TURN_DELAY, this.#link.mounted());
  }

  hello() {
    const { reason } = shared;
    const { BEDSIT_ROLE: role, BEDSIT_TICKET: ticket } = process.env;
    const replaces = isReplacement(reason) && shared.welcomed !== this.session ? shared.welcomed : undefined;
    return {
      protocol: 1,
      plugin: "bedsit",
      kind: "agent",
      capabilities: ["inject", "interrupt", "standing", "lean"],
      max_text: MAX_TEXT,
      mount: { role, session: this.session, pid: process.pid },
      origin: { host: this.host.name, cwd: this.ctx.cwd, reason, replaces, ticket, ...this.host.permissions(this.ctx) },
    };
  }

  /** @param {Welcome} welcome */
  welcome(welcome) {
    this.#holdTurns();
    this.#role = welcome.role;
    this.#warned = false;
    this.#declared = "";
    this.#inbox.forgetWaiting(); // what is still owed is about to be pushed again
    void safely(() => this.host.useScratch(welcome.scratch));
    this.#stand(welcome);
    void this.#declare();
  }

  /** @param {Tool[]} tools */
  offer(tools) {
    return safely(() => this.host.offer(tools));
  }

  /** @param {unknown} error is undefined when a working connection has closed */
  outage(error) {
    this.ctx.ui.setStatus("bedsit", `bedsit: ${this.#role || "no role"} (sidecar down)`);
    if (error && !this.#warned) this.#warn(messageOf(error));
    this.#warned ||= Boolean(error);
  }

  /** @param {Refusal} refusal */
  async refuse(refusal) {
    void this.#stop(refusal);
    this.ctx.ui.setStatus("bedsit", undefined);
    // omp takes a moment to withdraw tools, and a prompt that follows the warning must not have them.
    await safely(() => this.host.withdraw());
    this.#warn(refusal.message);
  }

  /** @param {string} reason */
  end(reason) {
    const why = new Refusal({ code: "not_resident", message: `session ${this.session} has ended` });
    return (shared.farewell = this.#stop(why, reason));
  }

  /**
   * @param {Refusal} why
   * @param {string} [reason]
   */
  #stop(why, reason) {
    this.#active = false;
    this.#prose = "";
    this.#inbox = new Inbox();
    clearInterval(this.#reviews);
    void safely(() => this.host.useScratch(undefined));
    return this.#link.end(why, reason);
  }

  /** @param {string} text */
  #warn(text) {
    if (this.headless) process.stderr.write(`bedsit: ${text}\n`);
    else this.ctx.ui.notify(`bedsit: ${text}`, "warning");
  }

  /** @param {Standing} standing */
  #stand({ prose, unread }) {
    this.#prose = prose;
    this.ctx.ui.setStatus("bedsit", `bedsit: ${this.#role}${unread > 0 ? ` (${unread} unread)` : ""}`);
  }

  /** @param {Push} push */
  receive(push) {
    if (!this.#active) return undefined;
    switch (push.op) {
      case "assign":
        return this.#accept(push.args);
      case "nudge":
        return this.#post("nudge", { content: [textPart(push.args.text)], wakes: true, afterTurn: true, local: true });
      case "standing":
        return this.#stand(push.args);
      case "interrupt":
        return this.#interrupt();
      case "bye":
        if (push.args.reason === "stopping") return undefined;
        return this.refuse(new Refusal({ code: push.args.reason, message: `this session no longer holds the role ${this.#role}; /new asks for one again` }));
      default:
        return undefined;
    }
  }

  /** @param {Assign} assign */
  #accept({ envelope: { id, deliver, body }, text, quiet }) {
    if (shared.seen.has(id)) return this.#confirm([id]);
    if (this.#inbox.has(id)) return undefined;
    const content = [textPart(`${text}\n\n`)];
    if (body?.image) content.push({ type: "image", data: body.image.data_base64, mimeType: body.image.mime });
    const urgent = deliver === "interrupt" && !quiet;
    this.#urgent ||= urgent;
    this.#post(id, { content, wakes: !quiet, afterTurn: deliver === "queue" || (urgent && !this.headless) });
    return urgent && !this.headless ? this.#interrupt() : undefined;
  }

  /**
   * @param {string} id
   * @param {Letter} letter
   */
  #post(id, letter) {
    this.#inbox.add(id, letter);
    this.#reviewSoon();
  }

  #interrupt() {
    return this.#running && !this.ctx.isIdle() ? this.ctx.abort() : undefined;
  }

  /**
   * Acknowledges mail that the host has shown to be in the conversation.
   * @param {string[]} ids
   */
  #confirm(ids) {
    for (const id of ids) {
      if (!this.#inbox.remove(id)) continue;
      remember(id);
      this.#link.connection?.notify("assign_ack", { task_id: id });
    }
  }

  /**
   * Tells the sidecar what has changed.
   * @param {{aborted?: boolean, prompt?: string}} [news]
   */
  #declare(news) {
    return safely(async () => {
      const { connection } = this.#link;
      if (!connection) return;
      const state = this.#dialogs > 0 ? "blocked" : this.#running ? "busy" : "idle";
      const activity = { state, cwd: this.ctx.cwd, ...this.host.permissions(this.ctx) };
      const declared = JSON.stringify(activity);
      if (declared === this.#declared && !news) return;
      this.#declared = declared;
      await connection.request("activity", { ...activity, ...news }).catch(ignore);
    });
  }

  /** Returns the prose and the mail for a turn that is about to start. */
  async brief() {
    await this.ready;
    this.#promptedProse = this.#prose;
    // omp may throw a briefing away and ask for another.
    this.#inbox.takeBack(this.#briefed);
    const message = this.#inbox.take();
    this.#briefed = message?.details.bedsit ?? [];
    return { prose: this.#prose, message };
  }

  /** Reports that a person has spoken, which ends a run of agents waking each other. */
  prompted() {
    void this.#declare({ prompt: "(a person's prompt)" });
  }

  turnStarted() {
    this.#running = true;
    this.#urgent = false;
    this.#quietUntil = 0;
    void this.#declare();
  }

  /** @param {boolean} aborted */
  async turnEnded(aborted) {
    if (!this.#running) return;
    this.#running = false;
    for (const stale of ["nudge", "prose"]) this.#inbox.remove(stale);
    if (aborted) this.pause(GRACE);
    if (aborted && this.#unheard) this.#post("notice", { content: [textPart(`${MAIL_NOTICE} It is above.\n\n`)], wakes: true, local: true });
    this.#unheard = false;
    await atMost(TURN_DELAY, this.#declare({ aborted }));
    this.#reviewSoon();
  }

  /** @param {1 | -1} change in the number of dialogs that wait for the person */
  dialog(change) {
    this.#dialogs = Math.max(0, this.#dialogs + change);
    void this.#declare();
  }

  /**
   * The system prompt is fixed for a turn, and a summary may leave out what has changed since.
   * @returns whether there is now newer prose for the running turn
   */
  compacted() {
    if (!this.#running || this.#prose === this.#promptedProse) return false;
    this.#post("prose", { content: [textPart(`${this.#prose}\n\n`)], wakes: false, local: true });
    return true;
  }

  /** @param {number} ms for which mail starts no turn */
  pause(ms) {
    this.#quietUntil = Date.now() + ms;
  }

  /** Returns the mail that may join a running turn. */
  mailMidTurn() {
    const { wakes } = this.#inbox;
    const message = this.#calls > 0 ? undefined : this.#inbox.take({ midTurn: true });
    this.#unheard ||= wakes && message !== undefined;
    return message;
  }

  /** @param {Events["message_end"]["message"]} message has become part of the conversation */
  recorded({ role, content, details }) {
    if (role === "assistant" && content.length > 0) this.#unheard = false;
    this.#confirm(details?.bedsit ?? []);
  }

  /** Returns the mail that should keep a headless run going. */
  mailBeforeExit() {
    return this.headless && this.#inbox.wakes ? this.#inbox.take() : undefined;
  }

  /** @param {number} [ms] even the least delay lets mail that was pushed together share a turn */
  #reviewSoon(ms = 1) {
    clearTimeout(this.#soon);
    this.#soon = setTimeout(() => safely(() => this.#review()), ms).unref();
  }

  /** Notices what the hosts send no event for, and wakes an idle session that has mail. */
  #review() {
    if (!this.#active) return;
    void this.#declare();
    if (this.headless) return;
    const idle = this.ctx.isIdle();
    if (idle && !this.ctx.hasPendingMessages()) this.#inbox.reclaim(Date.now() - DROPPED_AFTER);
    if (!this.#inbox.wakes) return;
    if (idle && (this.#urgent || Date.now() >= this.#quietUntil)) {
      this.#urgent = false;
      this.pause(WAKE_AGAIN);
      this.host.wake(this.#inbox);
    } else if (!this.#running) {
      this.#reviewSoon(50);
    }
  }

  /**
   * @param {Tool} tool
   * @param {object} args
   * @param {Parameters<Connection["request"]>[2]} options
   * @returns {Promise<ToolResult>}
   */
  async call(tool, args, options) {
    const env = tool.mail ? undefined : Object.entries(this.host.environment()).map(([name, value]) => `${name}=${value}`);
    this.#calls++;
    try {
      await atMost(TURN_DELAY, this.#declare());
      const { text, receipts = [] } = await this.#link.call(tool, { args, cwd: this.ctx.cwd, env }, options);
      this.#inbox.markHanded(receipts);
      return { content: [textPart(text)], details: { bedsit: receipts } };
    } finally {
      this.#calls--;
    }
  }
}
