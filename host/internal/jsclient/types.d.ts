// The parts of the wire (package frame) that the client uses, and what it needs from a plugin.
// They serve the type check and are not shipped.

import type { Resident } from "./resident.js";

declare global {
  /** The bedsit that installed the plugin. The install writes it above the bundle. */
  const BEDSIT_BINARY: string;
}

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
export interface Permissions extends Modes { at_most?: Modes; unreadable?: string }

export interface Activity extends Permissions { state: "idle" | "busy" | "blocked"; cwd: string; model?: string; failure?: string; unwakeable?: string }

export interface Ask { tool: string; text: string; headless?: boolean; subagent?: string; terminal_only?: boolean }
export interface Answer { allow: boolean; always?: boolean; reason?: string }
export interface Question { text: string; always?: string }
/** Asks the person until the signal ends that, and resolves to undefined if they give no answer. */
export type ShowDialog = (question: Question, signal: AbortSignal) => Promise<Answer | undefined>;
export type QuestionPush = { op: "confirm"; args: Question & { id: number; key: string } } | { op: "dismiss"; args: { key: string } };

export interface Hello {
  mount: { role?: string; session: string; pid: number };
  origin: Permissions & { host: string; cwd: string; reason?: string; replaces?: string; ticket?: string };
}

export interface Assign {
  envelope: { id: string; kind: string; from: { role: { role: string } }; deliver?: string; body?: { image?: Image } };
  text: string;
  subject?: string;
  quiet?: boolean;
}

/** The answer to each op that the extension reads the answer of. */
export interface Answers {
  hello: { args: Welcome };
  tools: { tools: Tool[] };
  call: { text: string; receipts?: string[]; data?: { entries?: { kind: string; from: string; text: string }[] } };
  ask: Answer;
  activity: unknown;
  detach: unknown;
}

export type Push =
  | QuestionPush
  | { op: "assign"; args: Assign }
  | { op: "nudge"; args: { text: string } }
  | { op: "interrupt"; args: object }
  | { op: "standing"; args: Standing }
  | { op: "progress"; args: { id: number; text: string } }
  | { op: "bye"; args: { reason: string } };

export type Part = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

/** What must outlive a session. A plugin keeps one for its process. */
export interface ProcessState {
  /** The ids of the mail that reached a conversation, oldest first. */
  seen: Set<string>;
  /** The session that is known to hold the claim. */
  welcomed?: string;
  /** Why the present session started, until the sidecar has heard it. */
  reason?: string;
  /** The previous session's detach. */
  detaching?: Promise<unknown>;
  socket?: string;
}

export interface Options {
  /** The bedsit that starts the sidecar. */
  binary: string;
  plugin: string;
  host: string;
  session: string;
  state: ProcessState;
  /** The host's process, if the plugin runs in another. */
  pid?: number;
  /** Set if the host can ask its person. */
  showDialog?: ShowDialog;
}

/** One conversation of a host, as a Resident reads and drives it. */
export interface Session extends Omit<Options, "binary" | "session"> {
  id: string;
  /** True if the host exits after its own prompt, so that mail joins that run and starts no other. */
  readonly headless: boolean;
  transcript: {
    /** True once it holds a reply of the model's. */
    readonly saved: boolean;
    /** Returns the ids of the mail that has been saved since the last call. */
    newMail(): string[];
  };
  version(): string | undefined;
  cwd(): string;
  model(): string | undefined;
  /** Reads the host's modes, and throws if it cannot. */
  permissions(): Permissions;
  environment(): NodeJS.ProcessEnv;
  /** Makes the folder the shell's TMPDIR, or undoes that. */
  useScratch(scratch: string | undefined): void;
  /** Gives the model the tools. */
  offer(tools: Tool[]): unknown;
  /** Takes them away again. */
  withdraw(): unknown;
  setStatus(text: string | undefined): void;
  notify(text: string, level: "info" | "warning"): void;
  isIdle(): boolean;
  /** True if the host has taken a message that it has yet to record. */
  hasPendingMessages(): boolean;
  /** Stops the running turn. */
  abort(): unknown;
  /** Returns why wake cannot start a turn now, or "". */
  unwakeable?(): string;
  /** Starts a turn in the idle conversation, for the resident's mail. */
  wake(resident: Resident): unknown;
}

/** The host's side of a Client. */
export interface Plugin {
  /** Returns the environment for the sidecar, and for the tools that run things. */
  environment(): NodeJS.ProcessEnv;
  /** Returns what the session is doing now. */
  activity(): Activity;
  onWelcome(welcome: Welcome): void;
  onTools(tools: Tool[]): Promise<unknown>;
  /** Gets each push, except for mail that has been here before. Mail is in the inbox by then. */
  onPush(push: Push): unknown;
  /** The error is undefined when a working connection has closed. */
  onOutage(error: unknown): void;
  /** The session is out for good. */
  onRefusal(refusal: Error): unknown;
}

export interface RequestOptions<Answer = unknown> {
  signal?: AbortSignal;
  onProgress?(text: string): void;
  /** Gets the sidecar's questions about the request, and resolves to the reply, if one is due. */
  onQuestion?(push: QuestionPush): Promise<object | undefined>;
  /** Gets an answer that was already on its way when the request was aborted. */
  onLateAnswer?(answer: Answer): void;
}
