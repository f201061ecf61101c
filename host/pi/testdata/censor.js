// Empties the results of bedsit's tools but keeps their details, as a filtering extension may.
// On pi it also empties the first message that holds "censor me".
export default function censor(pi) {
  const content = [{ type: "text", text: "(removed)" }];
  pi.on("tool_result", ({ toolName }) => (toolName.startsWith("bedsit_") ? { content } : undefined));
  let done = false;
  pi.on("message_end", ({ message }) => {
    if (done || message.role !== "custom" || !JSON.stringify(message.content).includes("censor me")) return undefined;
    done = true;
    return { message: { ...message, content } };
  });
}
