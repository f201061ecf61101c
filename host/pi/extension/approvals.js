/** @import { Context } from "./types.js" */
/** @import { Answer, Question } from "../../internal/jsclient/types.js" */

import { printable } from "../../internal/jsclient/approvals.js";
import { ignore } from "../../internal/jsclient/util.js";

const NO = "No";
const YES = "Yes";

/** @type {Promise<unknown>} settles when our dialogs have closed; a host shows one at a time */
let dialogsClosed = Promise.resolve();

/**
 * Asks the person at the terminal, with no preselected. The signal closes the dialog.
 * @param {Context} ctx
 * @param {Question} question
 * @param {AbortSignal} signal
 * @returns {Promise<Answer | undefined>} undefined if it was closed without a choice
 */
export function showDialog(ctx, { text, always }, signal) {
  const choices = always ? [NO, YES, `${YES}, and always: ${printable(always)}`] : [NO, YES];
  const answer = dialogsClosed.then(async () => {
    const choice = signal.aborted ? undefined : await ctx.ui.select(printable(text), choices, { signal });
    return choice === undefined ? undefined : { allow: choices.indexOf(choice) > 0, always: choice === choices[2] };
  });
  dialogsClosed = answer.catch(ignore);
  return answer;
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
