package frame

// OpPing takes a [Ping] and changes nothing. Its answer follows the answers to
// the connection's earlier quick requests, and whatever was pushed before.
const OpPing Op = "ping"

// Ping asks for a sign of life.
type Ping struct {
	// Immediate asks for the answer at once, even if earlier work is not done.
	Immediate bool `json:"immediate,omitempty"`
}
