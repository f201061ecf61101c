// Small helpers. All times are in milliseconds.

/** @type {(ms: number) => Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const ignore = () => {};

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Runs work whose failure must not reach the host, which an uncaught error would end.
 * @template T
 * @param {() => T} work
 */
export async function safely(work) {
  try {
    return await work();
  } catch (error) {
    logQuietly(messageOf(error));
    return undefined;
  }
}

let lastLogged = "";

/**
 * Logs to standard error, unless it is a repeat or that is a screen which the host may be drawing on.
 * @param {string} text
 */
export function logQuietly(text) {
  if (text !== lastLogged && !process.stderr.isTTY) process.stderr.write(`bedsit: ${text}\n`);
  lastLogged = text;
}

/**
 * Waits until the promise settles, however it does, or until the time is up.
 * @param {number} ms
 * @param {Promise<unknown> | undefined} promise
 * @returns {Promise<unknown>}
 */
export function atMost(ms, promise) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    void Promise.allSettled([promise]).then(() => resolve(clearTimeout(timer)));
  });
}

/** @param {string | undefined} reason */
export const isReplacement = (reason) => reason === "new" || reason === "resume" || reason === "fork";
