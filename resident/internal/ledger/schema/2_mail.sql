-- A message's id is computed from its seq and a random key. Each run of the sidecar
-- makes a new key, so a ledger that was restored or copied repeats no id.
CREATE TABLE id_keys (
  first INTEGER PRIMARY KEY, -- the key serves from this seq up to the next key's first
  key   BLOB NOT NULL
);
INSERT INTO id_keys SELECT 0, key FROM office;
ALTER TABLE office DROP COLUMN key;

-- The project that a task belongs to; empty if it is not known.
ALTER TABLE tasks ADD COLUMN project TEXT NOT NULL DEFAULT '';
UPDATE tasks SET project = coalesce((SELECT record ->> 'project' FROM roles WHERE name = holder), '') WHERE outcome = '';

-- How many messages have followed from each other, up to each role's latest, with no person between.
CREATE TABLE loop_counts (
  role   TEXT PRIMARY KEY,
  depth  INTEGER NOT NULL,
  pinned INTEGER NOT NULL
) WITHOUT ROWID;

-- Format 1 kept the rights of removed roles.
DELETE FROM allowances WHERE EXISTS (SELECT 1 FROM roles WHERE name IN (sender, recipient) AND record ->> 'retired');
UPDATE messages SET ceiling = NULL -- answers that they have sent stay valid
  WHERE seq IN owed AND purpose = 'note' AND sender IN (SELECT name FROM roles WHERE record ->> 'retired')
  AND (recipient, sender) IN (SELECT sender, recipient FROM contacts);
DELETE FROM contacts WHERE EXISTS (SELECT 1 FROM roles WHERE name IN (sender, recipient) AND record ->> 'retired');
