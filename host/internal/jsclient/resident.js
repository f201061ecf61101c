/** @import { Item } from "./inbox.js" */
/** @import { Activity, Ask, Assign, Plugin, Push, RequestOptions, Session, Standing, Tool, Welcome } from "./types.js" */

import { Client, textPart, TURN_DELAY } from "./client.js";
import { UNKNOWN_MODES } from "./modes.js";
import { atMost, messageOf, safely, sleep } from "./util.js";

export const MAIL_NOTICE = "[bedsit] You have mail.";
export const GRACE = 5_000; // after Escape, the person may speak before mail starts a turn
const DROPPED_AFTER = 2_000; // an idle host that has not recorded a message by then has dropped it
const WAKE_AGAIN = 60_000; // after a wake that has started no turn
const SAVED_WITHIN = 2_000;
const POLL_EVERY = 1_000;
const MAX_FAILURE = 300; // characters of a provider's message, which may be a whole web page

/**
 * The session that speaks for a process, from its start to its end. It decides when the model gets mail.
 * A plugin calls it on the host's events, and gives it a Session through which it reads and drives the host.
 * @template {Session} [S=Session]
 * @implements {Plugin}
 */
export class Resident {
  #client;
  /** @type {Map<string, string>} the parts of the host that cannot be read, and why */
  #unreadable = new Map();
  #polls = setInterval(() => safely(() => this.#poll()), POLL_EVERY).unref();
  /** @type {NodeJS.Timeout | undefined} */
  #nextPoll;
  #prose = "";
  /** The prose in the running turn's system prompt. */
  #promptedProse = "";
  #warned = false;
  #active = true;
  #running = false;
  /** Aborted while the model is not running. */
  #turn = new AbortController();
  #dialogs = 0;
  #pausedUntil = 0;
  /** True if a sender has asked that its mail start a turn at once, even after an abort. */
  #urgent = false;
  /** Tool calls in progress. One of them may be about to return the mail that waits. */
  #calls = 0;
  /** @type {string[]} the mail that was offered to the turn that is starting */
  #briefed = [];
  /** True if mail has joined the running turn, and the model has yet to react. */
  #unanswered = false;
  /** True once the host has reported a reply of the model's. */
  #replied = false;
  /** @type {string | undefined} the provider's message, if the model's last reply was an error */
  #failure;
  /** @type {Promise<unknown> | undefined} settles when a turn need wait no longer for its tools and mail */
  ready;

  /** @param {S} session */
  constructor(session) {
    this.session = session;
    const { plugin, host, id, state, pid, showDialog } = session;
    this.#client = new Client({ binary: BEDSIT_BINARY, plugin, host, session: id, state, pid, showDialog }, this);
  }

  get headless() {
    return this.session.headless;
  }

