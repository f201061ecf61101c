-- Tree contents that tests have run on. The tree '' stands for the repository as a whole.
CREATE TABLE test_trees (
  repo  TEXT NOT NULL,
  tree  TEXT NOT NULL,
  used  INTEGER NOT NULL, -- Unix nanoseconds; the least recently used is forgotten first
  bytes INTEGER NOT NULL, -- of its sets
  PRIMARY KEY (repo, tree)
) WITHOUT ROWID;

-- The tests that have passed or failed on a tree; for the tree '', those that failed last time.
CREATE TABLE test_sets (
  repo   TEXT NOT NULL,
  tree   TEXT NOT NULL,
  failed INTEGER NOT NULL,
  shard  INTEGER NOT NULL, -- the top bits of its keys
  keys   BLOB NOT NULL,    -- sorted 64-bit hashes of suite and name
  UNIQUE (repo, tree, failed, shard)
);
