/** @import { Api, Message } from "./types.js" */
/** @import { Batch } from "../../internal/jsclient/inbox.js" */

const CUSTOM_TYPE = "bedsit";

/**
 * Makes one message of a batch, since pi reads only one for each request to the model.
 * @param {Batch | undefined} batch
 * @returns {Message | undefined}
 */
export function toMessage(batch) {
  return batch && { customType: CUSTOM_TYPE, content: batch.content, display: true, details: { bedsit: batch.ids, lines: batch.lines } };
}

/**
 * Cuts a line to fit the screen, since pi exits if one is too wide. It takes any character
 * outside ASCII to be two columns wide.
 * @param {string} line
 * @param {number} width
 */
function fit(line, width) {
  let kept = "";
  let columns = 0;
  for (const character of line) {
    columns += character <= "~" ? 1 : 2;
    if (columns >= width) return `${kept}…`;
    kept += character;
  }
  return kept;
}

/**
 * Has the terminal show one line for each piece of mail. Expanded, it shows all that the model reads.
 * @param {Api} api
 */
export function showMailAsLines(api) {
  api.registerMessageRenderer(CUSTOM_TYPE, ({ details }, { expanded }, theme) => {
    const lines = details?.lines;
    if (expanded || !lines?.length) return undefined;
    return { render: (width) => lines.map((line) => theme.fg("customMessageLabel", fit(` ${line}`, width))), invalidate() {} };
  });
}
