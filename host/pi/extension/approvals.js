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
