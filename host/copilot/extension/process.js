// Copilot's own process, which is the resident. It runs one process of this extension for each conversation.

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export const HOST_PID = process.ppid;

/** What Copilot adds to an extension's environment. */
const ADDED = /^(SESSION_ID|EXTENSION_PATH|COPILOT_(SDK_PATH|EXTENSION_PARENT_PID|LOADER_PID|CLI_.*))$/;

export const environment = () => Object.fromEntries(Object.entries(process.env).filter(([name]) => !ADDED.test(name)));

/** Returns the words of its command line. On macOS an argument with spaces comes as several. */
export function commandLine() {
  if (process.platform === "linux") return readFileSync(`/proc/${HOST_PID}/cmdline`, "utf8").split("\0");
  return execFileSync("/bin/ps", ["-ww", "-o", "args=", "-p", String(HOST_PID)], { encoding: "utf8" }).split(/\s+/);
}

/**
 * Returns true if Copilot has no terminal. The first of these flags decides, since a later one may be a word of its prompt.
 * @param {string[]} args
 */
export function isHeadless(args) {
  for (const arg of args) {
    if (/^(-[a-z]*i|--interactive(=.*)?)$/s.test(arg)) return false;
    if (/^(-[a-z]*p|--prompt(=.*)?|--acp|--server|--headless)$/s.test(arg)) return true;
  }
  return false;
}

/** @param {number} pid */
function hasEnded(pid) {
  try {
    return !process.kill(pid, 0);
  } catch {
    return true;
  }
}

/**
 * Enters the folder that the conversations and hooks share, in which each name starts with a host's pid.
 * Sockets are bound by their names there, since the whole path may be too long for one.
 */
export function enterSharedFolder() {
  const folder = join(process.env.COPILOT_HOME || join(homedir(), ".copilot"), "bedsit");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  process.chdir(folder);
  for (const name of readdirSync(".")) {
    if (/^\d+\./.test(name) && hasEnded(Number.parseInt(name))) rmSync(name, { force: true });
  }
}

/**
 * Notes that the session is the one on the screen, and returns the one that was before.
 * @param {string} session
 */
export function takeScreen(session) {
  const file = `${HOST_PID}.shown`;
  const before = readFileSync(file, { encoding: "utf8", flag: "a+" });
  writeFileSync(file, session);
  return before || undefined;
}
