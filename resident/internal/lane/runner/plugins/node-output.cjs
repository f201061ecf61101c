// Runs in each test file's process of node --test, and saves what its failing tests printed.
// Node reports output only by file. Each test is an async resource, which tells who is printing.
if (process.env.NODE_TEST_CONTEXT) {
  const { createHook, executionAsyncResource } = require("node:async_hooks");
  const { clip } = require("./events.cjs");

  /** @typedef {{name: string, passed: boolean, loc?: {file: string, line: number}}} Test */
  /** @type {WeakMap<object, Test>} */
  const owners = new WeakMap();
  /** @type {Map<Test, string>} */
  const printed = new Map();

  createHook({
    init(_id, type, _trigger, resource) {
      const owner = type === "Test" ? /** @type {Test} */ (resource) : owners.get(executionAsyncResource());
      if (owner) owners.set(resource, owner);
    },
  }).enable();

  for (const stream of [process.stdout, process.stderr]) {
    stream.write = new Proxy(stream.write, {
      apply(write, self, args) {
        const test = owners.get(executionAsyncResource());
        if (test && typeof args[0] === "string") printed.set(test, clip((printed.get(test) ?? "") + args[0]));
        return Reflect.apply(write, self, args);
      },
    });
  }

  const { writeFileSync } = require("node:fs"); // before a test can mock it
  process.once("exit", () => {
    const failed = [...printed].filter(([test]) => !test.passed).map(([test, text]) => [`${test.loc?.line} ${test.name}`, text]);
    if (failed.length > 0) writeFileSync(`${__dirname}/output-${process.pid}.json`, JSON.stringify({ file: process.argv[1], failed }));
  });
}
