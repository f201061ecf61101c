/** @import { Answers, Frame, Push, RequestOptions } from "./types.js" */

import { connect } from "node:net";
import { ignore, safely } from "./util.js";

const MAX_FRAME = 8 << 20;

/** The sidecar said no. Any other error of a request means that its answer was lost. */
export class Refusal extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(`${code}: ${message}`);
    this.code = code;
  }
}

/** One socket to the sidecar. It keeps the process alive only while an answer is due. */
export class Connection {
  #socket;
  #onPush;
  #lastId = 0;
  /** @type {Map<number, {resolve(data: unknown): void, reject(error: unknown): void, onProgress?(text: string): void, onQuestion?: RequestOptions["onQuestion"]}>} */
  #pending = new Map();
  /** @type {Buffer[]} */
  #chunks = [];
  #buffered = 0;
  #needed = 4;

  /**
   * @param {string} path
   * @param {(push: Push) => unknown} onPush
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
   * @param {RequestOptions<Answers[Op]>} [options]
   * @returns {Promise<Answers[Op]>}
   */
  request(op, args, { signal, onProgress, onQuestion, onLateAnswer = ignore } = {}) {
    const id = ++this.#lastId;
    const abort = () => {
      this.notify("abort", { id });
      const request = this.#pending.get(id);
      if (!request) return;
      request.reject(signal?.reason);
      this.#pending.set(id, { resolve: onLateAnswer, reject: ignore });
    };
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (!this.open) throw new Error("the sidecar went away");
      this.#write({ id, op, args });
      this.#pending.set(id, { resolve, reject, onProgress, onQuestion });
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
    void safely(() => this.#pushed(push));
  }

  /** @param {Push} push */
  async #pushed(push) {
    if (push.op === "progress") {
      this.#pending.get(push.args.id)?.onProgress?.(push.args.text);
    } else if (push.op === "confirm") {
      const confirmed = await this.#pending.get(push.args.id)?.onQuestion?.(push);
      if (confirmed) this.notify("confirmed", confirmed);
    } else if (push.op === "dismiss") {
      for (const request of this.#pending.values()) void request.onQuestion?.(push);
    } else {
      await this.#onPush(push);
    }
  }

  /** @param {number} id */
  #take(id) {
    const request = this.#pending.get(id);
    this.#pending.delete(id);
    if (this.#pending.size === 0) this.#socket.unref();
    return request;
  }
}
