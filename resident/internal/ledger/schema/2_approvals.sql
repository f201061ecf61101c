-- Questions for the person, and answers that their askers have yet to take.
CREATE TABLE approvals (
  seq    INTEGER PRIMARY KEY AUTOINCREMENT,
  record TEXT NOT NULL -- JSON
);

-- The projects whose code bedsit runs for any agent that may edit files.
CREATE TABLE run_allowances (project TEXT PRIMARY KEY) WITHOUT ROWID;
