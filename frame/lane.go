package frame

// LaneStatus is one test lane that is in use.
type LaneStatus struct {
	// Holder is the role whose run holds the lane, and Root is where it runs.
	Holder string `json:"holder"`
	Root   string `json:"root"`
	Since  string `json:"since"`
	// Waiting lists the roles in line, first to last.
	Waiting []string `json:"waiting,omitempty"`
}
