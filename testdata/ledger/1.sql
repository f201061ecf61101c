-- A ledger as release 0.1.0 wrote it.
PRAGMA application_id = 1650812019;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE allowances (
  sender        TEXT NOT NULL,
  recipient     TEXT NOT NULL,
  project       TEXT NOT NULL,
  every_project INTEGER NOT NULL,
  PRIMARY KEY (sender, recipient, project, every_project)
) WITHOUT ROWID;
INSERT INTO "allowances" VALUES('builder','lead','',0);
CREATE TABLE contacts (
  sender    TEXT NOT NULL,
  recipient TEXT NOT NULL,
  PRIMARY KEY (sender, recipient)
) WITHOUT ROWID;
INSERT INTO "contacts" VALUES('lead','builder');
INSERT INTO "contacts" VALUES('operator','builder');
CREATE TABLE former (
  owner  TEXT PRIMARY KEY,
  record TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE history (
  party TEXT NOT NULL,
  last  INTEGER NOT NULL,
  seqs  TEXT NOT NULL,
  PRIMARY KEY (party, last)
) WITHOUT ROWID;
CREATE TABLE images (
  seq  INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  data BLOB NOT NULL
);
CREATE TABLE launches (
  seq     INTEGER PRIMARY KEY,
  id      TEXT NOT NULL UNIQUE,
  request TEXT NOT NULL,
  role    TEXT NOT NULL,
  ticket  TEXT NOT NULL UNIQUE,
  ended   INTEGER NOT NULL,
  record  TEXT NOT NULL
);
CREATE TABLE messages (
  seq       INTEGER PRIMARY KEY,
  ts        INTEGER NOT NULL,
  purpose   TEXT NOT NULL,
  sender    TEXT NOT NULL,
  recipient TEXT NOT NULL,
  task      TEXT,
  deliver   TEXT,
  wake      TEXT,
  depth     INTEGER NOT NULL,
  size      INTEGER NOT NULL,
  image     TEXT,
  ceiling   TEXT,
  op_id     TEXT,
  digest    INTEGER,
  answer    TEXT,
  text      TEXT NOT NULL
);
INSERT INTO "messages" VALUES(1,1798885018980,'note','lead','builder',NULL,NULL,NULL,1,18,NULL,NULL,'01a2d5e7-0d64-77eb-870c-a9da2a84a8f2',3318924780781571977,'{"state":"offline","queued":true,"remark":"builder is offline, and gets it when it is back."}','The API is frozen.');
INSERT INTO "messages" VALUES(2,1798885018981,'task','lead','builder','dbb73d2e-c654-446c-8a49-e303af127594',NULL,NULL,1,16,NULL,NULL,'01a2d5e7-0d65-7125-a00a-f229df151d05',4792313491633872317,'{"state":"offline","queued":true,"remark":"builder is offline, and gets it when it is back."}','Port the parser.');
INSERT INTO "messages" VALUES(3,1798885018981,'task','lead','builder','e744f117-42bf-4c30-9499-44de8332429b',NULL,NULL,1,16,NULL,NULL,'01a2d5e7-0d65-78e8-8f7d-ec8f7fd6b7f5',5118713969323398165,'{"state":"offline","queued":true,"remark":"builder is offline, and gets it when it is back. builder takes one task at a time, and has 1 ahead of this one."}','Write its tests.');
INSERT INTO "messages" VALUES(4,1798885018986,'result','builder','lead','dbb73d2e-c654-446c-8a49-e303af127594',NULL,NULL,0,7,NULL,NULL,'01a2d5e7-0d6a-789f-bd3b-81006495ab35',4518033972284217299,'{}','Ported.');
INSERT INTO "messages" VALUES(5,1798885018987,'gone','bedsit','lead','e744f117-42bf-4c30-9499-44de8332429b',NULL,NULL,0,163,NULL,NULL,NULL,0,NULL,'builder has quit with task e744f117-42bf-4c30-9499-44de8332429b open (Write its tests.). The task stays open, and is assigned again when the role is next taken up.');
INSERT INTO "messages" VALUES(6,1798885018990,'note','operator','builder',NULL,NULL,NULL,0,14,NULL,NULL,'once',7632769565121190892,'{"state":"offline","queued":true,"remark":"builder is offline, and gets it when it is back."}','Héllo, again.');
CREATE TABLE office (
  key     BLOB NOT NULL,
  indexed INTEGER NOT NULL
);
INSERT INTO "office" VALUES(X'8861FECDA1F758B68A38DB1F2996F354',0);
CREATE TABLE owed (seq INTEGER PRIMARY KEY);
INSERT INTO "owed" VALUES(4);
INSERT INTO "owed" VALUES(5);
INSERT INTO "owed" VALUES(6);
CREATE TABLE projects (
  path TEXT PRIMARY KEY
) WITHOUT ROWID;
INSERT INTO "projects" VALUES('/home/me/app');
CREATE TABLE roles (
  name       TEXT PRIMARY KEY,
  record     TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "roles" VALUES('builder','{"name":"builder","generation":2,"owner":{"pid":0,"start":0,"boot":""},"declared":{},"ceiling":{"runtime_mode":"full-access","interaction_mode":"default"},"host":"attach","mounted_in":"/home/me/app","cwd":"/home/me/app","project":"/home/me/app"}');
INSERT INTO "roles" VALUES('lead','{"name":"lead","generation":2,"owner":{"pid":0,"start":0,"boot":""},"declared":{},"ceiling":{"runtime_mode":"full-access","interaction_mode":"default"},"host":"attach","mounted_in":"/home/me/app","cwd":"/home/me/app","project":"/home/me/app"}');
CREATE TABLE sessions (
  id      TEXT PRIMARY KEY,
  role    TEXT NOT NULL,
  scratch TEXT NOT NULL,
  seen    INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "sessions" VALUES('78188f96-8eba-470a-9ec0-6a955b0b4d9b','lead','7a8f77c56a4b',1798885018982);
INSERT INTO "sessions" VALUES('891613e6-6723-4c7b-ba7c-ee472a7a2103','builder','9075d63c2095',1798885018987);
INSERT INTO "sessions" VALUES('d3c09a4e-4d59-412b-952b-faec413feed3','lead','19a12ae686ad',1798885018979);
INSERT INTO "sessions" VALUES('d552734a-9d77-4487-9208-71ed54e5da77','builder','a62066f45512',1798885018985);
CREATE TABLE tasks (
  id       TEXT PRIMARY KEY,
  first    INTEGER NOT NULL,
  created  INTEGER NOT NULL,
  sender   TEXT NOT NULL,
  holder   TEXT NOT NULL,
  title    TEXT NOT NULL,
  parent   TEXT NOT NULL,
  family   TEXT NOT NULL,
  hop      INTEGER NOT NULL,
  budget   INTEGER NOT NULL,
  depth    INTEGER NOT NULL,
  envelope INTEGER NOT NULL,
  attempt  INTEGER NOT NULL,
  idled    INTEGER NOT NULL,
  notice   INTEGER NOT NULL,
  outcome  TEXT NOT NULL,
  head     TEXT NOT NULL,
  settled  INTEGER NOT NULL,
  result   INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "tasks" VALUES('dbb73d2e-c654-446c-8a49-e303af127594',2,1798885018981,'lead','builder','Port the parser.','','dbb73d2e-c654-446c-8a49-e303af127594',0,8,0,2,0,0,0,'done','Ported.',1798885018986,4);
INSERT INTO "tasks" VALUES('e744f117-42bf-4c30-9499-44de8332429b',3,1798885018981,'lead','builder','Write its tests.','','e744f117-42bf-4c30-9499-44de8332429b',0,8,0,3,0,0,5,'','',0,0);
CREATE TABLE test_sets (
  repo   TEXT NOT NULL,
  tree   TEXT NOT NULL,
  failed INTEGER NOT NULL,
  shard  INTEGER NOT NULL,
  keys   BLOB NOT NULL,
  UNIQUE (repo, tree, failed, shard)
);
INSERT INTO "test_sets" VALUES('/home/me/app/.git','',1,13,X'6E80BB692BD2FB20');
INSERT INTO "test_sets" VALUES('/home/me/app/.git','36f6a955a5ed943ba8593fa0e22185d6bd3562410b8b1155982bd84a5c4b7c14  []',1,13,X'6E80BB692BD2FB20');
INSERT INTO "test_sets" VALUES('/home/me/app/.git','36f6a955a5ed943ba8593fa0e22185d6bd3562410b8b1155982bd84a5c4b7c14  []',0,22,X'B4DAB14742C66529');
CREATE TABLE test_trees (
  repo  TEXT NOT NULL,
  tree  TEXT NOT NULL,
  used  INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (repo, tree)
) WITHOUT ROWID;
INSERT INTO "test_trees" VALUES('/home/me/app/.git','',1798885019323223079,8);
INSERT INTO "test_trees" VALUES('/home/me/app/.git','36f6a955a5ed943ba8593fa0e22185d6bd3562410b8b1155982bd84a5c4b7c14  []',1798885019323243940,16);
CREATE TABLE withdrawn (seq INTEGER PRIMARY KEY);
CREATE TABLE worktree_copies (
  path   TEXT NOT NULL,
  name   TEXT NOT NULL,
  digest TEXT NOT NULL,
  PRIMARY KEY (path, name)
) WITHOUT ROWID;
CREATE TABLE worktree_merges (
  repository TEXT PRIMARY KEY,
  git_folder TEXT NOT NULL,
  path       TEXT NOT NULL,
  tip        TEXT NOT NULL,
  target     TEXT NOT NULL,
  checkout   TEXT NOT NULL,
  old_head   TEXT NOT NULL,
  tree       TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE worktrees (
  path         TEXT PRIMARY KEY,
  repository   TEXT NOT NULL,
  state        TEXT NOT NULL,
  request_key  TEXT NOT NULL,
  owner        TEXT NOT NULL,
  branch       TEXT NOT NULL,
  made_branch  INTEGER NOT NULL,
  base         TEXT NOT NULL,
  merge_target TEXT NOT NULL,
  source       TEXT NOT NULL,
  git_dir      TEXT NOT NULL,
  git_folder   TEXT NOT NULL,
  saved        TEXT NOT NULL,
  doomed_tip   TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "worktrees" VALUES('/home/me/.bedsit/worktrees/app-1eac4ff9/kept','/home/me/app/.git','ready','','','kept',1,'959f99986880dc9ae46c50664f9b7aaa022962d8','main','/home/me/app','/home/me/app/.git/worktrees/kept','/usr/bin','','');
CREATE INDEX launches_by_request ON launches (request);
CREATE INDEX launches_by_role ON launches (role);
CREATE INDEX launches_live ON launches (seq) WHERE ended = 0;
CREATE INDEX messages_by_task ON messages (task) WHERE task IS NOT NULL;
CREATE INDEX messages_by_op ON messages (op_id) WHERE op_id IS NOT NULL;
CREATE INDEX tasks_open ON tasks (first) WHERE outcome = '';
CREATE INDEX worktrees_by_state ON worktrees (repository, state);
CREATE INDEX worktrees_by_key ON worktrees (request_key);
COMMIT;
