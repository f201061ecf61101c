// A reporter for node --test.
const fs = require("node:fs");
const path = require("node:path");
const { clip, ownFrames, write } = require("./events.cjs");

/** @typedef {{failureType?: string, message: string, stack?: string, cause?: Failure}} Failure */
/** @typedef {{totals: Record<string, number>, thresholds?: Record<string, number>}} Summary */
/** @typedef {{name: string, nesting: number, file?: string, line?: number, message: string, skip?: unknown, todo?: unknown, details: {type?: string, error?: Failure}, summary: Summary}} Data */
/** @typedef {import("./events.cjs").Event} Event */

const byName = process.execArgv.some((flag) => flag.startsWith("--test-name-pattern"));

/** @param {Summary} summary @returns {Event} */
function coverageOf({ totals, thresholds = {} }) {
  const [lines, branches, functions] = [totals.coveredLinePercent, totals.coveredBranchPercent, totals.coveredFunctionPercent];
  const missed = Object.entries({ line: lines, branch: branches, function: functions })
    .filter(([name, percent]) => percent < thresholds[name])
    .map(([name, percent]) => `${percent.toFixed(2)}% ${name} coverage does not meet the threshold of ${thresholds[name]}%`);
  return { coverage: { lines, branches, functions, missed } };
}

/** Reads what node-output.cjs saved. @returns {Map<string, string>} */
function savedOutput() {
  const saved = new Map();
  for (const name of fs.readdirSync(__dirname).filter((name) => name.startsWith("output-"))) {
    const { file, failed } = JSON.parse(fs.readFileSync(path.join(__dirname, name), "utf8"));
    for (const [test, text] of failed) saved.set(`${file} ${test}`, text);
  }
  return saved;
}

/**
 * Node reports a file as a test if it declares none, or if it fails outside them.
 * @param {Data} data @param {string} name @param {string} fileOutput @returns {Event | undefined}
 */
function resultOf(data, name, fileOutput) {
  const { file, details: { type, error } } = data;
  const isFile = data.nesting === 0 && path.resolve(data.name) === file;
  const message = error && ownFrames(String(error.cause?.stack ?? error.cause ?? error.message));
  if (isFile && error) return { file, error: "Failed outside its tests", message: ownFrames(fileOutput) || message };
  if (isFile) return byName ? undefined : { file, name: path.relative("", data.name), status: "passed" };
  if (data.skip !== undefined || data.todo !== undefined) return type === "suite" ? undefined : { file, name, status: "skipped" };
  if (type !== "suite") return { file, name, status: error ? "failed" : "passed", message };
  return error && error.failureType !== "subtestsFailed" ? { file, name, error: "Failed outside its tests", message } : undefined;
}

/** @param {AsyncIterable<{type: string, data: Data}>} source */
module.exports = async function* (source) {
  /** @type {Event[]} */
  const events = [];
  /** @type {Map<Event, string>} */
  const failures = new Map();
  /** @type {Map<string | undefined, string>} */
  const byFile = new Map();
  /** @type {string[]} */
  const names = [];
  for await (const { type, data } of source) {
    if (type === "test:start") {
      names.splice(data.nesting, names.length, data.name);
    } else if (type === "test:stdout" || type === "test:stderr") {
      const file = path.resolve(data.file ?? "");
      byFile.set(file, clip((byFile.get(file) ?? "") + data.message));
    } else if (type === "test:coverage") {
      events.push(coverageOf(data.summary));
    } else if (type === "test:pass" || type === "test:fail") {
      const event = resultOf(data, [...names.slice(0, data.nesting), data.name].join(" > "), byFile.get(data.file) ?? "");
      if (event) events.push(event);
      if (event?.status === "failed") failures.set(event, `${data.file} ${data.line} ${data.name}`);
    }
  }
  const saved = savedOutput();
  for (const [event, key] of failures) event.output = saved.get(key);
  write([...events, { end: true }]);
  yield "";
};
