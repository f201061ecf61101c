package frame

// OpReserve keeps a role for the process of a [KindCLI] connection: [Reserve] → [RoleInfo].
const OpReserve Op = "reserve"

// Reserve asks that a role be kept for the first session, in this process or
// below it, that asks for it. The reservation ends with the process.
type Reserve struct {
	Role string `json:"role"`
	// Host is the name to list until the session declares its own.
	Host string `json:"host,omitempty"`
	// Cwd is the agent's folder; without it, the hello's counts.
	Cwd string `json:"cwd,omitempty"`
}
