package launch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/remote"
)

// The kinds of record by which one machine launches on another.
const (
	orderKind   = "launch"
	commandKind = "launch_command"
	answerKind  = "launch_answer"
)

// order asks another machine to launch agents: all of them, or none.
type order struct {
	ID string `json:"id"`
	// Above are the roles that lead to the agents, as the launcher's machine names them. The first is the launcher.
	Above  []string       `json:"above"`
	Modes  frame.Modes    `json:"modes"`
	Agents []orderedAgent `json:"agents"`
}

type orderedAgent struct {
	// Agent has no task, project or base.
	Agent  frame.LaunchAgent `json:"agent"`
	Source source            `json:"source"`
	// Letter is the task. It travels with the launch, so that it is stored only if the role is reserved, and before the agent starts.
	Letter *mail.Letter `json:"letter,omitempty"`
}

// command asks about agents that were launched on another machine. It does one of the three things.
type command struct {
	ID      string   `json:"id"`
	By      string   `json:"by"`
	Stop    []string `json:"stop,omitempty"`
	StopAll bool     `json:"stop_all,omitempty"`
	Output  string   `json:"output,omitempty"`
}

// answer answers an order or a command. An order that is accepted has two: at once, and when its agents have mounted.
type answer struct {
	ID      string           `json:"id"`
	Refusal *frame.Error     `json:"refusal,omitempty"`
	Agents  []frame.Launched `json:"agents,omitempty"`
}

// elsewhere is what launching has of other machines.
type elsewhere struct {
	members  *machines.Feature
	remotes  *remote.Feature
	orders   link.Kind[order]
	commands link.Kind[command]
	answers  link.Kind[answer]
	// awaited holds where to hand the answers for which a call waits. Only jobs touch it.
	awaited map[question]chan answer
	// fetching has room for one fetch, since two in one repository would fail on each other's locks.
	fetching chan struct{}
}

// question names an order or a command.
type question struct{ machine, id string }

// AcrossMachines lets agents be launched on other machines, and for them.
func (s *Feature) AcrossMachines(members *machines.Feature, links *link.Links, remotes *remote.Feature) {
	refused := func(tx *ledger.Tx, by, id string, why *frame.Error) {
		_ = s.hearAnswer(tx, by, answer{ID: id, Refusal: why}) // a refusal is never refused
	}
	s.elsewhere = elsewhere{
		members: members, remotes: remotes, awaited: map[question]chan answer{}, fetching: make(chan struct{}, 1),
		orders:   link.Declare(links, orderKind, link.Handlers[order]{Receive: s.takeOrder, Refused: refused}),
		commands: link.Declare(links, commandKind, link.Handlers[command]{Receive: s.takeCommand, Refused: refused}),
		answers:  link.Declare(links, answerKind, link.Handlers[answer]{Receive: s.hearAnswer}),
	}
	links.Ended.Subscribe(s.linkEnded)
	s.OnStart(s.resumeOrders)
}

func (s *Feature) linkEnded(tx *ledger.Tx, end link.End) {
	why := frame.Errorf(frame.UnknownMachine, "%s before it answered; it may have started all the same", end.Why())
	for _, sent := range loadSent(tx, `SELECT record FROM orders_sent WHERE machine = ?`, end.Machine) {
		if sent.Launched == nil {
			s.settle(tx, sent, answer{ID: sent.ID, Refusal: why})
		}
	}
	for q := range s.awaited {
		if q.machine == end.Machine {
			s.handOver(tx, q, answer{Refusal: why})
		}
	}
	tx.Exec(`DELETE FROM orders_sent WHERE machine = ?`, end.Machine)
	tx.Exec(`DELETE FROM orders_taken WHERE machine = ?`, end.Machine)
	s.reportLeftRunning(tx, end)
}

// reportLeftRunning tells the person of the agents that a machine has led to, and can no longer oversee.
// They are not stopped, since their work may be wanted.
func (s *Feature) reportLeftRunning(tx *ledger.Tx, end link.End) {
	var roles []string
	for _, r := range Live(tx) {
		if slices.ContainsFunc(r.Above, func(address string) bool { return frame.MachineOf(address) == end.Machine }) {
			roles = append(roles, r.Role)
		}
	}
	if len(roles) > 0 {
		s.mail.Notify(tx, frame.Operator, fmt.Sprintf("Agents that were launched from %s still run here, though %s. `bedsit stop %s` ends them, and keeps their files.",
			end.Machine, end.Why(), strings.Join(roles, " ")))
	}
}

func encode(record any) string {
	text, _ := json.Marshal(record) // it is plain data
	return string(text)
}
