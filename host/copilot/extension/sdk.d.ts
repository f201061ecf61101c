// Copilot supplies this module to each extension.
declare module "@github/copilot-sdk/extension" {
  export function joinSession(config: { tools: import("./types.js").ToolDefinition[] }): Promise<import("./types.js").Api>;
}
