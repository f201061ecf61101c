// Removes the stand-ins for opencode's plugin package. packages.go says what they are for.

/** @import { Config } from "./types.js" */

import { existsSync, readdirSync, readFileSync, realpathSync, rmdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const MARK = "bedsit-stand-in";

/**
 * @param {string} folder
 * @returns true if it had a stand-in
 */
function removeStandIn(folder) {
  const lock = join(folder, "package-lock.json");
  const modules = join(folder, "node_modules");
  if (!existsSync(lock) || !readFileSync(lock, "utf8").includes(MARK)) return false;
  for (const file of [lock, join(modules, `.${MARK}`)]) rmSync(file, { force: true });
  if (existsSync(modules) && readdirSync(modules).length === 0) rmdirSync(modules);
  return true;
}

/**
 * @param {string} folder
 * @returns {string[]} it, and those above it
 */
const upFrom = (folder) => (folder === dirname(folder) ? [folder] : [folder, ...upFrom(dirname(folder))]);

/**
 * Removes the project's stand-ins, which were for this start only, and those of the person's
 * own folders in which they now have code that may import the real package.
 * @param {Config} config
 * @param {string} directory where opencode runs
 * @returns true if such code has had to start without the package
 */
export function retireStandIns(config, directory) {
  const own = [dirname(dirname(fileURLToPath(import.meta.url))), join(homedir(), ".opencode"), process.env.OPENCODE_CONFIG_DIR ?? ""].filter(existsSync);
  const isOwn = (/** @type {string} */ folder) => own.some((other) => realpathSync(other) === realpathSync(folder));
  for (const folder of upFrom(directory).map((above) => join(above, ".opencode"))) {
    if (existsSync(folder) && !isOwn(folder)) removeStandIn(folder);
  }

  const plugins = (config.plugin ?? []).map((entry) => String(Array.isArray(entry) ? entry[0] : entry)).filter((url) => !url.endsWith("/plugins/bedsit.js"));
  /** @param {string} folder */
  const hasCode = (folder) => ["tool", "tools"].some((name) => existsSync(join(folder, name))) || plugins.some((url) => url.startsWith(pathToFileURL(join(folder, "/")).href));
  return own.filter(hasCode).filter(removeStandIn).length > 0;
}
