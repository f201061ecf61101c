-- The latest results of each worktree.
CREATE TABLE test_runs (
  id       INTEGER PRIMARY KEY,
  repo     TEXT NOT NULL,
  top      TEXT NOT NULL,    -- of the worktree
  contents TEXT NOT NULL,    -- the fingerprint of the files, or '' if they are unknown or changed during the run
  whole    INTEGER NOT NULL, -- it ran from the top, without filters
  result   BLOB NOT NULL,    -- JSON, with only its first tests
  failing  BLOB NOT NULL     -- JSON: what has failed in the worktree and not passed since; emptied by its next run
);
CREATE INDEX test_runs_by_top ON test_runs (top);
CREATE INDEX test_runs_by_contents ON test_runs (contents);

-- The tests that were labelled flaky lately.
CREATE TABLE test_flaky (
  repo TEXT NOT NULL,
  key  INTEGER NOT NULL,
  seen INTEGER NOT NULL, -- Unix seconds
  test BLOB NOT NULL,    -- JSON
  PRIMARY KEY (repo, key)
) WITHOUT ROWID;

-- How each worktree stood at a role's last run in the repository.
CREATE TABLE test_siblings (
  repo   TEXT NOT NULL,
  role   TEXT NOT NULL,
  seen   INTEGER NOT NULL, -- Unix seconds
  states BLOB NOT NULL,    -- JSON: a digest by path
  PRIMARY KEY (repo, role)
) WITHOUT ROWID;
