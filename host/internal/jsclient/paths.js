import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";

/** The way out of a folder, and the places in it from which git or an agent runs code. */
const BARRED = /^(\.\.|\.(git|pi|omp|claude|codex|opencode|qwen|gemini|copilot)|opencode\.jsonc?)$/i;

/**
 * Follows the links in as much of a path as exists. A link to nowhere is an error.
 * @param {string} path
 * @returns {string}
 */
export function realPath(path) {
  if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  return join(realPath(dirname(path)), basename(path));
}

/**
 * Returns true if an agent that may only edit the files in the folder may edit this one.
 * @param {string} folder
 * @param {string} path which, like the folder, is absolute and without links
 */
export const mayEdit = (folder, path) => !relative(folder, path).split(sep).some((name) => BARRED.test(name));
