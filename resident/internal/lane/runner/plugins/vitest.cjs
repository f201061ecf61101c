// A Vitest reporter. It reads the tasks from Vitest's state, whose shape all versions share.
const { ownFrames, write, writeCoverage } = require("./events.cjs");

/** @typedef {{name?: string, message?: string, stack?: string, diff?: string, cause?: Failure, stacks?: {file: string, line: number, column: number}[]}} Failure */
/** @typedef {{type: string, name: string, mode: string, filepath: string, tasks?: Task[], logs?: {content: string}[], result?: {state: string, errors?: Failure[], retryCount?: number}}} Task */

/** @param {Failure} error @returns {string} */
function describe(error) {
  const frames = error.stacks?.map((frame) => `    at ${frame.file}:${frame.line}:${frame.column}`) ?? error.stack?.match(/^\s+at .*/gm) ?? [];
  const parts = [`${error.name ?? "Error"}: ${error.message ?? error}`, ...frames, error.diff, error.cause && `Caused by: ${describe(error.cause)}`];
  return ownFrames(parts.filter(Boolean).join("\n"));
}

/** @param {Task} task */
const messageOf = (task) => [...new Set(task.result?.errors?.map(describe))].join("\n");

/** @param {Task} task */
const outputOf = (task) => task.logs?.map((log) => log.content.replace(/\n?$/, "\n")).join("");

module.exports = class {
  /** @param {{state: {getFiles(): Task[], getUnhandledErrors(): Failure[]}, config: {dangerouslyIgnoreUnhandledErrors?: boolean}}} vitest */
  onInit(vitest) {
    this.vitest = vitest;
  }

  /** @param {Parameters<typeof writeCoverage>[0]} map */
  onCoverage(map) {
    writeCoverage(map);
  }

  // Vitest 2 and older have only this name.
  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    if (!this.vitest || this.ended) return;
    this.ended = true;
    /** @type {import("./events.cjs").Event[]} */
    const events = [];
    let unfinished = 0;
    /** @param {string} file @param {Task} task @param {string[]} names */
    const visit = (file, task, names) => {
      const state = task.result?.state ?? task.mode;
      const name = names.join(" > ");
      if (task.tasks) {
        if (task.result?.errors?.length) events.push({ file, error: "Failed outside its tests", name, message: messageOf(task), output: outputOf(task) });
        for (const inner of task.tasks) visit(file, inner, [...names, inner.name]);
      } else if (state === "fail") {
        events.push({ file, name, status: "failed", message: messageOf(task), output: outputOf(task) });
      } else if (state === "pass") {
        events.push({ file, name, status: "passed", retried: Boolean(task.result?.retryCount) });
      } else if (state === "skip" || state === "todo") {
        events.push({ file, name, status: "skipped" });
      } else {
        unfinished++;
      }
    };
    for (const file of this.vitest.state.getFiles()) visit(file.filepath, file, []);
    const errors = this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : this.vitest.state.getUnhandledErrors();
    for (const error of errors) events.push({ error: "vitest caught an error outside any test.", message: describe(error) });
    // With bail, a failure leaves the later tests without a result.
    if (unfinished > 0 && !events.some((event) => event.status === "failed")) events.push({ error: `${unfinished} tests have no result.` });
    write([...events, { end: true }]);
  }
};
