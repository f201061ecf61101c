// Selects Jest's test files.
/** @type {{only: string[], without: string[]}} */
const { only, without } = require(String(process.env.BEDSIT_JEST_SELECTION));

/** @param {string[]} files */
module.exports = (files) => {
  const chosen = files.filter((file) => {
    const fromProject = file.slice(process.cwd().length);
    return (only.length === 0 || only.some((part) => fromProject.includes(part))) && !without.some((dir) => file.startsWith(dir));
  });
  // Jest 30 takes paths, and Jest 29 objects.
  return { filtered: [...chosen, ...chosen.map((test) => ({ test }))] };
};
