import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";

/** The same as standInMark in packages.go, which says what the stand-in is for. */
const MARK = "bedsit-stand-in";
const CODE_FOLDERS = ["plugin", "plugins", "tool", "tools"];

/**
 * Removes the stand-in for opencode's plugin package once the person has code that may import the real one.
 * @param {string} folder opencode's settings
 * @returns true if it did
 */
export function retireStandIn(folder) {
  const lock = join(folder, "package-lock.json");
  if (!existsSync(lock) || !readFileSync(lock, "utf8").includes(MARK)) return false;
  const files = CODE_FOLDERS.map((name) => join(folder, name)).filter(existsSync).flatMap((path) => readdirSync(path));
  if (!files.some((name) => name !== "bedsit.js" && /\.[jt]s$/.test(name))) return false;
  rmSync(lock);
  return true;
}
