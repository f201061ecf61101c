/** @import { TerminalApi } from "./types.js" */
/** @import { Answer, Question } from "../../internal/jsclient/types.js" */

import { printable } from "../../internal/jsclient/approvals.js";
import { ignore, sleep } from "../../internal/jsclient/util.js";

const NO = "No";
const YES = "Yes";
const MORE = "Show the rest";
const PAGE_WIDTH = 70;
const PAGE_LINES = 12;

/**
 * Splits a text into pages that fit a dialog, which does not scroll.
 * @param {string} text
 */
function pagesOf(text) {
  const pages = [];
  let page = "";
  let rows = 0;
  for (const [line] of text.matchAll(new RegExp(`[^\\n]{1,${PAGE_WIDTH * PAGE_LINES}}\\n?|\\n`, "gu"))) {
    const height = Math.ceil(line.length / PAGE_WIDTH);
    if (page && rows + height > PAGE_LINES) {
      pages.push(page);
      page = "";
      rows = 0;
    }
    page += line;
    rows += height;
  }
  return [...pages, page];
}

/** Shows bedsit's questions in the terminal, one at a time. */
export class Dialogs {
  #api;
  /** @type {Map<string, AbortController>} */
  #open = new Map();
  /** @type {Promise<unknown>} settles when the questions so far have closed */
  #closed = Promise.resolve();

  /** @param {TerminalApi} api */
  constructor(api) {
    this.#api = api;
  }

  /**
   * @param {string} key
   * @param {Question} question
   * @returns {Promise<Answer | undefined>} undefined if it was closed without a choice
   */
  ask(key, question) {
    const dismissed = new AbortController();
    this.#open.set(key, dismissed);
    const answer = this.#closed.then(() => this.#show(question, dismissed.signal)).finally(() => this.#open.delete(key));
    this.#closed = answer.catch(ignore);
    return answer;
  }

  /** @param {string} key */
  dismiss(key) {
    this.#open.get(key)?.abort();
  }

  /**
   * No is preselected, and a yes is on offer only once the person has seen the whole text.
   * @param {Question} question
   * @param {AbortSignal} signal
   */
  async #show({ text, always }, signal) {
    while (this.#api.ui.dialog.open && !signal.aborted) await sleep(100); // the person is using another
    const pages = pagesOf(printable(text));
    const last = always ? [NO, YES, `${YES}, and always: ${printable(always)}`] : [NO, YES];
    for (const [i, page] of pages.entries()) {
      const choice = signal.aborted ? undefined : await this.#select(page, i < pages.length - 1 ? [NO, MORE] : last, signal);
      if (choice === undefined) break;
      if (choice !== MORE) return { allow: choice !== NO, always: choice === last[2] };
    }
    return undefined;
  }

  /**
   * @param {string} title
   * @param {string[]} choices
   * @param {AbortSignal} signal
   * @returns {Promise<string | undefined>}
   */
  #select(title, choices, signal) {
    const { dialog, DialogSelect } = this.#api.ui;
    const close = () => dialog.clear();
    signal.addEventListener("abort", close);
    return new Promise((resolve) => {
      /** @type {string | undefined} */
      let chosen;
      /** @param {{value: string}} option */
      const onSelect = ({ value }) => {
        chosen = value;
        close();
      };
      dialog.replace(
        () => DialogSelect({ title, options: choices.map((value) => ({ title: value, value })), skipFilter: true, onSelect }),
        () => resolve(chosen),
      );
      dialog.setSize("large");
    }).finally(() => signal.removeEventListener("abort", close));
  }
}
