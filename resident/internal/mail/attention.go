package mail

// FailedTurn is a turn that died, as on a quota. TaskID is the role's open task, if it has one.
type FailedTurn struct{ Role, Reason, TaskID string }
