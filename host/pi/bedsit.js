// bedsit's extension for pi and omp. `bedsit install` writes this file and `bedsit uninstall`
// removes it; changes made here are lost at the next install.

/** @import { Answers, Api, Assign, Context, Events, Frame, Message, Part, Permissions } from "./types.js" */
/** @import { OmpSettings, Push, Standing, Tool, ToolResult, Welcome } from "./types.js" */

import { execFile } from "node:child_process";
import { lstatSync, realpathSync } from "node:fs";
import { connect } from "node:net";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve as resolvePath, sep } from "node:path";
import { fileURLToPath } from "node:url";

const BEDSIT_BINARY = "bedsit";
const TOOL_PREFIX = "bedsit_";
const MAX_FRAME = 8 << 20;
const MAX_UNREAD = 10_000;
const MAX_BATCH = 1 << 20; // characters of mail handed to the host at once
const TEMP_VARIABLES = ["TMPDIR", "TMP", "TEMP"];
const FULL_ACCESS = { runtime_mode: "full-access", interaction_mode: "default" };
const OMP_MODES = new Map([["always-ask", "approval-required"], ["write", "auto-accept-edits"], ["yolo", "full-access"]]);

// Times are in milliseconds.
const DIAL_TIMEOUT = 15_000;
const FIRST_RETRY = 100;
const LAST_RETRY = 5_000;
const TURN_DELAY = 5_000; // the longest that a turn's start or end waits for the sidecar
const EXIT_DELAY = 1_000;
const GRACE = 5_000; // after Escape, the person may speak before mail starts a turn
const DROPPED_AFTER = 2_000; // an idle host that has not shown a message by then has dropped it
const WAKE_AGAIN = 60_000; // after a wake that has started no turn
const REVIEW_EVERY = 1_000;

const ignore = () => {};

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Runs work whose failure must not reach the host, which an uncaught error would end.
 * @template T
 * @param {() => T} work
 */
async function safely(work) {
  try {
    return await work();
  } catch (error) {
    logQuietly(messageOf(error));
    return undefined;
  }
}

/**
 * Logs to standard error, unless that is a screen which the host may be drawing on.
 * @param {string} text
 */
function logQuietly(text) {
  if (!process.stderr.isTTY) process.stderr.write(`bedsit: ${text}\n`);
}

/**
 * Waits until the promise settles, however it does, or until the time is up.
 * @param {number} ms
 * @param {Promise<unknown> | undefined} promise
 * @returns {Promise<unknown>}
 */
function atMost(ms, promise) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    void Promise.allSettled([promise]).then(() => resolve(clearTimeout(timer)));
  });
}

/**
 * What outlives a session: pi makes a new instance for each, and loads this module again on /reload.
 * @typedef {object} ProcessState
 * @property {boolean} taken an instance speaks for the process
 * @property {Set<string>} seen ids of the mail that reached a conversation, oldest first
 * @property {string} [session] the resident session
 * @property {string} [welcomed] the session that is known to hold the claim
 * @property {string} [reason] why the resident session started, until the sidecar has heard it
 * @property {{reason: string, mode: string, file?: string}} [heir] the session that pi starts next
 * @property {Promise<unknown>} [farewell] the previous session's detach
 * @property {string} [socket]
 */
const globals = /** @type {Record<symbol, ProcessState | undefined>} */ (globalThis);
const shared = (globals[Symbol.for("bedsit")] ??= { taken: false, seen: new Set() });

/** The sidecar said no. Any other error of a request means that its answer was lost. */
class Refusal extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(`${code}: ${message}`);
    this.code = code;
  }
}

/** One socket to the sidecar. It keeps the process alive only while an answer is due. */
class Connection {
  #socket;
  #onPush;
  #lastId = 0;
  /** @type {Map<number, {resolve(data: unknown): void, reject(error: unknown): void, onProgress?(text: string): void}>} */
  #pending = new Map();
  /** @type {Buffer[]} */
  #chunks = [];
  #buffered = 0;
  #needed = 4;

