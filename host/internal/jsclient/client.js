// A bedsit client for a plugin that runs inside a JavaScript host. It knows no host.
//
// From the socket up: a Connection frames messages, a Link keeps one mounted, an Inbox holds mail,
// and a Client joins them. A Resident decides when the model gets the mail, and passes what it then
// finds in the conversation to Client.confirm.

/** @import { Ask, Assign, Options, Part, Plugin, Push, RequestOptions, Tool } from "./types.js" */

import { askOperator, confirmer } from "./approvals.js";
import { Refusal } from "./connection.js";
import { callerEnvironment } from "./environment.js";
import { Inbox } from "./inbox.js";
import { Link } from "./link.js";
import { atMost, ignore, isReplacement, safely } from "./util.js";

const MAX_UNREAD = 10_000;
const MAX_SUBJECT = 80;
const MAX_TEXT = 48 << 10; // bytes of one message; the sidecar says how to read the rest
/** A host may drop an image that its model cannot take. */
const HAS_IMAGE = "\nIt comes with an image. If you cannot see that, bedsit_read with this message's id saves it as a file.";

/** How long a turn waits for a sidecar that does not answer. */
export const TURN_DELAY = 5_000;

/** @type {(text: string) => Part} */
export const textPart = (text) => ({ type: "text", text });

/**
 * Returns the ids of the messages whose first line is in the text.
 * @param {string} text
 */
export const mailIdsIn = (text) => Array.from(text.matchAll(/\[bedsit ([0-9a-f-]{36})\]/g), ([, id = ""]) => id);

/**
 * Returns the line that the person sees for a message. It cannot control a terminal.
 * @param {string} kind
 * @param {string} from
 * @param {string} subject
 */
function lineFor(kind, from, subject) {
  const line = `[bedsit] ${kind === "task" ? "Task" : "Note"} from ${from}: ${subject}`;
  return line.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ").trim();
}

/** One session's side of the protocol, from its hello to its detach. */
export class Client {
  inbox = new Inbox();
  /** The role of the latest welcome, or "". */
  role = "";
  #options;
  #plugin;
  #link;
  #declared = "";
  #ended = false;
  /** @type {Set<string>} mail that a tool returned, and that has not been seen in the conversation */
  #fetched = new Set();

