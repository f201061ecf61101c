-- The other machines that may write first and give tasks here.
CREATE TABLE machine_allowances (
  machine TEXT PRIMARY KEY, -- a name, or the start of one followed by *
  launch  INTEGER NOT NULL,
  mode    TEXT NOT NULL     -- the broadest that its agents count as; empty for any
) WITHOUT ROWID;

-- The roles of which the last news between two machines was that they cannot get on.
CREATE TABLE standstills (
  role      TEXT NOT NULL, -- bare if it is here, and role@machine if it is there
  machine   TEXT NOT NULL, -- the other of the two
  why       TEXT NOT NULL,
  hindrance TEXT NOT NULL,
  PRIMARY KEY (role, machine)
) WITHOUT ROWID;
