-- Messages are only appended. A message's id is computed from its seq and the
-- key, so it needs no index.
CREATE TABLE messages (
  seq       INTEGER PRIMARY KEY,
  ts        INTEGER NOT NULL, -- Unix milliseconds
  purpose   TEXT NOT NULL,
  sender    TEXT NOT NULL,
  recipient TEXT NOT NULL,
  task      TEXT,
  deliver   TEXT,
  wake      TEXT,
  depth     INTEGER NOT NULL, -- hops since a person last spoke
  size      INTEGER NOT NULL,
  image     TEXT,             -- its MIME type
  ceiling   TEXT,             -- its sender's modes, as RUNTIME/INTERACTION, unless they are the broadest
  op_id     TEXT,
  digest    INTEGER,          -- of the request that had this op_id
  answer    TEXT,             -- what else its sender was told, as JSON
  text      TEXT NOT NULL     -- last, so that the rest is read without it
);
CREATE INDEX messages_by_task ON messages (task) WHERE task IS NOT NULL;
CREATE INDEX messages_by_op ON messages (op_id) WHERE op_id IS NOT NULL;

CREATE TABLE images (
  seq  INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  data BLOB NOT NULL
);

-- A message in neither of these was delivered.
CREATE TABLE owed (seq INTEGER PRIMARY KEY);
CREATE TABLE withdrawn (seq INTEGER PRIMARY KEY);

-- The messages of each role and of each two, up to office.indexed. It is written
-- in chunks: row by row, every commit would write a page for each role in it.
CREATE TABLE history (
  party TEXT NOT NULL,    -- a role, or two in order with a space between
  last  INTEGER NOT NULL, -- the chunk's newest seq
  seqs  TEXT NOT NULL,    -- a JSON array, oldest first; some may have been pruned
  PRIMARY KEY (party, last)
) WITHOUT ROWID;

CREATE TABLE office (
  key     BLOB NOT NULL,
  indexed INTEGER NOT NULL
);
INSERT INTO office VALUES (randomblob(16), 0);

CREATE TABLE tasks (
  id       TEXT PRIMARY KEY,
  first    INTEGER NOT NULL, -- the message that first assigned it
  created  INTEGER NOT NULL,
  sender   TEXT NOT NULL,
  holder   TEXT NOT NULL,
  title    TEXT NOT NULL,
  parent   TEXT NOT NULL,
  family   TEXT NOT NULL,
  hop      INTEGER NOT NULL,
  budget   INTEGER NOT NULL,
  depth    INTEGER NOT NULL, -- the sender's, at which the result returns
  envelope INTEGER NOT NULL, -- the message that assigns it now
  attempt  INTEGER NOT NULL,
  idled    INTEGER NOT NULL, -- turns that ended with it open
  notice   INTEGER NOT NULL, -- the message that says its holder is gone or stalled
  outcome  TEXT NOT NULL,    -- empty while it is open
  head     TEXT NOT NULL,
  settled  INTEGER NOT NULL,
  result   INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX tasks_open ON tasks (first) WHERE outcome = '';

-- Who has written to whom, and so may be answered.
CREATE TABLE contacts (
  sender    TEXT NOT NULL,
  recipient TEXT NOT NULL,
  PRIMARY KEY (sender, recipient)
) WITHOUT ROWID;

CREATE TABLE allowances (
  sender        TEXT NOT NULL,
  recipient     TEXT NOT NULL,
  project       TEXT NOT NULL,
  every_project INTEGER NOT NULL,
  PRIMARY KEY (sender, recipient, project, every_project)
) WITHOUT ROWID;
