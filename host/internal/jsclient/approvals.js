// Questions that only the person may answer: the host's, which go to the sidecar's queue, and the sidecar's, which go to the host's terminal.

/** @import { Link } from "./link.js" */
/** @import { Answer, Ask, RequestOptions, ShowDialog } from "./types.js" */

import { Refusal } from "./connection.js";
import { sleep } from "./util.js";

const MAX_TEXT = 1 << 20;
const ASK_AGAIN = 1_000;
const HEADLESS_OUTAGE = 30_000; // how long a question that no terminal shows waits for a lost sidecar

/**
 * Spells out whatever could control a terminal or reorder a line.
 * @param {string} text
 */
export const printable = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * Puts a permission prompt to the operator, and again after a restart of the sidecar. The signal withdraws it.
 * @param {Link} link
 * @param {Ask} ask
 * @param {AbortSignal} signal
 * @returns {Promise<Answer | undefined>} undefined if no answer will come
 */
export async function askOperator(link, ask, signal) {
  const request = { ...ask, key: crypto.randomUUID() };
  if (Buffer.byteLength(ask.text) > MAX_TEXT) { // nobody may approve what they cannot see
    if (ask.headless) return undefined;
    request.text = ask.text.slice(0, MAX_TEXT / 4);
    request.terminal_only = true;
  }
  let giveUpAt = 0;
  while (!signal.aborted) {
    let connection;
    try {
      connection = link.connection ?? (await link.mounted()); // which also waits for the tools
      const answer = await connection.request("ask", request, { signal });
      return request.terminal_only ? undefined : answer;
    } catch (error) {
      if (connection) giveUpAt = Date.now() + HEADLESS_OUTAGE;
      if (error instanceof Refusal || signal.aborted || (ask.headless && Date.now() > giveUpAt)) return undefined;
    }
    await sleep(ASK_AGAIN);
  }
  return undefined;
}

/**
 * Returns the handler for the questions that the sidecar pushes during one call.
 * @param {ShowDialog} show
 * @param {AbortSignal} callEnded
 * @returns {RequestOptions["onQuestion"]}
 */
export function confirmer(show, callEnded) {
  /** @type {Map<string, AbortController>} */
  const open = new Map();
  return async (push) => {
    const { key } = push.args;
    open.get(key)?.abort();
    if (push.op === "dismiss") return undefined;
    const dismissed = new AbortController();
    open.set(key, dismissed);
    const signal = AbortSignal.any([dismissed.signal, callEnded]);
    const answer = await show(push.args, signal).catch(() => undefined);
    return signal.aborted ? undefined : { key, answer };
  };
}

/**
 * Asks the operator and the terminal at once. The first answer wins and withdraws the other question.
 * A dialog that is closed ends both questions; an operator who is out of reach ends neither.
 * @param {(signal: AbortSignal) => Promise<Answer | undefined> | undefined} operator
 * @param {(signal: AbortSignal) => Promise<Answer | undefined>} terminal
 */
export async function firstAnswer(operator, terminal) {
  const answered = new AbortController();
  try {
    const typed = terminal(answered.signal);
    return await Promise.race([typed, Promise.resolve(operator(answered.signal)).then((answer) => answer ?? typed)]);
  } finally {
    answered.abort();
  }
}

/**
 * Returns the whole of a tool call for a person to read: the command or else the tool's name, and
 * then its arguments. Those of several lines come last, so that they hide no other.
 * @param {string} tool
 * @param {Record<string, unknown>} args
 */
export function describeCall(tool, args) {
  const { command, ...others } = args;
  const isCommand = tool === "bash" && typeof command === "string";
  /** @type {string[]} */
  const short = [];
  /** @type {string[]} */
  const long = [];
  for (const [name, value] of Object.entries(isCommand ? others : args)) {
    const text = typeof value === "string" ? value : String(JSON.stringify(value));
    if (text.includes("\n")) long.push(`${name}:\n${text}`);
    else short.push(`${name}: ${text}`);
  }
  return [isCommand ? command : tool, ...short, ...long].join("\n");
}
