/** @import { Answers, Hello, Options, Push, RequestOptions, Tool, Welcome } from "./types.js" */

import { execFile } from "node:child_process";
import { Connection, Refusal } from "./connection.js";
import { atMost, ignore, messageOf, safely, sleep } from "./util.js";

const DIAL_TIMEOUT = 15_000;
const FIRST_RETRY = 100;
const LAST_RETRY = 5_000;
const EXIT_DELAY = 1_000;

/**
 * Starts the sidecar if none runs and returns its socket. It fails after a person's `bedsit down`.
 * @param {string} binary
 * @param {NodeJS.ProcessEnv} env
 * @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
function sidecarUp(binary, env, signal) {
  return new Promise((resolve, reject) => {
    execFile(binary, ["up", "--auto"], { env, signal, cwd: "/", timeout: DIAL_TIMEOUT }, (error, stdout, stderr) => {
      if (!error) resolve(stdout.replace(/\n$/, ""));
      else if (error.code === "ENOENT") reject(new Error(`${binary} is gone; run bedsit install again`));
      else reject(new Error(stderr.trim().replace(/^bedsit: /, "") || error.message));
    });
  });
}

/**
 * @typedef {object} Handlers
 * @property {() => Hello} hello
 * @property {() => NodeJS.ProcessEnv} environment
 * @property {(welcome: Welcome) => void} onWelcome
 * @property {(tools: Tool[]) => Promise<unknown>} onTools
 * @property {(push: Push) => unknown} onPush
 * @property {(error: unknown) => void} onOutage
 * @property {(refusal: Refusal) => unknown} onRefusal
 */

/** Keeps one session mounted, through the sidecar's restarts, until it is refused or ends. */
export class Link {
  #binary;
  #state;
  #handlers;
  #ended = new AbortController();
  #retryIn = FIRST_RETRY;
  /** @type {NodeJS.Timeout | undefined} */
  #retry;
  /** @type {Promise<Connection> | undefined} */
  #attempt;
  /** @type {Connection | undefined} the connection, once it is welcomed */
  connection;

  /**
   * @param {Options} options
   * @param {Handlers} handlers
   */
  constructor({ binary, state }, handlers) {
    this.#binary = binary;
    this.#state = state;
    this.#handlers = handlers;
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
    // If the previous session's detach came after this hello, the claim could be released 10 s later.
    await this.#state.detaching;
    if (this.#state.socket) {
      try {
        return await this.#greet(this.#state.socket);
      } catch (error) {
        if (error instanceof Refusal || signal.aborted) throw error;
      }
    }
    this.#state.socket = await sidecarUp(this.#binary, this.#handlers.environment(), signal);
    return this.#greet(this.#state.socket);
  }

  /** @param {string} path */
  async #greet(path) {
    this.#ended.signal.throwIfAborted();
    const signal = AbortSignal.any([this.#ended.signal, AbortSignal.timeout(DIAL_TIMEOUT)]);
    const hello = this.#handlers.hello();
    /** @type {Push[] | undefined} what came in one read with the welcome, and must be handled after it */
    let early = [];
    const connection = new Connection(path, (push) => (early ? early.push(push) : this.#handlers.onPush(push)));
    try {
      await connection.opened;
      // If the answer is lost, nobody knows which of the two sessions holds the claim.
      if (hello.origin.replaces) this.#state.welcomed = undefined;
      const { args: welcome } = await connection.request("hello", hello, { signal });
      signal.throwIfAborted();
      this.#state.welcomed = hello.mount.session;
      this.#state.reason = undefined;
      this.connection = connection;
      this.#handlers.onWelcome(welcome);
      for (const push of early) void safely(() => this.#handlers.onPush(push));
      early = undefined;
      await this.#handlers.onTools((await connection.request("tools", {}, { signal })).tools);
      // A sidecar that dies as soon as it is up is not started again in a tight loop.
      setTimeout(() => {
        if (connection.open) this.#retryIn = FIRST_RETRY;
      }, LAST_RETRY).unref();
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
      void safely(() => this.#handlers.onRefusal(error));
      return;
    }
    void safely(() => this.#handlers.onOutage(error));
    this.#retry = setTimeout(() => this.mounted().catch(ignore), this.#retryIn * (0.5 + Math.random() / 2)).unref();
    this.#retryIn = Math.min(2 * this.#retryIn, LAST_RETRY);
  }

  /**
   * Runs a tool. Only a mail tool is asked again when its answer is lost: op_id makes that safe.
   * @param {Tool} tool
   * @param {object} call
   * @param {RequestOptions<Answers["call"]>} options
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
        if (error instanceof Refusal || options.signal?.aborted) throw error;
        failures = Date.now() - start > DIAL_TIMEOUT * 2 ? 1 : failures + 1;
        if (failures > 4 || (sent && !tool.mail)) {
          const outcome = sent ? "The call may have taken effect; check before repeating it." : "Nothing was done.";
          throw new Error(`bedsit is out of reach: ${messageOf(error)}. ${outcome}`, { cause: error });
        }
        await sleep(FIRST_RETRY << failures);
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
