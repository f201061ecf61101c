package frame

// OpAsk puts a host's permission prompt to the operator: [Ask] → [Answer]. The request lasts
// until it is answered. Aborting it, or closing its connection, withdraws the question.
const OpAsk Op = "ask"

// Ask is a host's request for permission to run one command or make one edit.
type Ask struct {
	// Key is the adapter's own id for this one call. Asking again with the same key and
	// text, as after a restart of the sidecar, joins the same question.
	Key string `json:"key"`
	// Tool is the host's name for the tool, and Text the whole command or edit.
	Tool string `json:"tool"`
	Text string `json:"text"`
	// Always says what the host would allow for this session beyond this call, if anything.
	Always string `json:"always,omitempty"`
	// Headless is true if no terminal shows the question, which is then denied after a set time.
	Headless bool `json:"headless,omitempty"`
}

// Answer is the operator's word on an [Ask]. Anything but Allow is a no.
type Answer struct {
	Allow bool `json:"allow"`
	// Always is true if the operator also allows what [Ask.Always] offered.
	Always bool `json:"always,omitempty"`
	// Reason is for the model, after a no.
	Reason string `json:"reason,omitempty"`
}
