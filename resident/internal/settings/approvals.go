package settings

// Approvals holds the settings of the approvals queue. Only the user's own file counts.
type Approvals struct {
	// Timeout is how many seconds a call waits for an answer while no terminal shows its question.
	Timeout float64 `toml:"timeout"`
}
