/** @import { Agent, Choice, Message, NewPart, PluginInput, SessionInfo } from "./types.js" */

/** How far back a resumed conversation is searched for mail whose receipt was lost. */
const RECENT_MESSAGES = 100;

/** opencode's server, for one folder. The methods of a plugin's own client cannot give a reason for a no, so this makes the requests. */
export class Api {
  #client;

  /** @param {PluginInput} input */
  constructor({ client, directory }) {
    this.#client = client._client;
    this.directory = directory;
  }

  /**
   * @template T
   * @param {string} url
   * @param {object} [body]
   */
  async #request(url, body) {
    const { data } = await this.#client.request({ method: body ? "POST" : "GET", url, body, headers: { "Content-Type": "application/json" }, throwOnError: true });
    return /** @type {T} */ (data);
  }

  /** @type {() => Promise<Agent[]>} */
  agents = () => this.#request("/agent");
  /** @type {(id: string) => Promise<SessionInfo>} */
  session = (id) => this.#request(`/session/${id}`);
  /** @type {() => Promise<SessionInfo>} */
  createSession = () => this.#request("/session", {});
  /** @type {(id: string) => Promise<Message[]>} */
  recentMessages = (id) => this.#request(`/session/${id}/message?limit=${RECENT_MESSAGES}`);
  /** @type {(id: string) => Promise<unknown>} */
  abort = (id) => this.#request(`/session/${id}/abort`, {});
  /**
   * Adds a message and, unless noReply is set, resolves when the turn that it starts has ended.
   * @type {(id: string, prompt: Choice & {parts: NewPart[], noReply?: boolean}) => Promise<unknown>}
   */
  prompt = (id, prompt) => this.#request(`/session/${id}/message`, prompt);
  /** @type {(id: string, reply: {reply: "once" | "reject", message?: string}) => Promise<unknown>} */
  answerPermission = (id, reply) => this.#request(`/permission/${id}/reply`, reply);
}
