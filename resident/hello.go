package resident

import (
	"cmp"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/evidence"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/sessions"
)

// greet reads and answers the hello, and reports whether it was welcomed.
func (c *conn) greet() bool {
	late := time.AfterFunc(frame.HelloTimeout, c.HangUp)
	m, ok := c.read()
	if !late.Stop() || !ok {
		return false
	}
	// A hello is answered even without an id, since its sender must learn the verdict.
	r := &core.Request{Client: c.Client, ID: cmp.Or(m.ID, new(int64)), Args: m.Args}
	hello, err := c.readHello(m.Op, r)
	if err != nil {
		c.Reply(r.ID, nil, err)
		if frame.CodeOf(err) == frame.ProtocolVersion {
			_, _ = c.Encode(frame.Request{Op: frame.OpBye, Args: frame.Bye{Reason: frame.ByeProtocol}})
		}
		return false
	}
	if c.IsCLI {
		return r.Run(0, func(tx *ledger.Tx, _ core.Caller) (any, error) { return c.s.welcomeCLI(tx, c) }) == nil
	}
	// The briefing needs the settings of the role's project, and only the writer knows which that is.
	var kept string
	var hasRole bool
	_ = c.s.Ledger.Do(func(*ledger.Tx) error { // if it fails, the hello will too
		kept, hasRole = c.s.Claims.KeptProject(hello), len(c.s.Claims.HeldBy(hello.Lineage[0])) > 0
		return nil
	})
	if !hasRole { // which spares each hook's hello the cost
		c.Evidence.Inherited = evidence.ReadInherited(hello.Lineage[0].PID, sessions.Root(c.s.Place), c.s.Launch.Hosts)
	}
	read := c.s.mail.Store.ReadSettings(slices.Compact([]string{kept, hello.Project})...)
	return sessions.WithScratch(c.s.Sidecar, hello.Session, func(scratch string) error {
		return r.Run(0, func(tx *ledger.Tx, _ core.Caller) (any, error) {
			c.s.mail.Store.UseSettings(read)
			if err := c.s.roles.Hello(tx, c.Client, hello); err != nil {
				return nil, err
			}
			return c.s.welcomeAgent(c.Client, scratch), nil
		})
	}) == nil
}

// readHello checks a hello, and asks the kernel about its sender.
func (c *conn) readHello(op frame.Op, r *core.Request) (claim.Hello, error) {
	if op != frame.OpHello {
		return claim.Hello{}, frame.Invalidf("op", "hello required first")
	}
	hello, err := core.Decode[frame.Hello](r)
	switch {
	case err != nil:
		return claim.Hello{}, err
	case hello.Protocol != frame.Protocol:
		refusal := frame.Errorf(frame.ProtocolVersion, "this sidecar speaks protocol %d and the client %d", frame.Protocol, hello.Protocol).
			WithFix("upgrade the older one")
		refusal.Field = "protocol"
		return claim.Hello{}, refusal
	case hello.Kind == "tools":
		return claim.Hello{}, frame.Errorf(frame.Unauthorized, "this sidecar issues no tokens").
			WithFix("say hello as the session, with kind agent")
	case hello.Kind != "" && hello.Kind != frame.KindAgent && hello.Kind != frame.KindCLI:
		return claim.Hello{}, frame.Invalidf("kind", "the kind is %q", safetext.Cut(string(hello.Kind), 40)).
			WithFix("use agent or cli")
	}
	ancestry, err := peer.Ancestry(c.PID)
	if err != nil {
		return claim.Hello{}, frame.Errorf(frame.CodeInternal, "cannot identify the process at the other end (pid %d): %v", c.PID, err)
	}
	c.IsCLI, c.Capabilities, c.MaxText = hello.Kind == frame.KindCLI, hello.Capabilities, hello.MaxText
	c.Evidence.Foreign = evidence.IsForeign(c.PID)
	if c.Evidence.Foreign && !c.IsCLI { // the pid that it names means another process here
		return claim.Hello{}, evidence.RefuseForeign()
	}
	for _, p := range ancestry {
		c.Lineage = append(c.Lineage, claim.Process(p.Process))
	}
	host := max(c.Ancestor(hello.Mount.PID), 0)
	c.Lasting = host == 0 || c.Can(frame.CanInject)
	hello.Origin.Cwd = paths.Resolve(hello.Origin.Cwd)
	c.Cwd = hello.Origin.Cwd
	if c.IsCLI {
		c.Evidence.Mark, c.Evidence.PossibleParents = evidence.Mark(c.s.Place, c.s.Launch.Hosts, ancestry), evidence.PossibleParents(ancestry)
		c.InShell = hello.Origin.Ticket != "" // only a launched agent has one, and it may not have mounted
	} else if c.Cwd == "" {
		c.Cwd = paths.Resolve(peer.Cwd(ancestry[host].PID))
	}
	c.Project = project.Of(c.Cwd)
	return claim.Hello{Lineage: c.Lineage[host:], Role: hello.Mount.Role, Session: hello.Mount.Session, Project: c.Project, Origin: hello.Origin}, nil
}

func (s *sidecar) greeting(welcome frame.Welcome) frame.Greeting {
	welcome.Protocol, welcome.Server = frame.Protocol, s.server()
	welcome.HostCapabilities, welcome.DeliveredTasks = []string{}, []string{}
	return frame.Greeting{Op: "welcome", Args: welcome}
}

func (s *sidecar) welcomeCLI(tx *ledger.Tx, c *conn) (any, error) {
	// A host's sandbox gives each command a pid namespace. Anything else in one is in a container.
	_, _, belowAgent := s.Claims.Above(c.Lineage)
	if c.Evidence.Foreign && !belowAgent {
		return nil, evidence.RefuseForeign()
	}
	var welcome frame.Welcome
	if who, err := c.Identify(core.Operators); err == nil {
		s.projects.Add(tx, who.Project)
		welcome.Role = frame.Operator
	}
	return s.greeting(welcome), nil
}

// welcomeAgent answers a client that has just been granted its role.
func (s *sidecar) welcomeAgent(c *core.Client, scratch string) frame.Greeting {
	grant := c.Grant
	c.Standing = s.mail.Standing(grant.Role)
	welcome := frame.Welcome{
		Role: grant.Role, SessionID: grant.Session, Generation: grant.Generation, Claimed: grant.Claimed(), Standing: c.Standing,
	}
	if grant.Claimed() {
		welcome.Scratch = scratch
	}
	return s.greeting(welcome)
}

func (s *sidecar) switchSession(r *core.Request) error {
	args, err := core.Decode[frame.Switch](r)
	if err != nil {
		return err
	}
	args.Cwd = paths.Resolve(args.Cwd)
	c := r.Client
	err = sessions.WithScratch(s.Sidecar, args.Session, func(scratch string) error {
		return r.Run(core.Residents, func(tx *ledger.Tx, _ core.Caller) (any, error) {
			if err := s.roles.Switch(tx, c, args); err != nil {
				return nil, err
			}
			return s.welcomeAgent(c, scratch), nil
		})
	})
	if err != nil && frame.CodeOf(err) == "" {
		c.HangUp() // it is bound to a claim that was rolled back; a new hello declares the switch again
	}
	return nil
}
