/** @import { Api } from "./api.js" */
/** @import { Host } from "./host.js" */
/** @import { Event, MessageInfo, StoredPart } from "./types.js" */

/**
 * Passes one of opencode's events on. They come in order, and opencode waits for none.
 * @param {Host} host
 * @param {Event} event
 * @param {Api} api
 */
export function onEvent(host, { type, properties }, api) {
  switch (type) {
    case "session.created":
      return host.created(properties.info);
    case "session.status":
      return properties.status.type === "idle" ? turnEnded(host, properties.sessionID) : turnStarted(host, properties.sessionID);
    case "session.error":
      return properties.error && turnFailed(host, properties.sessionID, properties.error);
    case "session.compacted":
      return host.residentOf(properties.sessionID)?.repeatProse();
    case "message.updated":
      return messageStored(host, properties.info);
    case "message.part.updated":
      return partStored(host, properties.part);
    case "permission.asked":
      return host.approvals.asked(properties, api);
    case "question.asked":
      return host.approvals.opened(properties.id, properties.sessionID, host.residentAbove(properties.sessionID));
    case "permission.replied":
    case "question.replied":
    case "question.rejected":
      return host.approvals.closed(properties.requestID);
    default:
      return undefined;
  }
}

/** @type {(host: Host, id: string) => void} */
function turnStarted(host, id) {
  if (host.busy.has(id)) return;
  host.busy.add(id);
  const resident = host.residentOf(id);
  if (!resident) return;
  resident.session.aborted = false;
  resident.turnStarted();
}

/** @type {(host: Host, id: string) => Promise<void> | undefined} */
function turnEnded(host, id) {
  host.busy.delete(id);
  host.approvals.turnEnded(id);
  const resident = host.residentOf(id);
  resident?.session.transcript.settle();
  return resident?.turnEnded(resident.session.aborted);
}

/** @type {(host: Host, id: string | undefined, error: {name: string, data?: {message?: string}}) => void} */
function turnFailed(host, id, { name, data }) {
  const resident = host.residentOf(id);
  if (name !== "MessageAbortedError") resident?.replyEnded(data?.message || name);
}

/** @type {(host: Host, message: MessageInfo) => void} */
function messageStored(host, message) {
  const resident = host.residentOf(message.sessionID);
  if (!resident || message.role !== "assistant") return;
  // A turn was cut short, by Escape or by a no to a permission, unless the model has had the last word.
  resident.session.aborted = message.finish === undefined || message.finish === "tool-calls";
  if (message.finish !== undefined || message.time.completed) return;
  // opencode stores an empty reply just before it asks the model.
  resident.session.transcript.settle();
  resident.checkToolResults();
}

/** @type {(host: Host, part: StoredPart) => void} */
function partStored(host, part) {
  const resident = host.residentOf(part.sessionID);
  if (!resident) return;
  resident.session.transcript.add(part);
  if (part.metadata?.bedsit) resident.recorded(part.metadata.bedsit);
  if (part.type !== "step-start") return;
  resident.replyEnded(undefined); // opencode goes on after some errors, such as a conversation that is too long
  resident.answered();
}
