import { execFile } from "node:child_process";

// The same as frame.LimitsScript.
const LIMITS_SCRIPT = "umask; for o in c d f l m n p s t u v; do printf '%s ' $o; ulimit -S -$o || echo; printf '%s ' $o; ulimit -H -$o || echo; done 2>/dev/null";

/**
 * Returns the env of a call: the variables, and the umask and limits that a child of this process gets.
 * @param {NodeJS.ProcessEnv} variables
 * @returns {Promise<string[]>}
 */
export function callerEnvironment(variables) {
  const env = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return new Promise((resolve) => {
    execFile("/bin/sh", ["-c", LIMITS_SCRIPT], { cwd: "/" }, (error, limits) => resolve(error ? env : [...env, `BEDSIT_LIMITS=${limits}`]));
  });
}
