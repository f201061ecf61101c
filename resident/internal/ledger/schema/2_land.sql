-- The merge queue. A row outlives its landing for a day, so that a caller who reconnects finds the answer.
CREATE TABLE landings (
  id     INTEGER PRIMARY KEY AUTOINCREMENT,
  state  TEXT NOT NULL,
  since  INTEGER NOT NULL, -- when it came to this state, in nanoseconds
  record TEXT NOT NULL     -- JSON; it holds nothing of the caller's environment
);
CREATE INDEX landings_by_state ON landings (state, since);
