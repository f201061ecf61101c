// The parts of Copilot's extension interface and hooks that the extension uses. They serve the type check and are not shipped.

export interface Invocation { agentId?: string; toolCallId: string; signal?: AbortSignal }
export interface ToolResult { textResultForLlm: string; resultType: "success" | "failure"; error?: string }
export interface ToolDefinition {
  name: string;
  description: string;
  parameters: object;
  defer: "never";
  handler(args: object, invocation: Invocation): Promise<ToolResult>;
}

export interface EventData {
  "user.message": { messageId?: string; content: string; transformedContent?: string; source?: string };
  "assistant.turn_start": object;
  "assistant.message": { toolRequests?: { toolCallId: string }[] };
  "assistant.idle": { aborted?: boolean };
  "tool.execution_complete": { toolCallId: string; result?: { content?: string } };
  "permission.completed": { toolCallId?: string; decisionSource?: string; result?: { approval?: { kind?: string } } };
  "session.error": { message: string };
  "session.compaction_complete": { success?: boolean };
  "session.context_cleared": object;
  "session.snapshot_rewind": object;
  "session.context_changed": object;
  "session.mode_changed": object;
  "session.model_change": object;
  "session.permissions_changed": object;
  "elicitation.requested": { requestId: string; message: string };
  "elicitation.completed": { requestId: string };
  "user_input.requested": { requestId: string };
  "user_input.completed": { requestId: string };
  "exit_plan_mode.requested": { requestId: string };
  "exit_plan_mode.completed": { requestId: string };
}

/** agentId marks a subagent's event. */
export type Event<T extends keyof EventData = keyof EventData> = { [K in T]: { type: K; agentId?: string; data: EventData[K] } }[T];

/** What a permission prompt on the screen asks about. */
export interface Prompt { kind: string; fullCommandText?: string; [field: string]: unknown }

export interface Message {
  prompt: string;
  displayPrompt: string;
  mode: "immediate";
  attachments: { type: "blob"; data: string; mimeType: string }[];
}

/** The session that the extension has joined. */
export interface Api {
  sessionId: string;
  on<T extends keyof EventData>(type: T, handler: (event: Event<T>) => void): () => void;
  getEvents(): Promise<Event[]>;
  send(message: Message): Promise<string>;
  abort(): Promise<void>;
  log(text: string, options: { level: "info" | "warning"; ephemeral?: boolean }): Promise<void>;
  connection: {
    sendRequest(method: "session.getForeground", params: object): Promise<{ sessionId?: string }>;
    onNotification(method: "session.lifecycle", handler: (event: { type: string; sessionId: string }) => void): void;
  };
  rpc: {
    model: { getCurrent(): Promise<{ modelId?: string }> };
    metadata: {
      snapshot(): Promise<{ workingDirectory: string; currentMode: string }>;
      isProcessing(): Promise<{ processing: boolean }>;
    };
    queue: {
      pendingItems(): Promise<{ items: unknown[]; steeringMessages: unknown[] }>;
      withdrawMessage(params: { messageId: string; expectedPrompt: string }): Promise<unknown>;
    };
    permissions: {
      getMode(): Promise<{ mode: string }>;
      setMode(params: { mode: "manual" }): Promise<unknown>;
      pendingRequests(): Promise<{ items: { requestId: string; request: Prompt }[] }>;
    };
    ui: {
      elicitation(params: { message: string; requestedSchema: object }): Promise<{ action: string; content?: { answer?: string } }>;
      handlePendingElicitation(params: { requestId: string; result: { action: "cancel" } }): Promise<unknown>;
    };
  };
}

/** What a command hook is told. */
export interface Payload { agentId?: string; toolName?: string; toolInput?: Record<string, unknown> }
/** What the permissionRequest hook answers. Without one, Copilot's own rules and prompt decide. */
export interface Verdict { behavior: "allow" | "deny"; message?: string; interrupt?: boolean }