  /**
   * @param {Options} options
   * @param {Plugin} plugin
   */
  constructor(options, plugin) {
    this.#options = options;
    this.#plugin = plugin;
    this.#link = new Link(options, {
      hello: () => this.#hello(),
      environment: () => plugin.environment(),
      onWelcome: (welcome) => {
        this.role = welcome.role;
        this.#declared = "";
        this.inbox.forgetWaiting(); // what is still owed is about to be pushed again
        plugin.onWelcome(welcome);
        void this.declare();
      },
      onTools: (tools) => plugin.onTools(tools),
      onPush: (push) => this.#receive(push),
      onOutage: (error) => plugin.onOutage(error),
      onRefusal: (refusal) => this.#refused(refusal),
    });
  }

  /** Resolves once the session is welcomed and has its tools. It dials if there is no connection. */
  mounted() {
    return this.#link.mounted();
  }

  #hello() {
    const { plugin, host, session, state, pid = process.pid, showDialog } = this.#options;
    const { BEDSIT_ROLE: role, BEDSIT_TICKET: ticket } = process.env;
    const replaces = isReplacement(state.reason) && state.welcomed !== session ? state.welcomed : undefined;
    const { state: _state, model: _model, failure: _failure, unwakeable: _unwakeable, ...folderAndPermissions } = this.#plugin.activity();
    return {
      protocol: 1,
      plugin,
      kind: "agent",
      capabilities: ["inject", "interrupt", "standing", "lean", ...(showDialog ? ["confirm"] : [])],
      max_text: MAX_TEXT,
      mount: { role, session, pid },
      origin: { host, reason: state.reason, replaces, ticket, ...folderAndPermissions },
    };
  }

  /** @param {Push} push */
  #receive(push) {
    if (this.#ended) return undefined;
    if (push.op === "bye" && push.args.reason !== "stopping") {
      return this.#refused(new Refusal({ code: push.args.reason, message: `this session no longer holds the role ${this.role}; a new session asks for one again` }));
    }
    if (push.op === "assign" && !this.#accept(push.args)) return undefined;
    return this.#plugin.onPush(push);
  }

  /**
   * Puts mail into the inbox, and returns false if it has been here before.
   * @param {Assign} assign
   */
  #accept({ envelope: { id, kind, from, deliver, body }, text, subject = "", quiet }) {
    if (this.#options.state.seen.has(id)) {
      this.#acknowledge(id);
      return false;
    }
    if (this.inbox.get(id)) return false;
    const image = body?.image;
    const content = [textPart(`${text}${image ? HAS_IMAGE : ""}\n\n`)];
    if (image) content.push({ type: "image", data: image.data_base64, mimeType: image.mime });
    this.inbox.add(id, { content, line: lineFor(kind, from.role.role, subject), wakes: !quiet, afterTurn: deliver === "queue" });
    return true;
  }

  /** @param {string} id */
  #acknowledge(id) {
    this.#link.connection?.notify("assign_ack", { task_id: id });
  }

  /**
   * Notes mail that is in the conversation, so that a repeat is acknowledged and dropped.
   * @param {string[]} ids
   */
  remember(ids) {
    const { seen } = this.#options.state;
    for (const id of ids) seen.add(id);
    for (const oldest of seen) {
      if (seen.size <= MAX_UNREAD) break;
      seen.delete(oldest);
    }
  }

  /**
   * Acknowledges mail that the plugin has seen in the conversation. Only mail that was handed over
   * counts, since a listing may name other mail without its text.
   * @param {string[]} ids
   * @returns those of them that came in a tool's result
   */
  confirm(ids) {
    const confirmed = [...new Set(ids)].filter((id) => this.inbox.isHanded(id));
    this.remember(confirmed);
    for (const id of confirmed) {
      this.inbox.remove(id);
      this.#acknowledge(id);
    }
    return confirmed.filter((id) => this.#fetched.delete(id));
  }

  /**
   * Returns the line that the person sees for a message that was not pushed.
   * @param {string} id
   */
  async describe(id) {
    const answer = await this.#link.connection?.request("call", { tool: "read", args: { id } });
    const entry = answer?.data?.entries?.[0];
    return entry && lineFor(entry.kind, entry.from, [...entry.text].slice(0, MAX_SUBJECT).join(""));
  }

  /** Gives back the mail that tools returned and that was not confirmed, so that the sidecar pushes it. */
  returnFetched() {
    const ids = [...this.#fetched];
    this.#fetched.clear();
    this.inbox.takeBack(ids);
    this.#giveBack(ids);
  }

  /** @param {string[]} ids */
  #giveBack(ids) {
    if (ids.length === 0) return;
    const reason = "a tool's result did not reach the conversation";
    for (const id of ids) this.#link.connection?.notify("assign_ack", { task_id: id, accepted: false, reason });
    void this.declare({}); // the sidecar offers such mail again at the next activity
  }

  /**
   * Tells the sidecar what the session is doing, if that has changed or there is news.
   * @param {{aborted?: boolean, prompt?: string}} [news]
   */
  declare(news) {
    return safely(async () => {
      const { connection } = this.#link;
      if (!connection) return;
      const activity = this.#plugin.activity();
      const declared = JSON.stringify(activity);
      if (declared === this.#declared && !news) return;
      this.#declared = declared;
      await connection.request("activity", { ...activity, ...news }).catch(ignore);
    });
  }

  /**
   * Runs a tool, and returns the text for the model. Mail in it is handed over, and not yet confirmed.
   * @param {Tool} tool
   * @param {object} args
   * @param {RequestOptions & {approved?: boolean}} options approved is true if the host put this very call to its own approval
   */
  async call(tool, args, { approved, ...options }) {
    const env = tool.mail ? undefined : await callerEnvironment(this.#plugin.environment());
    await atMost(TURN_DELAY, this.declare());
    const { showDialog } = this.#options;
    const ended = new AbortController();
    const { text, receipts = [] } = await this.#link.call(
      tool,
      { args, cwd: this.#plugin.activity().cwd, env, approved },
      { ...options, onQuestion: showDialog && confirmer(showDialog, ended.signal), onLateAnswer: (answer) => this.#giveBack(answer.receipts ?? []) },
    ).finally(() => ended.abort());
    this.inbox.markHanded(receipts);
    for (const id of receipts) this.#fetched.add(id);
    return text;
  }

  /**
   * Puts a permission prompt of the host's to the operator, and resolves to undefined if no answer will come.
   * @param {Ask} ask
   * @param {AbortSignal} signal which withdraws it
   */
  ask(ask, signal) {
    return askOperator(this.#link, ask, signal);
  }

  /**
   * Detaches. The next session's hello waits for this.
   * @param {string} reason
   */
  end(reason) {
    const { session, state } = this.#options;
    state.detaching = this.#stop(new Refusal({ code: "not_resident", message: `session ${session} has ended` }), reason);
    return state.detaching;
  }

  /** @param {Refusal} refusal */
  #refused(refusal) {
    void this.#stop(refusal);
    return this.#plugin.onRefusal(refusal);
  }

  /**
   * @param {Refusal} why
   * @param {string} [reason]
   */
  #stop(why, reason) {
    this.#ended = true;
    this.inbox = new Inbox();
    return this.#link.end(why, reason);
  }
}
