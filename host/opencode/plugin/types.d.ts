// The parts of opencode's plugin interfaces that the plugins use. They serve the type check and are not shipped.

import type { Answer, Question } from "../../internal/jsclient/types.js";

export interface Model { providerID: string; modelID: string }
/** What a turn runs as. An agent is opencode's word for a mode, such as build or plan. */
export interface Choice { agent: string; model?: Model; variant?: string }

export interface SessionInfo { id: string; parentID?: string; directory: string }
export interface MessageInfo {
  id: string;
  sessionID: string;
  role: "user" | "assistant";
  agent: string;
  model?: Model & { variant?: string };
  tools?: Record<string, boolean>;
  finish?: string;
  time: { completed?: number };
}
export interface NewPart {
  type: string;
  text?: string;
  /** True if only the model gets it. */
  synthetic?: boolean;
  /** True if only the person sees it. */
  ignored?: boolean;
  mime?: string;
  url?: string;
  metadata?: { bedsit?: string[] };
}
export interface StoredPart extends NewPart { id: string; sessionID: string; messageID: string; state?: { status: string; output?: string } }
export interface Message { info: MessageInfo; parts: StoredPart[] }

export interface Rule { permission: string; pattern: string; action: "allow" | "ask" | "deny" }
export interface Agent { name: string; mode: string; permission: Rule[] }
export interface PermissionRequest { id: string; sessionID: string; permission: string; patterns: string[]; metadata: Args; tool?: { callID: string } }

export type Args = Record<string, unknown>;
export interface Call { tool: string; sessionID: string; callID: string }

export type Event =
  | { type: "session.created"; properties: { info: SessionInfo } }
  | { type: "session.status"; properties: { sessionID: string; status: { type: string } } }
  | { type: "session.error"; properties: { sessionID?: string; error?: { name: string; data?: { message?: string } } } }
  | { type: "session.compacted"; properties: { sessionID: string } }
  | { type: "message.updated"; properties: { info: MessageInfo } }
  | { type: "message.part.updated"; properties: { part: StoredPart } }
  | { type: "permission.asked"; properties: PermissionRequest }
  | { type: "question.asked"; properties: { id: string; sessionID: string } }
  | { type: "permission.replied" | "question.replied" | "question.rejected"; properties: { requestID: string } };

export interface HttpClient {
  request(options: { method: string; url: string; body?: object; headers: object; throwOnError: true }): Promise<{ data: unknown }>;
}
export interface PluginInput { client: { _client: HttpClient }; directory: string }

/** For each permission, an action or an action for each pattern. */
export type Rules = Record<string, string | Record<string, string>>;

export interface Config {
  permission?: Rules;
  agent?: Record<string, { permission?: Rules }>;
  plugin?: unknown[];
  mcp?: object;
  instructions?: string[];
  formatter?: unknown;
  lsp?: unknown;
  experimental?: object;
}

export interface ToolContext { sessionID: string; callID: string; abort: AbortSignal; metadata(update: { title: string }): unknown }

export interface Hooks {
  config(config: Config): unknown;
  event(input: { event: Event }): unknown;
  dispose(): unknown;
  tool: Record<string, { description: string; args: object; execute(args: Args, context: ToolContext): Promise<string> }>;
  "tool.definition"(input: { toolID: string }, output: { description: string; jsonSchema?: object }): unknown;
  "tool.execute.before"(call: Call, output: { args: Args }): unknown;
  "tool.execute.after"(call: Call, output: { output: string }): unknown;
  "chat.message"(input: { sessionID: string }, output: { message: MessageInfo; parts: StoredPart[] }): unknown;
  "shell.env"(input: { sessionID?: string }, output: { env: Record<string, string> }): unknown;
  "experimental.chat.system.transform"(input: { sessionID?: string }, output: { system: string[] }): unknown;
  "experimental.text.complete"(input: { sessionID: string }): unknown;
}

/** What the terminal shows. */
export interface Screen {
  version: string;
  /** The conversation: "" on the home screen, and undefined on any other screen. */
  session?: string;
  /** True once the conversation's messages are there, which set the choice. */
  loaded: boolean;
  /** What the prompt says that it would run as, if there is a prompt on the screen. */
  choice?: Choice;
  /** True if the terminal approves whatever opencode asks. */
  auto: boolean;
}

/** What the terminal plugin does for the server plugin. */
export interface TerminalCalls {
  look(): Screen;
  open(session: string): void;
  setStatus(text: string | undefined): void;
  notify(text: string, level: "info" | "warning"): void;
  ask(key: string, question: Question): Promise<Answer | undefined>;
  dismiss(key: string): void;
}

/** What the terminal plugin tells the server plugin. */
export interface ServerCalls {
  shown(screen: Screen): void;
  quit(): unknown;
}

/** A box or a text on the screen. */
export interface Renderable { plainText?: string; cursorOffset?: number; getChildren(): Renderable[] }

export interface TerminalApi {
  app: { version: string };
  route: { current: { name: string; params?: { sessionID?: string } }; navigate(name: string, params: object): void };
  renderer: { root: Renderable };
  state: {
    ready: boolean;
    provider: { id: string; name: string; models: Record<string, { name: string }> }[];
    session: { messages(id: string): unknown[] };
  };
  theme: { current: { textMuted: unknown } };
  slots: { register(plugin: { slots: Record<string, () => unknown> }): void };
  lifecycle: { onDispose(dispose: () => unknown): void };
  ui: {
    toast(toast: { message: string; variant: string }): void;
    dialog: { open: boolean; replace(render: () => unknown, onClose: () => void): void; clear(): void; setSize(size: "large"): void };
    DialogSelect(props: { title: string; options: { title: string; value: string }[]; skipFilter: boolean; onSelect(option: { value: string }): void }): unknown;
  };
}
