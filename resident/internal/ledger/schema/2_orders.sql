-- Launches that this machine has asked of another. A row makes its request id happen once.
CREATE TABLE orders_sent (
  id      TEXT PRIMARY KEY,
  request TEXT NOT NULL UNIQUE,
  machine TEXT NOT NULL,
  ts      INTEGER NOT NULL, -- milliseconds
  record  TEXT NOT NULL     -- JSON
);

-- Launches that another machine has asked of this one, until each is accepted or refused.
CREATE TABLE orders_taken (
  machine TEXT NOT NULL,
  id      TEXT NOT NULL,
  record  TEXT NOT NULL, -- JSON
  UNIQUE (machine, id)
);
