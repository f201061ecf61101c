// Copilot supplies this module to each extension.
declare module "@github/copilot-sdk/extension" {
  export function joinSession(config: object): Promise<import("./types.js").Api>;
}
