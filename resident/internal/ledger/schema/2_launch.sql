-- The conversations that launched agents have had. A row outlives its launch,
-- so that a conversation has its ceiling whenever it is resumed.
CREATE TABLE launched_sessions (
  id       TEXT PRIMARY KEY,
  had_turn INTEGER NOT NULL, -- before its first turn, a host may have saved nothing to resume
  record   TEXT NOT NULL     -- the launch.Record as it was when the conversation began
) WITHOUT ROWID;

-- Format 1 knows only which session held each role last.
UPDATE launches SET record = json_set(record, '$.session', coalesce(
  (SELECT id FROM sessions WHERE sessions.role = launches.role ORDER BY seen DESC LIMIT 1), ''))
WHERE seq IN (SELECT max(seq) FROM launches GROUP BY role)
  AND record ->> '$.mounted.PID' IS NOT NULL
  AND role IN (SELECT name FROM roles WHERE roles.record ->> '$.launched_by' != '');

INSERT OR IGNORE INTO launched_sessions
SELECT record ->> '$.session', 1, record FROM launches WHERE record ->> '$.session' != '';
