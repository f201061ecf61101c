// The entry of bedsit's extension. Copilot starts it once for each conversation, and keeps it
// running when the person leaves that one, so it holds the role only while it is on the screen.

import { joinSession } from "@github/copilot-sdk/extension";
import { atMost, safely } from "../../internal/jsclient/util.js";
import { Conversation } from "./conversation.js";
import { serveHooks } from "./hooks.js";
import { enterSharedFolder } from "./process.js";
import { CopilotSession } from "./session.js";
import { listTools } from "./tools.js";

const EXIT_DELAY = 2_000;

// Without the binary there are no tools, but a launch's ceiling is still kept, and the person is told.
const tools = (await safely(listTools)) ?? new Map();
const api = await joinSession({
  tools: Array.from(tools, ([name, tool]) => (
    { name, description: tool.description, parameters: tool.input_schema, defer: "never", handler: (args, invocation) => session.call(tool, args, invocation) }
  )),
});
/** @type {CopilotSession} */
const session = new CopilotSession(api);
const conversation = new Conversation(api, session, tools);
enterSharedFolder();

/** @type {Promise<unknown>} settles when the role has followed the screen */
let followed = Promise.resolve();
function followScreen() {
  followed = followed.then(() => safely(async () => ((await session.isOnScreen()) ? conversation.enter() : conversation.leave())));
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
