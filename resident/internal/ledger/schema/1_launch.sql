CREATE TABLE launches (
  seq     INTEGER PRIMARY KEY,
  id      TEXT NOT NULL UNIQUE,
  request TEXT NOT NULL,    -- the call that asked for it; the same for a retry
  role    TEXT NOT NULL,
  ticket  TEXT NOT NULL UNIQUE,
  ended   INTEGER NOT NULL, -- Unix milliseconds, or 0 while its agent may be alive
  record  TEXT NOT NULL     -- launch.Record as JSON
);
CREATE INDEX launches_by_request ON launches (request);
CREATE INDEX launches_by_role ON launches (role);
CREATE INDEX launches_live ON launches (seq) WHERE ended = 0;
