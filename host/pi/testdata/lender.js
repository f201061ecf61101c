// A pi extension that wraps the one in $WRAPPED and lends its tools to a child session.
import { runChild } from "./children.js";

export default async function lender(pi) {
  const { default: wrapped } = await import(process.env.WRAPPED);
  const tools = [];
  const registerTool = (tool) => {
    tools.push(tool);
    pi.registerTool(tool);
  };
  wrapped({ ...pi, registerTool });
  pi.registerCommand("lend", { handler: (prompt, ctx) => runChild(ctx, "startup", prompt, tools) });
}
