// Writes the report that the lane reads: one JSON object a line. See report/events.go.
const fs = require("node:fs");
const path = require("node:path");

/**
 * @typedef {object} Event
 * @property {string} [file] The test file's absolute path.
 * @property {string} [name]
 * @property {"passed" | "failed" | "skipped"} [status] Set for a test.
 * @property {boolean} [retried] The test passed only when it was tried again.
 * @property {string} [error] Set for what went wrong outside a test.
 * @property {string} [message]
 * @property {string} [output]
 * @property {Coverage} [coverage]
 * @property {boolean} [end] The report is whole.
 */

/** @typedef {{lines?: number, statements?: number, branches?: number, functions?: number, missed?: string[]}} Coverage */

/** Keeps the two ends of a long text. @param {string} text */
const clip = (text) => (text.length > 8000 ? `${text.slice(0, 4000)}\n[…]\n${text.slice(-4000)}` : text);

/** @param {Event[]} events */
function write(events) {
  const lines = events.map((event) => `${JSON.stringify(event, (_, value) => (typeof value === "string" ? clip(value) : value))}\n`);
  fs.appendFileSync(path.join(__dirname, "events.jsonl"), lines.join(""));
}

/**
 * Writes the totals of an Istanbul coverage map.
 * @param {{getCoverageSummary(): Record<string, {pct: number | string}>}} map
 */
function writeCoverage(map) {
  const summary = map.getCoverageSummary();
  const measured = ["lines", "statements", "branches", "functions"].filter((name) => typeof summary[name].pct === "number");
  write([{ coverage: Object.fromEntries(measured.map((name) => [name, summary[name].pct])) }]);
}

/** Drops the stack frames that are not the project's. @param {string} text */
const ownFrames = (text) => text.replace(/^\s+at .*(node_modules[\\/]|node:|<anonymous>\)).*\n?/gm, "").replaceAll("file://", "");

module.exports = { clip, ownFrames, write, writeCoverage };
