package mail

import (
	"os"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

// Service joins the store to the sidecar: it serves mail's ops and tools, and delivers to connections.
type Service struct {
	*core.Sidecar
	Store *Store
	// Onlyne is asked only about clients that are Onlyne's plugin, and about the base protocol's completions.
	Onlyne Onlyne
	// Facts, if set, words what bedsit sees of the work of an agent that completes a task. It runs off the writer.
	Facts func(*core.Request) string

	roles     *roles.Roles
	projects  *project.List
	followers map[claim.Process][]*follower
}

// Onlyne makes up for what Onlyne's plugin does not tell. Package onlyne implements it.
type Onlyne interface {
	// BeforeSend may correct what the plugin sends.
	BeforeSend(tx *ledger.Tx, c *core.Client, p *Outgoing)
	// DefersReceipt reports whether it keeps a receipt, to apply it later.
	DefersReceipt(c *core.Client, ack frame.Ack) bool
	// Complete ends a task, and answers the request.
	Complete(r *core.Request, data frame.ReportData)
	// ToolNames is the sentence of a briefing that names the plugin's tools.
	ToolNames() string
}

// Register adds mail to a sidecar.
func Register(sidecar *core.Sidecar, holders *roles.Roles, projects *project.List, queue *approvals.Queue) *Service {
	s := &Service{Sidecar: sidecar, Store: newStore(sidecar, holders, queue), roles: holders, projects: projects, followers: map[claim.Process][]*follower{}}
	s.addOps()
	s.addTools()
	s.subscribe()
	s.OnStart(func() error { return os.RemoveAll(s.noMailRoot()) })
	return s
}

func (s *Service) addOps() {
	s.AddOp(frame.OpActivity, s.activity)
	s.AddOp(frame.OpSend, s.sendOp)
	s.AddOp(frame.OpHandoff, s.handoffOp)
	s.AddOp(frame.OpAck, s.ack)
	s.AddOp(frame.OpFollow, s.follow)
	s.AddOp(frame.OpLog, quickWithProject(s, core.Operators|core.Shells, s.history, func(q *frame.LogQuery) *string { return &q.Project }))
	s.AddOp(frame.OpCancel, core.Quick(core.Operators, s.cancel))
	s.AddOp(frame.OpAllow, quickWithProject(s, core.Operators|core.Shells, s.allow, func(a *frame.Allow) *string { return &a.Project }))
}

func (s *Service) addTools() {
	s.AddTool(core.NewTool[frame.SendArgs](frame.ToolSend, "Send other agents a note or a task. It wakes them. Replies and results come by themselves.", s.sendTool))
	s.AddTool(core.NewTool[frame.CompleteArgs](frame.ToolComplete, "End your open task and send its result back, or cancel one that you gave.", s.completeTool))
	s.AddTool(core.NewTool[frame.HandoffArgs](frame.ToolHandoff, "Give part of your open task to another agent. You get its result, and still complete yours.", s.handoffTool))
	s.AddTool(core.NewTool[frame.ReadArgs](frame.ToolRead, "Read your unread mail or, if none, your history.", s.readTool))
	s.AddTool(core.SlowTool(frame.ToolWait, "Block until tasks end or need you, a reply comes or, with no filter, any mail does.", core.Anyone, s.waitTool))
	s.AddTool(core.NewTool[frame.InterruptArgs](frame.ToolInterrupt, "Stop an agent's current turn. Its task stays open.", s.interruptTool))
}

func (s *Service) subscribe() {
	store := s.Store
	s.Loading.Subscribe(func(tx *ledger.Tx, _ struct{}) { store.load(tx, s.Claims) })
	s.BeforeCommit.Subscribe(func(tx *ledger.Tx, _ struct{}) {
		store.finishBatch(tx, func(b *box) { s.updateClients(tx, b) })
	})
	s.ClientDrained.Subscribe(func(c *core.Client) { store.touchRole(c.Grant.Role) })
	s.ClientClosed.Subscribe(func(c *core.Client) {
		if c.IsCLI {
			store.takeBack(frame.Operator, c.ID)
		}
		s.dropFollower(c)
	})

	store.Approvals.Asked.Subscribe(store.approvalChanged)
	store.Approvals.Overdue.Subscribe(store.reportOverdue)
	store.Approvals.Ended.Subscribe(store.approvalEnded)

	s.roles.Changed.Subscribe(store.touchRole)
	s.roles.Connected.Subscribe(store.resume)
	s.roles.Unbound.Subscribe(func(c *core.Client) { store.takeBack(c.Grant.Role, c.ID) })
	s.roles.Welcomed.Subscribe(func(tx *ledger.Tx, c *core.Client) { store.recheck(tx, c.Grant.Role) })
	s.roles.Arrived.Subscribe(func(tx *ledger.Tx, a roles.Arrival) {
		store.endWaits(a.Role)
		store.Arrived(tx, a.Role, a.Replaces)
	})
	s.roles.Left.Subscribe(func(tx *ledger.Tx, was roles.Departure) {
		store.endWaits(was.Name)
		store.left(tx, was.Name, was.Why)
		s.tellFollowers(tx, was.Owner.Process, frame.Seat{Seat: was.Owner.Seat, Role: was.Name, Generation: was.Generation})
	})
}
