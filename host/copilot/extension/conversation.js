/** @import { Api, Event, EventData, Payload, Verdict } from "./types.js" */
/** @import { CopilotSession } from "./session.js" */
/** @import { Push, Tool, Welcome } from "../../internal/jsclient/types.js" */

import { Resident } from "../../internal/jsclient/resident.js";
import { safely, sleep } from "../../internal/jsclient/util.js";
import { askAbout, PromptList } from "./approvals.js";
import { CEILING, needsNoPerson } from "./ceiling.js";
import { takeScreen } from "./process.js";
import { isPreapproved } from "./tools.js";

const CHECK_EVERY = 1_000;

/** An extension has no say in Copilot's system prompt, so the hooks add the prose to the conversation. */
class BriefedByHooks extends Resident {
  briefing = "";

  /** @override @param {Welcome} welcome */
  onWelcome(welcome) {
    this.briefing = welcome.prose;
    super.onWelcome(welcome);
  }

  /** @override @param {Push} push */
  onPush(push) {
    if (push.op === "standing") this.briefing = push.args.prose;
    return super.onPush(push);
  }

  /** @override */
  repeatProse() {
    return false;
  }
}

/** Turns one conversation's events and hooks into calls of its Resident, which it has only while it is on the screen. */
export class Conversation {
  #api;
  #session;
  #tools;
  /** @type {BriefedByHooks | undefined} */
  #resident;
  /** @type {PromptList | undefined} */
  #prompts;
  /** True if the model has had its briefing since the conversation came onto the screen or was compacted. */
  #briefed = false;
  /** @type {Set<string>} the tool calls of the model's last reply that have not ended */
  #calls = new Set();
  /** How many of that reply's calls have yet to run their last hook. */
  #hooksDue = 0;
  /** @type {Set<string>} the open forms and questions */
  #questions = new Set();
  /** @type {Promise<unknown>} settles when the sidecar has heard of the last turn's end */
  #reported = Promise.resolve();
  /** How many events have said that a turn runs. */
  #signsOfWork = 0;

  /**
   * @param {Api} api
   * @param {CopilotSession} session
   * @param {Map<string, Tool>} tools
   */
  constructor(api, session, tools) {
    this.#api = api;
    this.#session = session;
    this.#tools = tools;
    this.#followTurns();
    this.#followSettings();
    this.#followQuestions();
    setInterval(() => safely(() => Promise.all([this.#session.forgetDropped(), this.#noticeEndedTurn()])), CHECK_EVERY).unref();
  }

  /** Asks for the role, since the conversation has come onto the screen. */
  async enter() {
    if (this.#resident) return;
    const session = this.#session;
    // The person's default, or a resumed conversation's last mode, may be broader than the launch allows.
    if (CEILING) await this.#api.rpc.permissions.setMode({ mode: "manual" });
    const [history] = await Promise.all([this.#api.getEvents(), session.readSettings()]);
    for (const event of history) session.noteMail(event);

    const before = session.headless ? undefined : takeScreen(session.id);
    const isEmpty = !history.some(({ type }) => type === "user.message");
    session.state.reason = before === undefined ? "startup" : before === session.id ? "reload" : isEmpty ? "new" : "resume";
    session.state.welcomed = undefined; // the holder is in another process, which alone knows if it was welcomed
    const resident = new BriefedByHooks(session);
    this.#resident = session.resident = resident;
    this.#prompts = new PromptList(this.#api, resident);
    this.#briefed = false;
    resident.start();
    if (session.running) resident.turnStarted();
    if (this.#questions.size > 0) resident.dialog(1);
    await this.#prompts.update();
  }

  /** Gives the role up. The sidecar keeps it for the next conversation, and frees it if Copilot ends. */
  async leave() {
    const resident = this.#resident;
    this.#resident = this.#session.resident = this.#prompts = undefined;
    await Promise.all([this.#session.recallSent(), this.#reported]);
    await resident?.end("new");
  }

  /**
   * Listens to the events of the main conversation.
   * @template {keyof EventData} T
   * @param {T} type
   * @param {(data: EventData[T]) => unknown} handler
   */
  #on(type, handler) {
    this.#api.on(type, (event) => {
      if (event.agentId) return;
      this.#session.noteMail(/** @type {Event} */ (event));
      void safely(() => handler(event.data));
    });
  }

  #followTurns() {
    const session = this.#session;
    const turnRuns = () => {
      if (!session.running) this.#resident?.turnStarted();
      session.running = true;
      this.#signsOfWork++;
    };
    this.#on("assistant.turn_start", turnRuns);
    this.#on("user.message", (message) => {
      turnRuns();
      const ids = session.takeSent(message);
      if (ids) this.#resident?.recorded(ids);
      else if (!session.headless && (message.source ?? "user") === "user") this.#resident?.prompted();
    });
    this.#on("assistant.message", ({ toolRequests = [] }) => {
      this.#calls = new Set(toolRequests.map(({ toolCallId }) => toolCallId));
      this.#hooksDue = this.#calls.size;
      this.#resident?.replyEnded(undefined);
      this.#resident?.answered();
      this.#resident?.checkToolResults();
    });
    this.#on("tool.execution_complete", ({ toolCallId }) => {
      this.#calls.delete(toolCallId);
      session.approvedCalls.delete(toolCallId);
      this.#resident?.recorded([]);
    });
    this.#on("session.error", ({ message }) => this.#resident?.replyEnded(message));
    this.#on("assistant.idle", ({ aborted = false }) => this.#turnEnded(aborted));
    for (const forgetting of /** @type {const} */ (["session.compaction_complete", "session.context_cleared", "session.snapshot_rewind"])) {
      this.#on(forgetting, () => (this.#briefed = false));
    }
  }

