import { safely } from "../../internal/jsclient/util.js";

/**
 * Carries calls between the two plugins, which run on two threads of one process.
 * @template {Record<keyof Theirs, (...args: never[]) => unknown>} Theirs the calls that the other side serves
 */
export class Channel {
  #channel = new BroadcastChannel("bedsit");
  /** @type {Map<string, (result: never) => void>} */
  #pending = new Map();

  /** @param {object} ours the calls that this side serves */
  constructor(ours) {
    this.#channel.onmessage = async ({ data: { id, name, args, result } }) => {
      if (name) {
        this.#channel.postMessage({ id, result: await safely(() => Reflect.get(ours, name)(...args)) });
        return;
      }
      this.#pending.get(id)?.(/** @type {never} */ (result));
      this.#pending.delete(id);
    };
    this.#channel.unref();
  }

  /**
   * Resolves to undefined if the call fails, and never if the other side is not there.
   * @template {keyof Theirs} Name
   * @param {Name} name
   * @param {Parameters<Theirs[Name]>} args
   * @returns {Promise<Awaited<ReturnType<Theirs[Name]>> | undefined>}
   */
  call(name, ...args) {
    const id = crypto.randomUUID();
    this.#channel.postMessage({ id, name, args });
    return new Promise((resolve) => this.#pending.set(id, resolve));
  }

  close() {
    this.#channel.close();
  }
}
