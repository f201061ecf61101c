-- One row for each machine with which this one has exchanged anything. docs/link.md explains the numbers.
CREATE TABLE links (
  machine    TEXT PRIMARY KEY,
  ends       BLOB NOT NULL,    -- this machine's name and both public keys; if one changes, the link ends
  last       INTEGER NOT NULL, -- the last record written for that machine
  acked      INTEGER NOT NULL, -- the last that its ledger has stored
  acked_tag  INTEGER NOT NULL,
  at_hub     INTEGER NOT NULL, -- the last that the hub has taken
  store      TEXT NOT NULL,    -- the hub's store that took it
  cursor     INTEGER NOT NULL, -- the last record from that machine that is stored here
  cursor_tag INTEGER NOT NULL,
  partial    INTEGER NOT NULL, -- bytes so far of a body that comes in several records
  forked     INTEGER NOT NULL
) WITHOUT ROWID;

-- The records that the other machine has yet to acknowledge.
CREATE TABLE link_records (
  machine TEXT NOT NULL,
  number  INTEGER NOT NULL,
  tag     INTEGER NOT NULL,
  ts      INTEGER NOT NULL, -- milliseconds
  kind    TEXT NOT NULL,    -- empty if the body goes on in the next record
  ref     TEXT NOT NULL,
  body    BLOB,
  UNIQUE (machine, number)
);

-- The start of a body whose last record has yet to arrive.
CREATE TABLE link_parts (
  machine TEXT NOT NULL,
  start   INTEGER NOT NULL,
  body    BLOB,
  UNIQUE (machine, start)
);
