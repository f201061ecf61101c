package frame

// Health answers [OpStatus].
type Health struct {
	Status
	// Findings are the faults of Status.Problems with their parts apart, and any warnings.
	Findings []Finding `json:"findings,omitempty"`
}

// Subject is what a [Finding] is about.
type Subject string

// The subjects.
const (
	SubjectLedger   Subject = "ledger"
	SubjectSettings Subject = "settings"
	SubjectTrash    Subject = "trash"
)

// Finding is something that needs a person's care.
type Finding struct {
	Subject Subject `json:"subject"`
	Text    string  `json:"text"`
	Fix     string  `json:"fix,omitempty"`
	// Warning is true if everything still works.
	Warning bool `json:"warning,omitempty"`
}