  /** @param {boolean} aborted */
  #turnEnded(aborted) {
    this.#session.running = false;
    this.#reported = safely(() => this.#resident?.turnEnded(aborted));
    return this.#prompts?.update();
  }

  /** Copilot may report a turn's start after its end, if the turn ran while the extension was joining. */
  async #noticeEndedTurn() {
    const session = this.#session;
    const signs = this.#signsOfWork;
    if (!session.running || (await session.isProcessing())) return;
    await sleep(CHECK_EVERY); // for an event on its way, which also tells if the turn was aborted
    if (session.running && signs === this.#signsOfWork) await this.#turnEnded(false);
  }

  #followSettings() {
    for (const change of /** @type {const} */ (["session.context_changed", "session.mode_changed", "session.model_change", "session.permissions_changed"])) {
      this.#on(change, () => this.#session.readSettings());
    }
  }

  /** A subagent's questions stop the work too. */
  #followQuestions() {
    this.#api.on("permission.completed", ({ data }) => {
      if (data.toolCallId && data.decisionSource === "human_response") this.#session.approvedCalls.add(data.toolCallId);
      if (data.result?.approval?.kind === "write") this.#session.editsApproved = true;
      void safely(() => this.#prompts?.update());
    });
    for (const kind of /** @type {const} */ (["elicitation", "user_input", "exit_plan_mode"])) {
      this.#api.on(`${kind}.requested`, ({ data }) => {
        if (this.#questions.size === 0) this.#resident?.dialog(1);
        this.#questions.add(data.requestId);
      });
      this.#api.on(`${kind}.completed`, ({ data }) => {
        if (this.#questions.delete(data.requestId) && this.#questions.size === 0) this.#resident?.dialog(-1);
      });
    }
  }

  /**
   * Answers a command hook. Copilot waits meanwhile, so mail that is sent now is in the model's next request.
   * @param {string} event
   * @param {Payload} payload
   * @param {AbortSignal} hookEnded
   */
  async answerHook(event, payload, hookEnded) {
    if (event === "permissionRequest") return this.#permit(payload, hookEnded);
    if (event === "notification") return this.#prompts?.update().then(() => undefined);
    const resident = this.#resident;
    if (!resident || payload.agentId) return undefined;
    switch (event) {
      case "userPromptSubmitted":
        await resident.ready;
        await this.#session.send(resident.mail());
        return this.#brief(resident);
      case "postToolUse":
      case "postToolUseFailure":
        this.#hooksDue--;
        if (Math.min(this.#hooksDue, this.#calls.size - 1) <= 0) await this.#session.send(resident.mailMidTurn());
        return this.#brief(resident);
      case "agentStop":
        await this.#session.send(resident.mailBeforeExit());
        return undefined;
      default:
        return undefined;
    }
  }

  /** @param {BriefedByHooks} resident */
  #brief({ briefing }) {
    if (!briefing || this.#briefed) return undefined;
    this.#briefed = true;
    return { additionalContext: briefing };
  }

  /**
   * Runs before Copilot's own rules, which a verdict overrides.
   * @param {Payload} call
   * @param {AbortSignal} hookEnded
   * @returns {Promise<Verdict | undefined>}
   */
  async #permit(call, hookEnded) {
    const tool = this.#tools.get(call.toolName ?? "");
    // A subagent's call is refused when it runs, so nobody is asked about it.
    if (tool && (isPreapproved(tool) || call.agentId)) return { behavior: "allow" };
    if (!CEILING || needsNoPerson(call, this.#session.cwd())) return undefined;
    if (CEILING === "plan") return { behavior: "deny", message: "This agent was launched to plan, so it may only read. Report your plan with bedsit_complete." };
    if (!this.#resident) return { behavior: "deny", message: "The person has left this conversation." };
    return askAbout(this.#resident, call, hookEnded);
  }
}
