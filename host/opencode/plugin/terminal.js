// bedsit's terminal plugin for opencode. It tells the server plugin (index.js) what is on
// the screen, and shows that plugin's status and questions. It never talks to the sidecar.

/** @import { ServerCalls, TerminalApi, TerminalCalls } from "./types.js" */

import { atMost, safely } from "../../internal/jsclient/util.js";
import { Channel } from "./channel.js";
import { Dialogs } from "./dialogs.js";
import { readScreen } from "./screen.js";

const LOOK_EVERY = 250;
const EXIT_DELAY = 1_500;
/** With one of these arguments opencode leaves the home screen by itself, unless that fails. */
const OPENING_FLAGS = /^(-c|-s|--continue|--session|--prompt)(=|$)/;
const OPENS_WITHIN = 10_000;

/**
 * Puts a text beside the prompt, and returns the function that sets it.
 * @param {TerminalApi} api
 * @returns {Promise<(text: string) => void>}
 */
async function addStatus(api) {
  const { createSignal } = await import("solid-js");
  const { createElement, insert, setProp } = await import("@opentui/solid");
  const [status, setStatus] = createSignal("");
  const render = () => {
    const element = createElement("text");
    setProp(element, "fg", api.theme.current.textMuted);
    insert(element, status);
    return element;
  };
  api.slots.register({ slots: { home_prompt_right: render, session_prompt_right: render } });
  return setStatus;
}

/** @param {TerminalApi} api */
async function start(api) {
  const setStatus = await safely(() => addStatus(api));
  if (process.argv[2] === "attach") {
    setStatus?.("bedsit: no role when attached");
    return;
  }
  const dialogs = new Dialogs(api);
  let openingUntil = process.argv.some((arg) => OPENING_FLAGS.test(arg)) ? Date.now() + OPENS_WITHIN : 0;
  const look = () => {
    const screen = readScreen(api);
    if (screen.session) openingUntil = 0;
    return Date.now() < openingUntil ? { ...screen, session: undefined } : screen;
  };
  /** @type {Channel<ServerCalls>} */
  const server = new Channel(/** @satisfies {TerminalCalls} */ ({
    look,
    open: (sessionID) => api.route.navigate("session", { sessionID }),
    setStatus: (text) => void setStatus?.(text ?? ""),
    notify: (message, variant) => api.ui.toast({ message, variant }),
    ask: (key, question) => dialogs.ask(key, question),
    dismiss: (key) => dialogs.dismiss(key),
  }));

  let reported = "";
  const report = () => {
    const screen = look();
    if (JSON.stringify(screen) !== reported) void server.call("shown", screen);
    reported = JSON.stringify(screen);
  };
  const looks = setInterval(() => safely(report), LOOK_EVERY);
  api.lifecycle.onDispose(async () => {
    clearInterval(looks);
    if (reported) await atMost(EXIT_DELAY, server.call("quit"));
    server.close();
  });
}

export default { id: "bedsit", tui: (/** @type {TerminalApi} */ api) => safely(() => start(api)) };
