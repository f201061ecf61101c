// Reads what the terminal shows. opencode tells no plugin which agent and model the
// person has chosen until they send a prompt, so that comes from the line below the prompt.

/** @import { Renderable, Screen, TerminalApi } from "./types.js" */

/** The route's session while opencode looks for the one to continue. */
const NOT_YET_KNOWN = "dummy";

/**
 * @param {Renderable} node
 * @returns {string[]}
 */
const textsIn = (node) => (node.plainText === undefined ? node.getChildren().flatMap(textsIn) : [node.plainText]);

/**
 * Returns the texts that follow each input field. The prompt's are: agent, "auto" if so, "·", model, provider, and "·" and variant if any.
 * The search starts at the bottom and is lazy, so it does not go through a long conversation.
 * @param {Renderable} node
 * @returns {Generator<string[]>}
 */
function* captions(node) {
  const children = node.getChildren();
  const [first, next] = children;
  if (first?.cursorOffset !== undefined && next) yield next.getChildren().slice(0, 1).flatMap(textsIn);
  for (const child of children.toReversed()) {
    if (child.plainText === undefined) yield* captions(child);
  }
}

/**
 * @param {TerminalApi} api
 * @param {string | undefined} modelName
 * @param {string | undefined} providerName
 */
function findModel(api, modelName, providerName) {
  const matches = api.state.provider
    .filter(({ name }) => name === providerName)
    .flatMap(({ id, models }) => Object.keys(models).filter((key) => models[key]?.name === modelName).map((modelID) => ({ providerID: id, modelID })));
  return matches.length === 1 ? matches[0] : undefined;
}

/**
 * @param {TerminalApi} api
 * @returns {Screen} whose agent is the label on the screen, which has capitals
 */
export function readScreen(api) {
  const { name, params } = api.route.current;
  const id = name === "session" && params?.sessionID !== NOT_YET_KNOWN ? params?.sessionID : undefined;
  const screen = { version: api.app.version, session: name === "home" ? "" : id, loaded: Boolean(id && api.state.session.messages(id).length > 0) };
  for (const [agent, ...rest] of captions(api.renderer.root)) {
    const auto = rest[0] === "auto";
    const [dot, model, provider, , variant] = rest.slice(auto ? 1 : 0);
    if (agent && dot === "·") return { ...screen, auto, choice: { agent, model: findModel(api, model, provider), variant } };
  }
  return { ...screen, auto: false };
}