  get #inbox() {
    return this.#client.inbox;
  }

  start() {
    // A resumed conversation may hold mail whose receipt never reached the sidecar.
    this.#client.remember(this.#readTranscript());
    this.#holdTurns();
  }

  /** A host that was started for a role is of little use without its tools, so it waits longer. */
  #holdTurns() {
    const { BEDSIT_ROLE: role, BEDSIT_TICKET: ticket } = process.env;
    this.ready = atMost(role || ticket ? 4 * TURN_DELAY : TURN_DELAY, this.#client.mounted());
  }

  /** @param {string} reason */
  end(reason) {
    this.#confirmRecorded();
    this.#stop();
    return this.#client.end(reason);
  }

  #stop() {
    this.#active = false;
    this.#prose = "";
    clearInterval(this.#polls);
    void safely(() => this.session.useScratch(undefined));
  }

  environment() {
    return this.session.environment();
  }

  /** @returns {Activity} */
  activity() {
    const state = this.#dialogs > 0 ? "blocked" : this.#running ? "busy" : "idle";
    const modes = this.#read("permission mode", () => this.session.permissions()) ?? UNKNOWN_MODES;
    const parts = [...this.#unreadable].map(([part, why]) => `the ${part} (${why})`).join(" or ");
    const unreadable = parts ? `bedsit cannot read ${parts} of ${this.session.host} ${this.session.version() ?? "(version unknown)"}` : undefined;
    return { state, cwd: this.session.cwd(), model: this.session.model(), unwakeable: this.session.unwakeable?.(), failure: state === "idle" ? this.#failure : undefined, ...modes, unreadable };
  }

  /**
   * Reads a part of the host that a later version may have changed. A failure is declared to the sidecar.
   * @template T
   * @param {string} part
   * @param {() => T} read
   */
  #read(part, read) {
    try {
      const value = read();
      this.#unreadable.delete(part);
      return value;
    } catch (error) {
      this.#unreadable.set(part, messageOf(error));
      return undefined;
    }
  }

  /** @param {Welcome} welcome */
  onWelcome(welcome) {
    this.#holdTurns();
    this.#warned = false;
    this.#read("shell settings", () => this.session.useScratch(welcome.scratch));
    this.#setStanding(welcome);
  }

  /** @param {Tool[]} tools */
  onTools(tools) {
    return safely(() => this.session.offer(tools));
  }

  /** @param {unknown} error */
  onOutage(error) {
    this.session.setStatus(`bedsit: ${this.#client.role || "no role"} (sidecar down)`);
    if (error && !this.#warned) this.#warn(messageOf(error));
    this.#warned ||= Boolean(error);
  }

  /** @param {Error} refusal */
  async onRefusal(refusal) {
    this.#stop();
    this.session.setStatus(undefined);
    // A host may take a moment to withdraw tools, and a prompt that follows the warning must not have them.
    await safely(() => this.session.withdraw());
    this.#warn(refusal.message);
  }

  /** @param {Push} push */
  onPush(push) {
    switch (push.op) {
      case "assign":
        return this.#mailArrived(push.args);
      case "nudge":
        return this.#addLocal("nudge", { content: [textPart(push.args.text)], wakes: true, afterTurn: true });
      case "standing":
        return this.#setStanding(push.args);
      case "interrupt":
        return this.#interrupt();
      default:
        return undefined;
    }
  }

  /** @param {string} text */
  #warn(text) {
    if (this.headless) process.stderr.write(`bedsit: ${text}\n`);
    else this.session.notify(`bedsit: ${text}`, "warning");
  }

  /** @param {Standing} standing */
  #setStanding({ prose, unread }) {
    this.#prose = prose;
    this.session.setStatus(`bedsit: ${this.#client.role}${unread > 0 ? ` (${unread} unread)` : ""}`);
  }

  /** @param {Assign} assign */
  #mailArrived({ envelope: { id, deliver }, quiet }) {
    this.#pollSoon();
    const item = this.#inbox.get(id);
    if (!item || deliver !== "interrupt" || quiet || this.headless) return undefined;
    item.afterTurn = true;
    this.#urgent = true;
    return this.#interrupt();
  }

  /**
   * Queues a text that is not mail.
   * @param {string} name
   * @param {Item} item
   */
  #addLocal(name, item) {
    this.#inbox.add(name, { ...item, local: true });
    this.#pollSoon();
  }

  #interrupt() {
    return this.#running && !this.session.isIdle() ? this.session.abort() : undefined;
  }

  /** Returns the ids of the mail that the host has saved since the last call. */
  #readTranscript() {
    const ids = this.#read("transcript", () => this.session.transcript.newMail());
    if (ids && this.#replied && !this.#running && !this.session.transcript.saved) this.#unreadable.set("transcript", "the model's reply is not in it");
    return ids ?? [];
  }

  /** Acknowledges the mail that has reached the transcript. */
  #confirmRecorded() {
    const fromTools = this.#client.confirm(this.#readTranscript());
    if (fromTools.length === 0 || this.headless) return;
    void safely(async () => {
      const lines = await Promise.all(fromTools.map((id) => this.#client.describe(id)));
      this.session.notify(lines.join("\n"), "info");
    });
  }

  /** A host may start a tool before it saves the reply that calls it, and a wait would return unconfirmed mail again. */
  async #confirmBeforeCall() {
    const deadline = Date.now() + SAVED_WITHIN;
    this.#confirmRecorded();
    while (!this.session.transcript.saved && Date.now() < deadline) {
      await sleep(5);
      this.#confirmRecorded();
    }
  }

  /** Every tool result so far has been recorded, so mail that is missing from them needs another way in. */
  checkToolResults() {
    this.#confirmRecorded();
    this.#client.returnFetched();
  }

  /** Returns the prose and the mail for a turn that is about to start. */
  async brief() {
    await this.ready;
    this.#promptedProse = this.#prose;
    // A host may throw a briefing away and ask for another.
    this.#confirmRecorded();
    this.#inbox.takeBack(this.#briefed);
    const batch = this.#inbox.take();
    this.#briefed = batch?.ids ?? [];
    return { prose: this.#prose, batch };
  }

  /** Reports that a person has spoken, which ends a run of agents waking each other. */
  prompted() {
    void this.#client.declare({ prompt: "(a person's prompt)" });
  }

  turnStarted() {
    this.#running = true;
    this.#failure = undefined;
    this.#urgent = false;
    this.#pausedUntil = 0;
    if (this.#turn.signal.aborted) this.#turn = new AbortController();
    // A turn that the host starts by itself has no prose in its system prompt.
    if (!this.#promptedProse) this.repeatProse();
    void this.#client.declare();
  }

  /** Ends the waits that scripts have left running, and refuses new ones until the model runs again. */
  endWaits() {
    this.#turn.abort(new Error("The turn is over, so this wait has ended. Mail arrives by itself."));
  }

  /** @param {boolean} aborted */
  async turnEnded(aborted) {
    if (!this.#running) return;
    this.#running = false;
    this.#promptedProse = "";
    this.endWaits();
    this.checkToolResults();
    for (const stale of ["nudge", "prose"]) this.#inbox.remove(stale);
    if (aborted) this.pause(GRACE);
    if (aborted && this.#unanswered) this.#addLocal("notice", { content: [textPart(`${MAIL_NOTICE} It is above.\n\n`)], wakes: true });
    this.#unanswered = false;
    await atMost(TURN_DELAY, this.#client.declare({ aborted: aborted || this.#failure !== undefined }));
    this.#pollSoon();
  }

  /** @param {1 | -1} change in the number of dialogs that wait for the person */
  dialog(change) {
    this.#dialogs = Math.max(0, this.#dialogs + change);
    void this.#client.declare();
  }

  /**
   * Queues the prose for the running turn, if that has another in its system prompt, which is fixed.
   * @returns true if it did
   */
  repeatProse() {
    if (!this.#running || this.#prose === this.#promptedProse) return false;
    this.#addLocal("prose", { content: [textPart(`${this.#prose}\n\n`)], wakes: false });
    return true;
  }

  /** @param {number} ms for which mail starts no turn */
  pause(ms) {
    this.#pausedUntil = Date.now() + ms;
  }

  /** Returns all the mail that waits. */
  mail() {
    return this.#inbox.take();
  }

  /** Returns the mail that may join a running turn. */
  mailMidTurn() {
    this.#confirmRecorded();
    const { wakes } = this.#inbox;
    const batch = this.#calls > 0 ? undefined : this.#inbox.take({ midTurn: true });
    this.#unanswered ||= wakes && batch !== undefined;
    return batch;
  }

  /** Returns the mail that should keep a headless run going. */
  mailBeforeExit() {
    return this.headless && this.#inbox.wakes ? this.mail() : undefined;
  }

  /** @param {string | undefined} failure the provider's message if the model's reply was an error */
  replyEnded(failure) {
    this.#failure = failure?.slice(0, MAX_FAILURE);
  }

  /** Reports that the model has said or called something. */
  answered() {
    this.#replied = true;
    this.#unanswered = false;
  }

  /** @param {string[]} ids those of the batch, if any, that a message brought which the host is recording */
  recorded(ids) {
    for (const id of ids) {
      if (this.#inbox.get(id)?.local) this.#inbox.remove(id);
    }
    this.#pollSoon();
  }

  /** @param {number} [ms] even the least delay lets mail that was pushed together share a turn */
  #pollSoon(ms = 1) {
    clearTimeout(this.#nextPoll);
    this.#nextPoll = setTimeout(() => safely(() => this.#poll()), ms).unref();
  }

  /** Notices what the hosts send no event for, and wakes an idle session that has mail. */
  #poll() {
    if (!this.#active) return;
    this.#confirmRecorded();
    void this.#client.declare();
    if (this.headless) return;
    const idle = this.session.isIdle();
    if (idle) this.#client.returnFetched(); // a script in the background has called a tool
    if (idle && !this.session.hasPendingMessages()) this.#inbox.reclaim(Date.now() - DROPPED_AFTER);
    if (!this.#inbox.wakes) return;
    if (idle && (this.#urgent || Date.now() >= this.#pausedUntil)) {
      this.#urgent = false;
      this.pause(WAKE_AGAIN);
      this.session.wake(this);
    } else if (!this.#running) {
      this.#pollSoon(50);
    }
  }

  /** @type {(ask: Ask, signal: AbortSignal) => ReturnType<Client["ask"]>} */
  ask = (ask, signal) => this.#client.ask({ ...ask, headless: this.headless }, signal);

  /**
   * Runs a tool, and returns the text for the model.
   * @param {Tool} tool
   * @param {object} args
   * @param {RequestOptions & {approved: boolean}} options
   */
  async call(tool, args, { signal, ...options }) {
    const signals = signal ? [signal] : [];
    if (tool.name === "wait") signals.push(this.#turn.signal);
    this.#calls++;
    try {
      await this.#confirmBeforeCall();
      return await this.#client.call(tool, args, { signal: AbortSignal.any(signals), ...options });
    } finally {
      this.#calls--;
    }
  }
}
