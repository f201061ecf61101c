/** @import { Api, Context, Events } from "./types.js" */

import { homedir } from "node:os";
import { resolve as resolvePath } from "node:path";
import { fileURLToPath } from "node:url";
import { describeCall, firstAnswer } from "../../internal/jsclient/approvals.js";
import { mayEdit, realPath } from "../../internal/jsclient/paths.js";
import { messageOf, safely } from "../../internal/jsclient/util.js";
import { showDialog } from "./approvals.js";
import { Host } from "./host.js";
import { toMessage } from "./message.js";
import { piModes } from "./modes.js";

const PI_PACKAGE = "@earendil-works/pi-coding-agent";
/** pi refuses to start with a flag that no extension knows, so its shell is never left unguarded. */
const ASK_FLAG = "bedsit-ask-shell";

/**
 * Keeps pi's edit and write inside a folder, and out of the places there from which git or an agent
 * runs code. pi has no such limit of its own, and a launch must not be broader than its launcher.
 * @param {string} folder
 * @param {Events["tool_call"]} call
 * @param {Context} ctx
 */
function confineEdits(folder, { toolName, input }, ctx) {
  if (toolName !== "edit" && toolName !== "write") return undefined;
  const reason = `this agent may edit only the files in ${folder}, apart from git's and agents' settings`;
  try {
    const given = input.path.startsWith("file://") ? fileURLToPath(input.path) : input.path.replace(/^~(?=$|\/)/, homedir);
    // pi gets the path that was checked, so it cannot read the given one another way.
    input.path = realPath(resolvePath(ctx.cwd, given));
    return mayEdit(folder, input.path) ? undefined : { block: true, reason };
  } catch (error) {
    return { block: true, reason: `${reason}: ${messageOf(error)}` };
  }
}

/** pi makes a new instance for each session. */
export class Pi extends Host {
  /** @type {string | undefined} */
  #version;
  #shellAsks = process.argv.includes(`--${ASK_FLAG}`);

  /** @param {Api} api */
  constructor(api) {
    super(api);
    // pi provides its own package to extensions. omp does not, so the import cannot be static.
    void safely(async () => {
      this.#version = (await import(PI_PACKAGE)).VERSION;
    });
    const folder = process.env.BEDSIT_EDITS_WITHIN;
    if (folder) api.on("tool_call", (call, ctx) => confineEdits(folder, call, ctx));
    // pi refuses to start if a second copy of the extension registers the flag too.
    if (this.first) api.registerFlag(ASK_FLAG, { type: "boolean", description: "Ask before each shell command" });
    if (this.#shellAsks) api.on("tool_call", (call, ctx) => (call.toolName === "bash" ? this.#approveShell(call, ctx) : undefined));
    this.on("before_agent_start", async (resident, event) => {
      const { prose, batch } = await resident.brief();
      if (prose) event.systemPromptOptions.sections.bedsit = prose;
      return { message: toMessage(batch) };
    });
    this.on("input", (resident, { source }) => {
      if (source !== "extension") resident.prompted();
    });
    this.on("turn_end", (resident, { toolResults, outcome }, ctx) => {
      if (toolResults.length > 0 && outcome === "completed" && !ctx.signal?.aborted) this.steer(resident.mailMidTurn());
    });
    this.on("agent_settled", async (resident, { aborted }) => {
      await resident.turnEnded(aborted);
      if (!aborted) this.steer(resident.mailBeforeExit());
    });
    this.on("ui_prompt_start", (resident) => resident.dialog(1));
    this.on("ui_prompt_end", (resident) => resident.dialog(-1));
  }

  /**
   * Blocks a command unless the person allows it. pi blocks it too if this throws.
   * @param {Events["tool_call"]} call
   * @param {Context} ctx
   */
  async #approveShell({ toolName: tool, input }, ctx) {
    const text = describeCall(tool, input);
    const stopped = ctx.signal ?? new AbortController().signal;
    /** @param {AbortSignal} signal */
    const operator = (signal) => this.resident?.ask({ tool, text }, signal);
    /** @param {AbortSignal} signal */
    const terminal = (signal) => showDialog(ctx, { text: `Allow this command?\n${text}` }, AbortSignal.any([signal, stopped]));
    const answer = await (ctx.hasUI ? firstAnswer(operator, terminal) : operator(stopped));
    return answer?.allow ? undefined : { block: true, reason: answer?.reason || "Your person has not allowed this command." };
  }

  /** @override */
  permissions() {
    return piModes(this.api, this.#shellAsks);
  }

  /** @override */
  version() {
    return this.#version;
  }

  /**
   * A session without a terminal or RPC is a child if pi was started with one. This tells them
   * apart when the parent runs without the extension.
   * @override
   * @param {Context} ctx
   */
  isChild(ctx) {
    if (ctx.hasUI || process.title !== "pi") return false;
    const args = process.argv.slice(2);
    if (args.includes("--mode")) return args[args.indexOf("--mode") + 1] === "rpc";
    return Boolean(process.stdin.isTTY && process.stdout.isTTY) && !args.includes("-p") && !args.includes("--print");
  }
}
