-- The worktrees bedsit made, and others while it removes them. Any state but 'ready' is a change that has begun.
CREATE TABLE worktrees (
  path         TEXT PRIMARY KEY,
  repository   TEXT NOT NULL, -- git's common directory
  state        TEXT NOT NULL,
  request_key  TEXT NOT NULL,
  owner        TEXT NOT NULL,
  branch       TEXT NOT NULL,
  made_branch  INTEGER NOT NULL,
  base         TEXT NOT NULL,
  merge_target TEXT NOT NULL,
  source       TEXT NOT NULL, -- empty for one that was made by hand
  git_dir      TEXT NOT NULL,
  git_folder   TEXT NOT NULL,
  saved        TEXT NOT NULL,
  doomed_tip   TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX worktrees_by_state ON worktrees (repository, state);
CREATE INDEX worktrees_by_key ON worktrees (request_key);

-- The files copied into a worktree because of .worktreeinclude.
CREATE TABLE worktree_copies (
  path   TEXT NOT NULL,
  name   TEXT NOT NULL,
  digest TEXT NOT NULL,
  PRIMARY KEY (path, name)
) WITHOUT ROWID;

-- The merge that has begun in a repository.
CREATE TABLE worktree_merges (
  repository TEXT PRIMARY KEY,
  git_folder TEXT NOT NULL,
  path       TEXT NOT NULL,
  tip        TEXT NOT NULL,
  target     TEXT NOT NULL,
  checkout   TEXT NOT NULL,
  old_head   TEXT NOT NULL,
  tree       TEXT NOT NULL
) WITHOUT ROWID;
