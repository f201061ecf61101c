-- One row for every role there has ever been, so that no name is given out twice.
CREATE TABLE roles (
  name       TEXT PRIMARY KEY,
  record     TEXT NOT NULL -- claim.Role as JSON
) WITHOUT ROWID;

-- Live processes that have given up a role, or had it taken.
CREATE TABLE former (
  owner  TEXT PRIMARY KEY,
  record TEXT NOT NULL -- claim.Former as JSON
) WITHOUT ROWID;

CREATE TABLE sessions (
  id      TEXT PRIMARY KEY,
  role    TEXT NOT NULL,   -- the role it held last
  scratch TEXT NOT NULL,   -- its folder's name under scratch/
  seen    INTEGER NOT NULL -- when it last took or left a claim, in Unix milliseconds
) WITHOUT ROWID;

CREATE TABLE projects (
  path TEXT PRIMARY KEY
) WITHOUT ROWID;
