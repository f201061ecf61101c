// The entry of bedsit's extension. Copilot starts it once for each conversation, and keeps it
// running when the person leaves that one, so it holds the role only while it is on the screen.

import { joinSession } from "@github/copilot-sdk/extension";
import { atMost, safely } from "../../internal/jsclient/util.js";
import { Conversation } from "./conversation.js";
import { serveHooks } from "./hooks.js";
import { enterSharedFolder } from "./process.js";

const EXIT_DELAY = 2_000;

const api = await joinSession({});
const onScreen = () => api.connection.sendRequest("session.getForeground", {}).then(({ sessionId }) => sessionId);
// Only a Copilot with a terminal knows that request.
const headless = await onScreen().then(() => false, () => true);
const conversation = new Conversation(api, headless);
enterSharedFolder();

/** @type {Promise<unknown>} settles when the role has followed the screen */
let followed = Promise.resolve();
function followScreen() {
  followed = followed.then(() => safely(async () => (headless || (await onScreen()) === api.sessionId ? conversation.enter() : conversation.leave())));
}

serveHooks(api.sessionId, async (...hook) => {
  await followed;
  return conversation.answerHook(...hook);
});
api.connection.onNotification("session.lifecycle", ({ type }) => {
  if (type === "session.foreground" || type === "session.background") followScreen();
});
followScreen();
process.on("SIGTERM", () => void atMost(EXIT_DELAY, conversation.leave()).then(() => process.exit()));
