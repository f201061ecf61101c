/** @import { Config } from "./types.js" */

import { existsSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** The same as standInMark in packages.go, which says what a stand-in is for. */
const MARK = "bedsit-stand-in";

/**
 * Removes the stand-in for opencode's plugin package from each folder in which the person now has code that may import the real one.
 * @param {Config} config
 * @returns true if there was such a folder
 */
export function retireStandIns(config) {
  const plugins = (config.plugin ?? []).map((entry) => String(Array.isArray(entry) ? entry[0] : entry)).filter((url) => !url.endsWith("/plugins/bedsit.js"));
  /** @param {string} folder */
  const hasCode = (folder) => ["tool", "tools"].some((name) => existsSync(join(folder, name))) || plugins.some((url) => url.startsWith(`${pathToFileURL(folder)}/`));
  const folders = [resolve(fileURLToPath(import.meta.url), "../.."), join(homedir(), ".opencode"), process.env.OPENCODE_CONFIG_DIR].flatMap((folder) => (folder ? resolve(folder) : []));
  const locks = folders.filter(hasCode).map((folder) => join(folder, "package-lock.json")).filter((lock) => existsSync(lock) && readFileSync(lock, "utf8").includes(MARK));
  for (const lock of locks) rmSync(lock, { force: true });
  return locks.length > 0;
}
