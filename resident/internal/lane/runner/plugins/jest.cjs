// A Jest reporter.
const { ownFrames, write, writeCoverage } = require("./events.cjs");

/** @typedef {{ancestorTitles: string[], title: string, status: string, failureMessages: string[], invocations?: number, location?: {line: number}}} Test */
/** @typedef {{testFilePath: string, testResults: Test[], failureMessage?: string, testExecError?: {message: string}, console?: {message: string, origin: string}[]}} File */

/**
 * Jest keeps console output by file. An entry belongs to the last test that starts above the line which
 * printed it. One from a hook or from elsewhere could be any test's.
 * @param {File} file @param {Test} test
 */
function outputOf(file, test) {
  const starts = file.testResults.map((other) => other.location?.line ?? 0);
  const own = (file.console ?? []).filter((entry) => {
    const line = Number.parseInt(entry.origin.split(`${file.testFilePath}:`).slice(1).at(-1) ?? "0", 10);
    const start = starts.reduce((nearest, other) => (other <= line ? Math.max(nearest, other) : nearest), 0);
    return start === 0 || start === test.location?.line;
  });
  return own.map((entry) => entry.message).join("\n");
}

module.exports = class {
  /** @param {unknown} _ @param {File} result */
  onTestResult(_, result) {
    const file = result.testFilePath;
    /** @type {import("./events.cjs").Event[]} */
    const events = result.testResults.map((test) => {
      const name = [...test.ancestorTitles, test.title].join(" > ");
      if (test.status === "passed") return { file, name, status: "passed", retried: (test.invocations ?? 1) > 1 };
      if (test.status !== "failed") return { file, name, status: "skipped" };
      return { file, name, status: "failed", message: ownFrames(test.failureMessages.join("\n")), output: outputOf(result, test) };
    });
    if (result.testExecError) events.push({ file, error: "Failed outside its tests", message: ownFrames(result.failureMessage ?? result.testExecError.message) });
    write(events);
  }

  /** @param {unknown} _ @param {{coverageMap?: Parameters<typeof writeCoverage>[0]}} results */
  onRunComplete(_, results) {
    write([{ end: true }]);
    // Jest's own coverage reporter comes after this one.
    process.once("exit", () => results.coverageMap && writeCoverage(results.coverageMap));
  }
};
