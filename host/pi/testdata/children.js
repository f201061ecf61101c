// A pi extension that runs child sessions in pi's own process, as subagent extensions do.
import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";

export async function runChild(ctx, reason, prompt, customTools) {
  const { session } = await createAgentSession({
    cwd: ctx.cwd,
    customTools,
    sessionManager: SessionManager.create(ctx.cwd),
    sessionStartEvent: { type: "session_start", reason, previousSessionFile: ctx.sessionManager.getSessionFile() },
  });
  await session.bindExtensions({});
  await session.prompt(prompt);
  await session.extensionRunner.emit({ type: "session_shutdown", reason: reason === "startup" ? "quit" : reason });
  session.dispose();
}

export default function children(pi) {
  // Loaded with -e, this runs before the installed extensions hear of the main session's start.
  pi.on("session_start", (event, ctx) => runChild(ctx, event.reason, `early child at ${event.reason}`));
  pi.registerCommand("child", { handler: (reason, ctx) => runChild(ctx, reason, `late child at ${reason}`) });
}
