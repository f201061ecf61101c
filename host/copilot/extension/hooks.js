// The other end of host/copilot/hook.go: one line in, and one answer out.

/** @import { Payload } from "./types.js" */

import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { ignore, safely } from "../../internal/jsclient/util.js";

/**
 * Answers the command hooks of a session.
 * @param {string} session
 * @param {(event: string, payload: Payload, ended: AbortSignal) => Promise<object | undefined>} answer ended is aborted once the hook has gone
 */
export function serveHooks(session, answer) {
  const path = `${process.env.COPILOT_LOADER_PID ?? ""}.${session}`; // which a hook is told too
  const server = createServer((hook) => {
    const ended = new AbortController();
    hook.on("error", ignore).on("close", () => ended.abort());
    hook.write("\n");
    createInterface(hook).on("error", ignore).once("line", async (line) => {
      const output = await safely(() => {
        const { event, payload } = JSON.parse(line);
        return answer(event, payload, ended.signal);
      });
      hook.end(output ? JSON.stringify(output) : "");
    });
  });
  rmSync(path, { force: true }); // of an extension that was killed
  server.listen(path);
  process.on("exit", () => rmSync(path, { force: true }));
}
