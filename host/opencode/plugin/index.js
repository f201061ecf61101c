// bedsit's server plugin for opencode. The Host keeps the role with the conversation on the screen, which
// the terminal plugin (terminal.js) reports. Its Resident decides when the model gets mail, and drives
// opencode through an OpencodeSession. `go generate` bundles each plugin into one file.

/** @import { Config, Hooks, PluginInput } from "./types.js" */

import { isMainThread } from "node:worker_threads";
import { TURN_DELAY } from "../../internal/jsclient/client.js";
import { atMost, safely } from "../../internal/jsclient/util.js";
import { Api } from "./api.js";
import { onEvent } from "./events.js";
import { Host } from "./host.js";
import { retireStandIns } from "./packages.js";
import { isOurs } from "./tools.js";

const TEMP_VARIABLES = ["TMPDIR", "TMP", "TEMP"];

/** @type {Host | undefined} opencode starts the plugin for each folder, and again when its settings change */
let theHost;

/**
 * Returns undefined for a process that may serve several people's terminals at once, such as `opencode serve`.
 * @param {Api} api
 */
function newHost(api) {
  // The full-screen terminal has the main thread, and runs the server on another.
  if (!isMainThread) return new Host(api, { headless: false, hasTerminal: true });
  const args = process.argv.slice(2);
  if (args.some((arg) => ["--mini", "--interactive", "-i"].includes(arg))) return new Host(api, { headless: false, hasTerminal: false });
  return args.includes("run") ? new Host(api, { headless: true, hasTerminal: false }) : undefined;
}

/**
 * Only the ceiling's check may fail a call of opencode's, so every other hook runs safely.
 * @param {Host} host
 * @param {Api} api
 * @returns {Hooks}
 */
function hooksFor(host, api) {
  /** @type {Promise<unknown> | undefined} */
  let lastTurnEnded;
  return {
    config(config) {
      host.otherTools ||= Object.keys(config.mcp ?? {}).length > 0 || (config.plugin?.length ?? 0) > 1;
      // Without a terminal opencode says no to its own questions, and would end the run at the first.
      if (host.headless && process.env.BEDSIT_TICKET) config.experimental = { ...config.experimental, continue_loop_on_deny: true };
      return host.ceiling?.configure(config);
    },
    event({ event }) {
      const handled = safely(() => onEvent(host, event, api));
      if (event.type === "session.status") lastTurnEnded = handled;
    },
    async dispose() {
      if (host.terminal) return; // it also comes when the settings change, so the terminal tells of the exit
      await atMost(TURN_DELAY, lastTurnEnded);
      await safely(() => host.quit());
    },

    tool: host.tools.definitions(host),
    "tool.definition"({ toolID }, output) {
      const tool = host.tools.find(toolID);
      if (tool) Object.assign(output, { description: tool.description, jsonSchema: tool.input_schema });
    },
    async "tool.execute.before"(call, { args }) {
      host.residentOf(call.sessionID)?.session.transcript.settle();
      if (!isOurs(call.tool)) await host.approvals.check(call, args, api);
    },
    "tool.execute.after": (call, output) =>
      safely(async () => {
        host.approvals.callEnded(call);
        const result = isOurs(call.tool) ? host.tools.takeResult(call.callID) : undefined;
        if (result !== undefined) output.output = result;
        const resident = host.residentOf(call.sessionID);
        await resident?.session.steer(() => resident.mailMidTurn());
      }),
    // This is the last moment at which a message keeps `opencode run` from exiting.
    "experimental.text.complete": ({ sessionID }) =>
      safely(() => {
        const resident = host.residentOf(sessionID);
        return host.headless && resident?.session.steer(() => resident.mailBeforeExit());
      }),

    "chat.message": ({ sessionID }, { message, parts }) =>
      safely(async () => {
        const ours = parts.some((part) => part.metadata?.bedsit);
        if (!ours) await host.prompted(sessionID);
        const resident = host.residentOf(sessionID);
        resident?.session.runsAs(message);
        if (resident && !ours) {
          if (resident.session.isIdle()) await resident.session.brief(resident, parts);
          if (!parts[0]?.synthetic) resident.prompted();
        }
        const off = host.tools.switchedOff(resident !== undefined);
        if (Object.keys(off).length > 0) message.tools = { ...message.tools, ...off };
      }),
    "experimental.chat.system.transform"({ sessionID }, { system }) {
      const prose = host.residentOf(sessionID)?.session.prose;
      // Some providers take only one system message.
      if (prose) system.push([...system.splice(-1), prose].join("\n\n"));
    },
    "shell.env"({ sessionID }, { env }) {
      const scratch = host.residentAbove(sessionID ?? "")?.session.scratch;
      if (scratch) Object.assign(env, Object.fromEntries(TEMP_VARIABLES.map((name) => [name, scratch])));
    },
  };
}

/** @param {PluginInput} input */
function server(input) {
  const api = new Api(input);
  theHost ??= newHost(api);
  const hooks = theHost && hooksFor(theHost, api);
  return {
    ...hooks,
    /** @param {Config} config */
    async config(config) {
      await hooks?.config(config);
      if (!retireStandIns(config, api.directory)) return;
      const text = "bedsit: start opencode again, so that it installs the package for your own plugins and tools";
      if (theHost?.terminal) theHost.warn(text);
      else process.stderr.write(`${text}\n`);
    },
  };
}

export default { id: "bedsit", server };
