package resident

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// greet reads and answers the hello, and reports whether it was welcomed.
func (c *conn) greet() bool {
	late := time.AfterFunc(frame.HelloTimeout, c.hangUp)
	m, ok := c.read()
	if !late.Stop() || !ok {
		return false
	}
	// A hello is answered even without an id, since its sender must learn the verdict.
	r := &request{conn: c, id: cmp.Or(m.ID, new(int64)), args: m.Args}
	hello, err := c.readHello(m.Op, r)
	if err != nil {
		c.reply(r.id, nil, err)
		if frame.CodeOf(err) == frame.ProtocolVersion {
			_, _ = c.encode(frame.Request{Op: frame.OpBye, Args: frame.Bye{Reason: frame.ByeProtocol}})
		}
		return false
	}
	if c.isCLI {
		return r.run(0, func(tx *ledger.Tx, _ caller) (any, error) { return c.s.welcomeCLI(tx, c) }) == nil
	}
	// The briefing needs the settings of the role's project, and only the writer knows which that is.
	var kept string
	_ = c.s.ledger.Do(func(*ledger.Tx) error { kept = c.s.claims.KeptProject(hello); return nil }) // the hello will fail too
	read := c.s.mail.ReadSettings(slices.Compact([]string{kept, hello.Project})...)
	return c.s.withScratch(hello.Session, func(scratch string) error {
		return r.run(0, func(tx *ledger.Tx, _ caller) (any, error) {
			c.s.mail.UseSettings(read)
			return c.s.welcomeAgent(tx, c, hello, scratch)
		})
	}) == nil
}

// readHello checks a hello, and asks the kernel about its sender.
func (c *conn) readHello(op frame.Op, r *request) (claim.Hello, error) {
	if op != frame.OpHello {
		return claim.Hello{}, frame.Invalidf("op", "hello required first")
	}
	hello, err := decode[frame.Hello](r)
	switch {
	case err != nil:
		return claim.Hello{}, err
	case hello.Protocol != frame.Protocol:
		refusal := frame.Errorf(frame.ProtocolVersion, "this sidecar speaks protocol %d and the client %d; upgrade the older one", frame.Protocol, hello.Protocol)
		refusal.Field = "protocol"
		return claim.Hello{}, refusal
	case hello.Kind == "tools":
		return claim.Hello{}, frame.Errorf(frame.Unauthorized, "this sidecar issues no tokens; say hello as the session, with kind agent")
	case hello.Kind != "" && hello.Kind != frame.KindAgent && hello.Kind != frame.KindCLI:
		return claim.Hello{}, frame.Invalidf("kind", "the kind is %q; use agent or cli", safetext.Cut(string(hello.Kind), 40))
	}
	ancestry, err := peer.Ancestry(c.pid)
	if err != nil {
		return claim.Hello{}, frame.Errorf(frame.CodeInternal, "cannot identify the process at the other end (pid %d): %v", c.pid, err)
	}
	c.isCLI, c.capabilities, c.maxText = hello.Kind == frame.KindCLI, hello.Capabilities, hello.MaxText
	c.evidence.foreign = isForeign(c.pid)
	if c.evidence.foreign && !c.isCLI { // the pid that it names means another process here
		return claim.Hello{}, refuseForeign()
	}
	for _, p := range ancestry {
		c.lineage = append(c.lineage, claim.Process(p.Process))
	}
	host := max(c.ancestor(hello.Mount.PID), 0)
	c.lasting = host == 0 || c.can(frame.CanInject)
	hello.Origin.Cwd = folder(hello.Origin.Cwd)
	c.cwd = hello.Origin.Cwd
	if c.isCLI {
		c.evidence.mark, c.evidence.elders = markReader{c.s.Place, c.s.Launch.Hosts}.markOf(ancestry), eldersOf(ancestry)
		c.inShell = hello.Origin.Ticket != "" // only a launched agent has one, and it may not have mounted
	} else if c.cwd == "" {
		c.cwd = folder(peer.Cwd(ancestry[host].PID))
	}
	c.project = projectOf(c.cwd)
	return claim.Hello{Lineage: c.lineage[host:], Role: hello.Mount.Role, Session: hello.Mount.Session, Project: c.project, Origin: hello.Origin}, nil
}

// ancestor returns the place of a pid in the connection's lineage, or -1.
func (c *conn) ancestor(pid int) int {
	return slices.IndexFunc(c.lineage, func(p claim.Process) bool { return p.PID == pid })
}

func (s *sidecar) greeting(welcome frame.Welcome) frame.Greeting {
	welcome.Protocol, welcome.Server = frame.Protocol, s.server()
	welcome.HostCapabilities, welcome.DeliveredTasks = []string{}, []string{}
	return frame.Greeting{Op: "welcome", Args: welcome}
}

func (s *sidecar) welcomeCLI(tx *ledger.Tx, c *conn) (any, error) {
	// A host's sandbox gives each command a pid namespace. Anything else in one is in a container.
	if _, _, belowAgent := s.claims.Above(c.lineage); c.evidence.foreign && !belowAgent {
		return nil, refuseForeign()
	}
	var welcome frame.Welcome
	if who, err := c.identify(operators); err == nil {
		s.addProject(tx, who.Project)
		welcome.Role = frame.Operator
	}
	return s.greeting(welcome), nil
}

