// The parts of the wire (package frame) and of the hosts' extension interface that the extension uses.
// They serve the type check and are not shipped.

export interface Frame {
  op?: string;
  args?: unknown;
  reply_to?: number;
  ok?: boolean;
  data?: unknown;
  error?: { code: string; message: string };
}

export interface Standing { prose: string; unread: number }
export interface Welcome extends Standing { role: string; scratch?: string }
export interface Tool { name: string; description: string; input_schema: object; mail?: boolean }
export interface Image { data_base64: string; mime: string }
export interface Modes { runtime_mode: string; interaction_mode: string }
export interface Permissions extends Modes { at_most?: Modes }

export interface Assign {
  envelope: { id: string; deliver?: string; body?: { image?: Image } };
  text: string;
  quiet?: boolean;
}

/** The answer to each op that the extension reads the answer of. */
export interface Answers {
  hello: { args: Welcome };
  tools: { tools: Tool[] };
  call: { text: string; receipts?: string[] };
  activity: unknown;
  detach: unknown;
}

export type Push =
  | { op: "assign"; args: Assign }
  | { op: "nudge"; args: { text: string } }
  | { op: "interrupt"; args: object }
  | { op: "standing"; args: Standing }
  | { op: "progress"; args: { id: number; text: string } }
  | { op: "bye"; args: { reason: string } };

export type Part = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };
export interface Details { bedsit?: string[] }
export interface Message { customType: string; content: Part[]; display: boolean; details: Details }
export interface ToolResult { content: Part[]; details: Details }

export interface Context {
  mode: string;
  hasUI: boolean;
  cwd: string;
  signal?: AbortSignal;
  agent?: { kind?: string; id?: string; parentId?: string };
  sessionManager: {
    getSessionId(): string;
    getSessionFile(): string | undefined;
    getBranch(): { type: string; mode?: string; details?: Details; message?: { details?: Details } }[];
  };
  ui: {
    setStatus(key: string, text: string | undefined): void;
    notify(text: string, level: "warning"): void;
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
  message_end: { message: { role: string; content: string | Part[]; attribution?: string; details?: Details } };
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
  tool_approval_requested: object;
  tool_approval_resolved: object;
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
    args: object,
    signal: AbortSignal | undefined,
    onUpdate: ((partial: ToolResult) => void) | undefined,
    ctx: Context,
  ): Promise<ToolResult>;
}

export interface OmpSettings {
  get?(key: "tools.approvalMode"): string;
  rawValue(setting: { segments: string[]; definition: object }): string | undefined;
  getShellConfig(): { env: Record<string, string | undefined> };
}

export interface Api {
  /** omp's own package. pi has no such field. */
  pi?: { settings: OmpSettings };
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], ctx: Context) => unknown): void;
  registerTool(tool: ToolDefinition): void;
  getActiveTools(): string[];
  getAllTools(): { name: string }[];
  setActiveTools(names: string[]): unknown;
  sendMessage(message: Message, options: { triggerTurn: boolean; deliverAs: string }): void;
  sendUserMessage(text: string, options: { attribution: "agent"; deliverAs: "aside" }): void;
}
