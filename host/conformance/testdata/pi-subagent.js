// Gives pi a subagent tool that runs a child session in pi's own process, as subagent extensions do.
import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";

export default function subagent(pi) {
  pi.registerTool({
    name: "subagent",
    label: "Subagent",
    description: "Give a prompt to a subagent.",
    parameters: { type: "object", properties: { prompt: { type: "string" } } },
    async execute(_id, { prompt }, _signal, _onUpdate, { cwd }) {
      const { session } = await createAgentSession({ cwd, sessionManager: SessionManager.create(cwd) });
      await session.bindExtensions({});
      await session.prompt(prompt);
      session.dispose();
      return { content: [{ type: "text", text: "The subagent has finished." }], details: {} };
    },
  });
}