func (s *sidecar) welcomeAgent(tx *ledger.Tx, c *conn, h claim.Hello, scratch string) (any, error) {
	held := s.claims.HeldBy(h.Lineage[0])
	// A holder's hello comes with every hook, and needs no look at its ticket.
	if !slices.ContainsFunc(held, func(r *claim.Role) bool { return r.Session == h.Session }) {
		if err := s.checkTicket(tx, h.Origin.Ticket); err != nil {
			return nil, s.refuseHello(tx, h, err)
		}
	}
	if len(held) == 0 {
		h.Origin.Cwd = c.cwd
	}
	if h.Role == "" {
		h.LastRole = tx.Text(`SELECT role FROM sessions WHERE id = ?`, h.Session)
	}
	if role := s.claims.Role(cmp.Or(h.Role, h.LastRole)); role != nil && role.Process() != h.Lineage[0] {
		s.freeIfDead(tx, role.Name)
	}
	var unclaimed []claim.Role
	for _, role := range s.claims.HeldBy(h.Lineage[0]) {
		if role.Session == "" {
			unclaimed = append(unclaimed, *role)
		}
	}
	s.completeOnlyneHello(c, &h)
	grant, err := s.claims.Hello(h)
	if err != nil {
		return nil, s.refuseHello(tx, h, err)
	}
	for _, was := range unclaimed { // without a claim, a process does not keep its role
		if was.Owner == grant.Owner && was.Name != grant.Role {
			s.vacating(tx, was, "has taken another role")
		}
	}
	return s.welcome(tx, c, grant, h.Origin.Reason, scratch), nil
}

// refuseHello remembers a host that is refused a role, so that its shell is not taken for the operator.
func (s *sidecar) refuseHello(tx *ledger.Tx, h claim.Hello, refusal error) error {
	s.event(tx, frame.EventRefused, "", refusal.Error())
	s.claims.NoteRefused(h.Lineage[0])
	s.watch(h.Lineage[0])
	return refusal
}

// welcome binds a connection to what the table has granted it.
func (s *sidecar) welcome(tx *ledger.Tx, c *conn, grant claim.Grant, reason frame.Reason, scratch string) frame.Greeting {
	s.bind(c, grant)
	if grant.Effect == claim.Taken || grant.Effect == claim.Moved {
		s.arrived(tx, grant, reason)
	}
	s.mail.Reconsider(tx, grant.Role)
	c.standing = s.standing(grant.Role)
	welcome := frame.Welcome{
		Role: grant.Role, SessionID: grant.Session, Generation: grant.Generation, Claimed: grant.Claimed(), Standing: c.standing,
	}
	if grant.Claimed() {
		welcome.Scratch = scratch
	}
	return s.greeting(welcome)
}

// scratchName is short, since programs put sockets in TMPDIR, and is a hash, so that no id is part of a path.
func scratchName(session string) string {
	sum := sha256.Sum256([]byte(session))
	return hex.EncodeToString(sum[:6])
}

// scratchRoot holds one folder for each session.
func (s *sidecar) scratchRoot() string { return filepath.Join(s.Place.Home, "scratch") }

// withScratch makes a session's private folder before the writer decides on
// it, and takes a new one back if it is refused. dir is "" if there is none.
func (s *sidecar) withScratch(session string, decide func(dir string) error) error {
	if session == "" {
		return decide("")
	}
	dir := filepath.Join(s.scratchRoot(), scratchName(session))
	existed := isFolder(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		s.Log.Warn().Err(err).Msg("no scratch folder")
		return decide("")
	}
	refusal := decide(dir)
	if refusal == nil {
		_ = os.MkdirAll(dir, 0o700) // a clean-up may have taken it meanwhile
	} else if !existed {
		_ = os.Remove(dir) // only if it is still empty
	}
	return refusal
}

func switchSession(r *request) error {
	s := r.conn.s
	args, err := decode[frame.Switch](r)
	if err != nil {
		return err
	}
	args.Cwd = folder(args.Cwd)
	c := r.conn
	err = s.withScratch(args.Session, func(scratch string) error {
		return r.run(residents, func(tx *ledger.Tx, _ caller) (any, error) {
			grant, err := s.claims.Switch(c.grant, args)
			if err != nil {
				s.event(tx, frame.EventRefused, c.grant.Role, err.Error())
				return nil, err
			}
			return s.welcome(tx, c, grant, args.Reason, scratch), nil
		})
	})
	if err != nil && frame.CodeOf(err) == "" {
		c.hangUp() // it is bound to a claim that was rolled back; a new hello declares the switch again
	}
	return nil
}

func detach(r *request) error {
	args, err := decode[frame.Detach](r)
	if err != nil {
		return err
	}
	_ = r.run(0, func(tx *ledger.Tx, _ caller) (any, error) {
		r.conn.s.parted(tx, r.conn, args.Reason)
		return nil, nil
	})
	r.conn.hangUp()
	return nil
}
