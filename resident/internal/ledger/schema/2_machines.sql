-- The key under which this ledger belongs to a hub, in at most one row. The secret halves are in machine.json.
CREATE TABLE machine_self (
  key    TEXT NOT NULL,
  forked TEXT NOT NULL DEFAULT '' -- why this ledger is known to be behind, if it is
);

-- Every key that another machine has had. A name has at most one that is not gone.
CREATE TABLE machines (
  key  TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  box  BLOB NOT NULL,
  gone TEXT NOT NULL -- '', 'left' or 'removed'
);