  /**
   * @param {string} path
   * @param {(push: Push) => void} onPush
   */
  constructor(path, onPush) {
    this.#onPush = onPush;
    this.#socket = connect(path).on("error", ignore);
    this.#socket.on("data", (/** @type {Buffer} */ chunk) => {
      try {
        this.#receive(chunk);
      } catch {
        this.close();
      }
    });
    /** @type {Promise<void>} */
    this.opened = new Promise((resolve, reject) => this.#socket.on("connect", resolve).on("error", reject));
    /** @type {Promise<void>} */
    this.closed = new Promise((resolve) => this.#socket.on("close", () => resolve()));
    void this.closed.then(() => {
      for (const id of this.#pending.keys()) this.#take(id)?.reject(new Error("the sidecar went away"));
    });
  }

  get open() {
    return !this.#socket.destroyed;
  }

  close() {
    this.#socket.destroy();
  }

  /**
   * @template {keyof Answers} Op
   * @param {Op} op
   * @param {object} args
   * @param {{signal?: AbortSignal, onProgress?(text: string): void}} [options]
   * @returns {Promise<Answers[Op]>}
   */
  request(op, args, { signal, onProgress } = {}) {
    const id = ++this.#lastId;
    const abort = () => {
      this.notify("abort", { id });
      this.#take(id)?.reject(signal?.reason);
    };
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (!this.open) throw new Error("the sidecar went away");
      this.#write({ id, op, args });
      this.#pending.set(id, { resolve, reject, onProgress });
      this.#socket.ref();
      signal?.addEventListener("abort", abort);
    }).finally(() => signal?.removeEventListener("abort", abort));
  }

  /**
   * @param {string} op
   * @param {object} args
   */
  notify(op, args) {
    if (this.open) this.#write({ op, args });
  }

  /** @param {object} frame */
  #write(frame) {
    const body = JSON.stringify(frame);
    const size = Buffer.byteLength(body);
    if (size > MAX_FRAME) {
      throw new Refusal({ code: "frame_too_large", message: "the call is over 8 MiB; put the text in a file and send its path" });
    }
    const bytes = Buffer.allocUnsafe(4 + size);
    bytes.write(body, bytes.writeUInt32BE(size));
    this.#socket.write(bytes);
  }

  /**
   * Joins chunks only once a frame is complete, so that a large one is copied once.
   * @param {Buffer} chunk
   */
  #receive(chunk) {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered < this.#needed) return;
    let bytes = Buffer.concat(this.#chunks);
    for (;;) {
      this.#needed = 4 + (bytes.length < 4 ? 0 : bytes.readUInt32BE());
      if (this.#needed > 4 + MAX_FRAME) throw new RangeError("oversize frame");
      if (bytes.length < this.#needed) break;
      this.#dispatch(JSON.parse(bytes.toString("utf8", 4, this.#needed)));
      bytes = bytes.subarray(this.#needed);
    }
    this.#chunks = [bytes];
    this.#buffered = bytes.length;
  }

  /** @param {Frame} frame */
  #dispatch(frame) {
    if (frame.reply_to !== undefined) {
      const request = this.#take(frame.reply_to);
      if (frame.error) request?.reject(new Refusal(frame.error));
      else request?.resolve(frame.data);
      return;
    }
    const push = /** @type {Push} */ (frame);
    // In a microtask, behind whoever awaits an answer that came before it.
    void safely(async () => {
      await undefined;
      if (push.op === "progress") this.#pending.get(push.args.id)?.onProgress?.(push.args.text);
      else this.#onPush(push);
    });
  }

  /** @param {number} id */
  #take(id) {
    const request = this.#pending.get(id);
    this.#pending.delete(id);
    if (this.#pending.size === 0) this.#socket.unref();
    return request;
  }
}

/**
 * Starts the sidecar if none runs and returns its socket. It fails after a person's `bedsit down`.
 * @param {NodeJS.ProcessEnv} env
 * @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
function sidecarUp(env, signal) {
  return new Promise((resolve, reject) => {
    execFile(BEDSIT_BINARY, ["up", "--auto"], { env, signal, cwd: "/", timeout: DIAL_TIMEOUT }, (error, stdout, stderr) => {
      if (!error) resolve(stdout.replace(/\n$/, ""));
      else if (error.code === "ENOENT") reject(new Error(`${BEDSIT_BINARY} is gone; run bedsit install again`));
      else reject(new Error(stderr.trim().replace(/^bedsit: /, "") || error.message));
    });
  });
}

/** Keeps one session mounted, through the sidecar's restarts, until it is refused or ends. */
class Link {
  #resident;
  #ended = new AbortController();
  #retryIn = FIRST_RETRY;
  /** @type {NodeJS.Timeout | undefined} */
  #retry;
  /** @type {Promise<Connection> | undefined} */
  #attempt;
  /** @type {Connection | undefined} the connection, once it is welcomed */
  connection;

  /** @param {Resident} resident */
  constructor(resident) {
    this.#resident = resident;
  }

  /** Returns the connection, and dials at once if there is none. */
  async mounted() {
    this.#ended.signal.throwIfAborted();
    if (!this.#attempt) {
      clearTimeout(this.#retry);
      this.#attempt = this.#mount();
      void this.#attempt.then((connection) => connection.closed).then(
        () => this.#lost(),
        (error) => this.#lost(error),
      );
    }
    return this.#attempt;
  }

  async #mount() {
    const { signal } = this.#ended;
    // A detach that came after this hello would start the clock on the claim that it keeps.
    await shared.farewell;
    if (shared.socket) {
      try {
        return await this.#greet(shared.socket);
      } catch (error) {
        if (error instanceof Refusal || signal.aborted) throw error;
      }
    }
    shared.socket = await sidecarUp(this.#resident.host.environment(), signal);
    return this.#greet(shared.socket);
  }

  /** @param {string} path */
  async #greet(path) {
    this.#ended.signal.throwIfAborted();
    const signal = AbortSignal.any([this.#ended.signal, AbortSignal.timeout(DIAL_TIMEOUT)]);
    const resident = this.#resident;
    const hello = resident.hello();
    const connection = new Connection(path, (push) => resident.receive(push));
    try {
      await connection.opened;
      // If the answer is lost, nobody knows which of the two sessions holds the claim.
      if (hello.origin.replaces) shared.welcomed = undefined;
      const { args: welcome } = await connection.request("hello", hello, { signal });
      signal.throwIfAborted();
      shared.welcomed = hello.mount.session;
      shared.reason = undefined;
      this.connection = connection;
      resident.welcome(welcome);
      await resident.offer((await connection.request("tools", {}, { signal })).tools);
      // A sidecar that dies as soon as it is up is not started again in a tight loop.
      setTimeout(() => connection.open && (this.#retryIn = FIRST_RETRY), LAST_RETRY).unref();
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  /** @param {unknown} [error] */
  #lost(error) {
    this.#attempt = this.connection = undefined;
    if (this.#ended.signal.aborted) return;
    if (error instanceof Refusal && error.code !== "internal") {
      void safely(() => this.#resident.refuse(error));
      return;
    }
    void safely(() => this.#resident.outage(error));
    this.#retry = setTimeout(() => this.mounted().catch(ignore), this.#retryIn * (0.5 + Math.random() / 2)).unref();
    this.#retryIn = Math.min(2 * this.#retryIn, LAST_RETRY);
  }

  /**
   * Runs a tool. Only a mail tool is asked again when its answer is lost: op_id makes that safe.
   * @param {Tool} tool
   * @param {object} call
   * @param {Parameters<Connection["request"]>[2]} options
   */
  async call(tool, call, options) {
    const request = { ...call, tool: tool.name, op_id: crypto.randomUUID() };
    let sent = false;
    for (let failures = 0; ; ) {
      const start = Date.now();
      try {
        const connection = await this.mounted();
        sent = true;
        return await connection.request("call", request, options);
      } catch (error) {
        if (error instanceof Refusal || options?.signal?.aborted) throw error;
        failures = Date.now() - start > DIAL_TIMEOUT * 2 ? 1 : failures + 1;
        if (failures > 4 || (sent && !tool.mail)) {
          const outcome = sent ? "The call may have taken effect; check before repeating it." : "Nothing was done.";
          throw new Error(`bedsit is out of reach: ${messageOf(error)}. ${outcome}`, { cause: error });
        }
        await new Promise((resolve) => setTimeout(resolve, FIRST_RETRY << failures));
      }
    }
  }

  /**
   * Stops for good; later calls fail with why.
   * @param {Refusal} why
   * @param {string} [reason] for the detach, if there is to be one
   */
  async end(why, reason) {
    const { connection } = this;
    this.connection = undefined;
    clearTimeout(this.#retry);
    const detached = reason ? connection?.request("detach", { reason }) : undefined;
    this.#ended.abort(why);
    await atMost(EXIT_DELAY, detached);
    connection?.close();
  }
}

/**
 * @typedef {object} Letter
 * @property {Part[]} content
 * @property {boolean} wakes it may start a turn
 * @property {boolean} [afterTurn] it stays out of a running turn
 * @property {boolean} [local] the sidecar expects no receipt
 * @property {boolean} [dropped] the host has lost it once
 */

/**
 * Mail that has not reached the conversation. It waits here rather than in the host's queues, which
 * Escape and /new empty without a word, and is handed over only when the host is about to take it.
 */
class Inbox {
  /** @type {Map<string, Letter>} */
  #letters = new Map();
  /** @type {Map<string, number>} when each was handed over */
  #handed = new Map();

  /**
   * @param {string} id
   * @param {Letter} letter
   */
  add(id, letter) {
    this.#letters.set(id, letter);
  }

  /** @param {string[]} ids */
  markHanded(ids) {
    for (const id of ids) this.#handed.set(id, Date.now());
  }

  /** @param {string[]} ids */
  takeBack(ids) {
    for (const id of ids) this.#handed.delete(id);
  }

  /**
   * Forgets a letter that has arrived, and says whether the sidecar is owed the receipt.
   * @param {string} id
   */
  remove(id) {
    const owed = !this.#letters.get(id)?.local;
    this.#letters.delete(id);
    this.#handed.delete(id);
    return owed;
  }

  /** @param {string} id */
  has(id) {
    return this.#letters.has(id);
  }

  get wakes() {
    return this.#handed.size === 0 && [...this.#letters.values()].some((letter) => letter.wakes);
  }

  /**
   * Hands over the waiting letters, as one message: pi reads only one for each model request.
   * @param {{midTurn?: boolean}} [moment]
   * @returns {Message | undefined}
   */
  take({ midTurn } = {}) {
    const ids = [];
    const content = [];
    let size = 0;
    for (const [id, letter] of this.#letters) {
      if (this.#handed.has(id) || (midTurn && letter.afterTurn)) continue;
      for (const part of letter.content) size += part.type === "text" ? part.text.length : part.data.length;
      if (size > MAX_BATCH && ids.length > 0) break;
      ids.push(id);
      content.push(...letter.content);
    }
    this.markHanded(ids);
    return ids.length > 0 ? { customType: "bedsit", content, display: true, details: { bedsit: ids } } : undefined;
  }

  /**
   * Takes back what was handed over before the given time. A letter that is dropped a second time
   * waits for a prompt, so a host that cannot start a turn is not asked forever.
   * @param {number} time
   */
  reclaim(time) {
    for (const [id, handedAt] of this.#handed) {
      if (handedAt > time) continue;
      this.#handed.delete(id);
      const letter = this.#letters.get(id);
      if (letter) Object.assign(letter, { wakes: letter.wakes && !letter.dropped, dropped: true });
    }
  }
}

/** The session that speaks for this process, from its start to its end. */
class Resident {
  #link = new Link(this);
  #inbox = new Inbox();
  #review = setInterval(() => safely(() => this.review()), REVIEW_EVERY).unref();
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
  /** @type {Promise<unknown> | undefined} the first attempt to mount */
  #started;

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
    this.#started = this.#link.mounted().catch(ignore);
  }

  /** Waits, briefly, for the tools and the mail that a first turn should have. */
  ready() {
    return atMost(TURN_DELAY, this.#started);
  }

  hello() {
    const { reason } = shared;
    const { BEDSIT_ROLE: role, BEDSIT_TICKET: ticket } = process.env;
    const replaces = isReplacement(reason) && shared.welcomed !== this.session ? shared.welcomed : undefined;
    return {
      protocol: 1,
      plugin: "bedsit",
      kind: "agent",
      capabilities: ["inject", "interrupt", "standing"],
      mount: { role, session: this.session, pid: process.pid },
      origin: { host: this.host.name, cwd: this.ctx.cwd, reason, replaces, ticket, ...this.host.permissions(this.ctx) },
    };
  }

  /** @param {Welcome} welcome */
  welcome(welcome) {
    this.#role = welcome.role;
    this.#warned = false;
    this.#declared = "";
    void safely(() => this.host.useScratch(welcome.scratch));
    this.#stand(welcome);
    void this.declare();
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
    this.#warn(refusal.message);
    await this.host.withdraw();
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
    clearInterval(this.#review);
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
  #accept({ envelope: { id, deliver, body }, text, prose, quiet }) {
    if (shared.seen.has(id)) return this.confirm([id]);
    if (this.#inbox.has(id)) return undefined;
    this.#prose = prose ?? this.#prose;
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
  confirm(ids) {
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
  async declare(news) {
    const { connection } = this.#link;
    if (!connection) return;
    const state = this.#dialogs > 0 ? "blocked" : this.#running ? "busy" : "idle";
    const activity = { state, cwd: this.ctx.cwd, ...this.host.permissions(this.ctx) };
    const declared = JSON.stringify(activity);
    if (declared === this.#declared && !news) return;
    this.#declared = declared;
    await connection.request("activity", { ...activity, ...news }).catch(ignore);
  }

  /** Returns the prose and the mail for a turn that is about to start. */
  async brief() {
    await this.ready();
    this.#promptedProse = this.#prose;
    // omp may throw a briefing away and ask for another.
    this.#inbox.takeBack(this.#briefed);
    const message = this.#inbox.take();
    this.#briefed = message?.details.bedsit ?? [];
    return { prose: this.#prose, message };
  }

  /** Reports that a person has spoken, which ends a run of agents waking each other. */
  prompted() {
    void this.declare({ prompt: "(a person's prompt)" });
  }

  turnStarted() {
    this.#running = true;
    this.#urgent = false;
    this.#quietUntil = 0;
    void this.declare();
  }

  /** @param {boolean} aborted */
  async turnEnded(aborted) {
    if (!this.#running) return;
    this.#running = false;
    if (aborted) this.pause(GRACE);
    await atMost(TURN_DELAY, this.declare({ aborted }));
    this.#reviewSoon();
  }

  /** @param {1 | -1} change in the number of dialogs that wait for the person */
  dialog(change) {
    this.#dialogs = Math.max(0, this.#dialogs + change);
    void this.declare();
  }

  /** The system prompt is fixed for a turn, and a summary may leave out what has changed since. */
  compacted() {
    if (!this.#running || this.#prose === this.#promptedProse) return;
    this.#post("prose", { content: [textPart(`${this.#prose}\n\n`)], wakes: false, local: true });
  }

  /** @param {number} ms for which mail starts no turn */
  pause(ms) {
    this.#quietUntil = Date.now() + ms;
  }

  /** Returns the mail that may join a running turn. */
  mailMidTurn() {
    return this.#calls > 0 ? undefined : this.#inbox.take({ midTurn: true });
  }

  /** Returns the mail that should keep a headless run going. */
  mailBeforeExit() {
    return this.headless && this.#inbox.wakes ? this.#inbox.take() : undefined;
  }

  /** @param {number} [ms] even the least delay lets mail that was pushed together share a turn */
  #reviewSoon(ms = 1) {
    clearTimeout(this.#soon);
    this.#soon = setTimeout(() => safely(() => this.review()), ms).unref();
  }

  /** Notices what the hosts send no event for, and wakes an idle session that has mail. */
  review() {
    if (!this.#active) return;
    void this.declare();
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
      await atMost(TURN_DELAY, this.declare());
      const { text, receipts = [] } = await this.#link.call(tool, { args, cwd: this.ctx.cwd, env }, options);
      this.#inbox.markHanded(receipts);
      return { content: [textPart(text)], details: { bedsit: receipts } };
    } finally {
      this.#calls--;
    }
  }
}

/** @param {string | undefined} reason */
const isReplacement = (reason) => reason === "new" || reason === "resume" || reason === "fork";

/** @type {(text: string) => Part} */
const textPart = (text) => ({ type: "text", text });

/** @param {string} id */
function remember(id) {
  shared.seen.add(id);
  if (shared.seen.size > MAX_UNREAD) shared.seen.delete(shared.seen.values().next().value ?? "");
}

/** One instance of the extension: what pi and omp have in common. */
class Host {
  name = "pi";
  /** @type {Resident | undefined} */
  resident;
  /** @type {string[] | undefined} the tools that were taken from the model; undefined until they are registered */
  #withdrawn;
  /** @type {(() => void) | undefined} */
  #restoreTemp;
  #ownTemp = Object.fromEntries(TEMP_VARIABLES.map((name) => [name, process.env[name]]));

  /** @param {Api} api */
  constructor(api) {
    this.api = api;
    // A child session can start before the main one, but the main one's factory runs first.
    const first = !shared.taken;
    shared.taken = true;
    api.on("session_start", (event, ctx) => safely(() => this.#start(first, event.reason, ctx)));
    this.on("session_shutdown", (resident, event) => this.#shutDown(resident, event));
    this.on("session_before_switch", (resident) => resident.pause(GRACE));
    this.on("session_compact", (resident) => resident.compacted());
    this.on("agent_start", (resident) => resident.turnStarted());
    this.on("message_end", (resident, { message }) => resident.confirm(message.details?.bedsit ?? []));
  }

  /**
   * Handles an event if this instance is the resident.
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(resident: Resident, event: Events[Name], ctx: Context) => unknown} handler
   */
  on(name, handler) {
    this.api.on(name, (event, ctx) => {
      const { resident } = this;
      if (!resident) return undefined;
      resident.ctx = ctx;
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
    } else if (first) {
      await this.begin("startup", ctx);
    } else if (session !== shared.session) {
      logQuietly(`session ${session} is not the resident session ${shared.session ?? "(still starting)"} of this process; staying inert`);
    }
  }

  /**
   * @param {string} reason
   * @param {Context} ctx
   */
  async begin(reason, ctx) {
    const resident = (this.resident = new Resident(this, ctx));
    shared.session = resident.session;
    // A reload must not hide a replacement that the sidecar has yet to hear of.
    if (reason !== "reload" || !shared.reason) shared.reason = reason;
    // The prompt on pi's command line is thrown away if mail has started a turn first.
    if (reason === "startup" && ctx.mode === "tui") resident.pause(REVIEW_EVERY / 2);
    resident.start();
    if (resident.headless) await resident.ready();
  }

  /**
   * @param {Resident} resident
   * @param {Events["session_shutdown"]} event
   */
  #shutDown(resident, { reason, targetSessionFile }) {
    this.resident = undefined;
    const { mode, sessionManager } = resident.ctx;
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
    const withdrawn = this.#withdrawn;
    this.#withdrawn = [];
    if (withdrawn?.length) await this.api.setActiveTools([...this.api.getActiveTools(), ...withdrawn]);
    for (const tool of withdrawn ? [] : tools) {
      this.api.registerTool({
        name: TOOL_PREFIX + tool.name,
        label: `bedsit ${tool.name}`,
        description: tool.description,
        parameters: tool.input_schema,
        loadMode: "essential",
        approval: tool.mail ? "read" : "exec",
        execute: async (_id, args, signal, onUpdate, ctx) => {
          const { resident } = this;
          const session = ctx.sessionManager.getSessionId();
          if (resident?.session !== session || ctx.agent?.kind === "sub") {
            throw new Error(`not_resident: session ${session} is not the resident session ${shared.session} of this process; a subagent reports to its parent instead`);
          }
          return resident.call(tool, args, { signal, onProgress: (text) => onUpdate?.({ content: [textPart(text)], details: {} }) });
        },
      });
    }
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

  /** @type {(ctx: Context) => Permissions} */
  permissions(_ctx) {
    return FULL_ACCESS;
  }

  /** @param {Inbox} inbox */
  wake(inbox) {
    this.send(inbox.take(), "steer");
  }

  /**
   * @param {Message | undefined} message
   * @param {string} deliverAs
   */
  send(message, deliverAs) {
    if (message) this.api.sendMessage(message, { triggerTurn: true, deliverAs });
  }
}

/**
 * Follows the links in as much of a path as exists. A link to nowhere is an error.
 * @param {string} path
 * @returns {string}
 */
function realPath(path) {
  if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  return join(realPath(dirname(path)), basename(path));
}

/**
 * Keeps pi's edit and write inside a folder, and out of the places there from which git or an agent
 * runs code. pi has no such limit of its own, and a launch must not be broader than its launcher.
 * @param {string} folder
 * @param {Events["tool_call"]} call
 * @param {Context} ctx
 */
function confineEdits(folder, { toolName, input }, ctx) {
  if (toolName !== "edit" && toolName !== "write") return undefined;
  const reason = `this agent may edit only the files in ${folder}, apart from git's and agents' settings`;
  try {
    const given = input.path.startsWith("file://") ? fileURLToPath(input.path) : input.path.replace(/^~(?=$|\/)/, homedir);
    // pi gets the path that was checked, so it cannot read the given one another way.
    input.path = realPath(resolvePath(ctx.cwd, given));
    const barred = relative(folder, input.path).split(sep).some((name) => /^(\.\.|\.(git|pi|omp|claude|codex))$/i.test(name));
    return barred ? { block: true, reason } : undefined;
  } catch (error) {
    return { block: true, reason: `${reason}: ${messageOf(error)}` };
  }
}

class Pi extends Host {
  /** @param {Api} api */
  constructor(api) {
    super(api);
    const folder = process.env.BEDSIT_EDITS_WITHIN;
    if (folder) api.on("tool_call", (call, ctx) => confineEdits(folder, call, ctx));
    this.on("before_agent_start", async (resident, event) => {
      const { prose, message } = await resident.brief();
      if (prose) event.systemPromptOptions.sections.bedsit = prose;
      return { message };
    });
    this.on("input", (resident, { source }) => {
      if (source !== "extension") resident.prompted();
    });
    this.on("turn_end", (resident, { toolResults, outcome }, ctx) => {
      if (toolResults.length > 0 && outcome === "completed" && !ctx.signal?.aborted) this.send(resident.mailMidTurn(), "steer");
    });
    this.on("agent_settled", async (resident, { aborted }) => {
      await resident.turnEnded(aborted);
      if (!aborted) this.send(resident.mailBeforeExit(), "steer");
    });
    this.on("ui_prompt_start", (resident) => resident.dialog(1));
    this.on("ui_prompt_end", (resident) => resident.dialog(-1));
  }
}

class Omp extends Host {
  /** @override */
  name = "omp";
  #settings;

  /**
   * @param {Api} api
   * @param {OmpSettings} settings
   */
  constructor(api, settings) {
    super(api);
    this.#settings = settings;
    /** @type {(resident: Resident, reason: string, ctx: Context) => Promise<void>} */
    const replace = (resident, reason, ctx) => {
      void resident.end(reason);
      return this.begin(reason, ctx);
    };
    this.on("session_switch", (resident, { reason }, ctx) => replace(resident, isReplacement(reason) ? reason : "new", ctx));
    this.on("session_branch", (resident, _event, ctx) => replace(resident, "fork", ctx));
    this.on("before_agent_start", async (resident, event) => {
      const { prose, message } = await resident.brief();
      return { message, systemPrompt: prose ? [...event.systemPrompt, prose] : undefined };
    });
    this.on("message_end", (resident, { message }) => {
      if (message.attribution === "user") resident.prompted();
    });
    // An aside waits for the running tools; on omp, steering would cancel them.
    this.on("tool_result", (resident, _event, ctx) => {
      if (!ctx.isIdle()) this.send(resident.mailMidTurn(), "aside");
    });
    this.on("session_stop", async (resident) => {
      if (!resident.headless) return;
      await resident.turnEnded(false);
      this.send(resident.mailBeforeExit(), "followUp");
    });
    this.on("agent_end", async (resident, { willContinue, messages }) => {
      const aborted = messages.findLast(({ role }) => role === "assistant")?.stopReason === "aborted";
      if (!willContinue) await resident.turnEnded(aborted);
    });
    this.on("tool_approval_requested", (resident) => resident.dialog(1));
    this.on("tool_approval_resolved", (resident) => resident.dialog(-1));
  }

  /** @override */
  shellEnvironment() {
    return this.#settings.getShellConfig().env;
  }

  /**
   * @override
   * @type {(ctx: Context) => Permissions}
   */
  permissions(ctx) {
    const forced = process.argv.includes("--yolo") || process.argv.includes("--auto-approve");
    const runtime_mode = OMP_MODES.get(forced ? "yolo" : this.#settings.get("tools.approvalMode"));
    const planning = ctx.sessionManager.getBranch().findLast(({ type }) => type === "mode_change")?.mode === "plan";
    const interaction_mode = planning ? "plan" : "default";
    return runtime_mode ? { runtime_mode, interaction_mode } : { runtime_mode: "approval-required", interaction_mode, at_most: FULL_ACCESS };
  }

  /**
   * A turn that a custom message starts skips before_agent_start, and so has no prose. This fixed
   * prompt runs it, and the mail joins there, where omp does not expand @paths in it.
   * @override
   */
  wake() {
    this.api.sendUserMessage("[bedsit] You have mail.", { attribution: "agent", deliverAs: "aside" });
  }
}

/** @param {Api} api */
export default function bedsit(api) {
  void safely(() => (api.pi ? new Omp(api, api.pi.settings) : new Pi(api)));
}
