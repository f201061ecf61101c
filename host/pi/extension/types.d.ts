// The parts of the hosts' extension interface that the extension uses. They serve the type check and are not shipped.

import type { Part } from "../../internal/jsclient/types.js";

/** The ids of the mail in a message, and the line that the person sees for each. */
export interface Details { bedsit?: string[]; lines?: string[] }
export interface Message { customType: string; content: Part[]; display: boolean; details: Details }
export interface ToolResult { content: Part[]; details: Details }


/** An entry of the transcript. A message of an extension's has its content at the top. */
export interface Entry {
  id: string;
  parentId: string | null;
  type: string;
  mode?: string;
  content?: string | Part[];
  message?: { role: string; content?: string | Part[] };
}

export interface Component { render(width: number): string[]; invalidate(): void }
export interface Theme { fg(color: "customMessageLabel", text: string): string }

export type Select = (title: string, choices: string[], options?: { signal?: AbortSignal }) => Promise<string | undefined>;

export interface Context {
  mode: string;
  hasUI: boolean;
  cwd: string;
  model?: { provider: string; id: string };
  signal?: AbortSignal;
  agent?: { kind?: string; id?: string; parentId?: string };
  sessionManager: {
    getSessionId(): string;
    getSessionFile(): string | undefined;
    getBranch(): Entry[];
    getLeafEntry(): Entry | undefined;
    getEntry(id: string): Entry | undefined;
  };
  ui: {
    select: Select;
    setStatus(key: string, text: string | undefined): void;
    notify(text: string, level: "info" | "warning"): void;
  };
  isIdle(): boolean;
  hasPendingMessages(): boolean;
  abort(): unknown;
}

export interface Events {
  session_start: { reason?: string };
  session_shutdown: { reason?: string; targetSessionFile?: string };
  session_before_switch: object;
  session_compact: object;
  agent_start: object;
  message_start: { message: { role: string } };
  message_end: { message: { role: string; content: string | Part[]; attribution?: string; details?: Details; stopReason?: string; errorMessage?: string } };
  before_agent_start: { systemPrompt: string[]; systemPromptOptions: { sections: Record<string, string> } };

  // pi
  input: { source: string };
  tool_call: { toolName: string; input: { path: string } };
  turn_end: { toolResults: unknown[]; outcome: string };
  agent_settled: { aborted: boolean };
  ui_prompt_start: object;
  ui_prompt_end: object;

  // omp
  session_switch: { reason: string };
  session_branch: object;
  session_stop: object;
  tool_result: object;
  agent_end: { willContinue?: boolean; messages: { role: string; stopReason?: string }[] };
  tool_execution_start: { toolCallId: string; args: Record<string, unknown> };
  tool_execution_end: { toolCallId: string };
  tool_approval_requested: { toolCallId: string; toolName: string };
  tool_approval_resolved: { toolCallId: string; approved: boolean };
}

export interface ToolDefinition {
  name: string;
  label: string;
  description: string;
  parameters: object;
  loadMode: "essential";
  approval: "read" | "exec";
  execute(
    id: string,
    args: Record<string, unknown>,
    signal: AbortSignal | undefined,
    onUpdate: ((partial: ToolResult) => void) | undefined,
    ctx: Context,
  ): Promise<ToolResult>;
}

export interface OmpSettings {
  get?(key: string): unknown;
  rawValue(setting: { segments: string[]; definition: object }): unknown;
  getShellConfig(): { env: Record<string, string | undefined> };
}

export interface Api {
  /** omp's own package. pi has no such field. */
  pi?: { settings: OmpSettings; VERSION?: string };
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], ctx: Context) => unknown): void;
  registerFlag(name: string, flag: { type: "boolean"; description: string }): void;
  registerTool(tool: ToolDefinition): void;
  registerMessageRenderer(
    customType: string,
    render: (message: Message, options: { expanded: boolean }, theme: Theme) => Component | undefined,
  ): void;
  getActiveTools(): string[];
  getAllTools(): { name: string }[];
  setActiveTools(names: string[]): unknown;
  sendMessage(message: Message, options: { triggerTurn: boolean; deliverAs: string }): void;
  sendUserMessage(text: string, options: { attribution: "agent"; deliverAs: "aside" }): void;
}
