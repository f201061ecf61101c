package resident

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// access is who may make a request.
type access uint8

const (
	residents access = 1 << iota
	operators
	// shells are commands run below an agent, where its subagents cannot be told from it.
	shells

	actors = residents | operators
	anyone = actors | shells
)

// caller is who makes a request, as it stands in the transaction at hand.
type caller struct {
	is access
	// Role is the resident's, or frame.Operator. In a shell it is that of the
	// agent above, if it is known, and serves only for attribution.
	Role, Session string
	Modes         frame.Modes
	// Cwd is the caller's present folder, and is empty if unknown.
	Cwd     string
	Project string
	Host    string
	// Unreadable says why its host's modes could not be read, if they could not.
	Unreadable string
	asksPerson bool
}

// mailbox returns the role whose mail the caller may take, or "" for none.
func (c caller) mailbox() string {
	if c.is == residents {
		return c.Role
	}
	return ""
}

// readOnly reports whether the caller may not run project code or change a
// checkout. Approval-required counts as read-only, except on the hosts where
// it means that the person approved this very call.
func (c caller) readOnly() bool {
	return c.Modes.Interaction == frame.Plan || c.Modes.Runtime == frame.ApprovalRequired && (!c.asksPerson || c.Unreadable != "")
}

func (s *sidecar) asksPerson(host string) bool {
	return slices.ContainsFunc(s.Launch.Hosts, func(h launcher.Host) bool { return h.Name == host && h.AsksPerson })
}

// refuseReadOnly returns nil unless the caller is read-only. action completes
// "you may not ...", and instead says what to do, such as "ask your person to ...".
func (c caller) refuseReadOnly(action, instead string) error {
	switch {
	case !c.readOnly():
		return nil
	case c.Unreadable != "":
		return frame.Errorf(frame.Forbidden, "you may not %s while bedsit cannot read your mode: %s. Until that is mended, %s", action, c.Unreadable, instead)
	case c.is == shells && c.Role == "":
		return frame.Errorf(frame.Forbidden, "you may not %s, since this command is not known to run for an agent whose mode allows it; run it in the foreground of a resident agent's shell, or %s", action, instead)
	}
	return frame.Errorf(frame.Forbidden, "an agent in plan or read-only mode may not %s (yours is: %s); have the mode changed, or %s", action, c.Modes, instead)
}

// identify runs on the writer.
func (c *conn) identify(allowed access) (caller, error) {
	if !c.isCLI {
		if err := c.s.claims.Check(c.grant); err != nil {
			return caller{}, err
		}
		if allowed&residents == 0 {
			return caller{}, frame.Errorf(frame.NotAdmin, "only the operator may do this; ask your person to run it in a terminal of their own")
		}
		role := c.s.claims.Role(c.grant.Role)
		return caller{residents, role.Name, role.Session, role.Modes(), role.Cwd, role.Project, role.Host, role.Declared.Unreadable, c.s.asksPerson(role.Host)}, nil
	}
	who := caller{is: operators, Role: frame.Operator, Modes: frame.Broadest(), Cwd: c.cwd, Project: c.project}
	role, modes, found := c.s.claims.Above(c.lineage)
	why := c.whyNotOperator(role, found)
	if why != "" {
		c.inShell = true
		who.is, who.Role, who.Modes = shells, "", modes.Or(frame.Narrowest())
	}
	if role != nil {
		who.Role, who.Session, who.Project, who.Host = role.Name, role.Session, role.Project, role.Host
		who.Unreadable, who.asksPerson = role.Declared.Unreadable, c.s.asksPerson(role.Host)
	}
	switch {
	case allowed&who.is != 0:
		return who, nil
	case who.is == shells:
		wayOut := "a person can run it in a terminal of their own"
		if !found && c.evidence.mark != "" {
			wayOut += ", where " + c.evidence.mark + " is not set"
		}
		return who, frame.Errorf(frame.Forbidden, "this command %s, where it may only read and run tests; the agent has the bedsit tools for this, and %s", why, wayOut)
	default:
		return who, frame.Errorf(frame.Forbidden, "only a resident may do this; `bedsit attach ROLE` makes you one")
	}
}

// whyNotOperator completes "this command ...", or returns "" if nothing marks it as an agent's.
func (c *conn) whyNotOperator(above *claim.Role, belowAgent bool) string {
	_, _, besideAgent := c.s.claims.Above(c.evidence.elders)
	switch {
	case above != nil:
		return fmt.Sprintf("runs below %s (pid %d)", above.Name, above.Owner.PID)
	case belowAgent:
		return "runs below an agent"
	case c.evidence.mark != "":
		return "has " + c.evidence.mark + " in its environment, so it counts as run in an agent's shell"
	case besideAgent:
		return "was left in the background in an agent's process group or session"
	case c.ancestor(c.s.pid) > 0:
		return "runs below the sidecar, as a test or a git hook does"
	case c.inShell:
		return "runs below an agent"
	}
	return ""
}

// handler starts on a request in its connection's reader. It returns an error only if it will not answer itself.
type handler func(r *request) error

// request is one op or tool call.
type request struct {
	conn *conn
	id   *int64
	args frame.Raw
	// strict refuses unknown fields, as for a tool's arguments.
	strict bool
	// These come with a tool call.
	opID, cwd string
	env       []string

	allowed access
	apply   func(tx *ledger.Tx, who caller) (any, error)
	data    any
	preface *frame.Request // a notification that goes just ahead of the answer
	done    chan error     // set if the reader waits for the answer
}

func decode[Args any](r *request) (args Args, err error) {
	if r.strict {
		err = r.conn.codec.UnmarshalStrict(r.args, &args)
	} else {
		err = r.conn.codec.Unmarshal(r.args, &args)
	}
	if err != nil {
		return args, frame.Invalidf("args", "the arguments do not fit: %s", safetext.Excerpt(err.Error(), 300))
	}
	return args, nil
}

// identify is the connection's caller, in the folder that this request names.
func (r *request) identify(allowed access) (caller, error) {
	who, err := r.conn.identify(allowed)
	who.Cwd = cmp.Or(r.cwd, who.Cwd)
	return who, err
}

// Apply makes a request a [ledger.Job].
func (r *request) Apply(tx *ledger.Tx) (err error) {
	var who caller
	if r.allowed != 0 {
		if who, err = r.identify(r.allowed); err != nil {
			return err
		}
	}
	r.data, err = r.apply(tx, who)
	return err
}

// Done answers.
func (r *request) Done(err error) {
	if r.preface != nil && err == nil {
		first, _ := r.conn.encode(r.preface) // it is short
		r.conn.flushLater(first)
	}
	r.conn.flushLater(r.conn.encodeReply(r.id, r.data, err))
	if r.done != nil {
		r.done <- err
	} else {
		<-r.conn.slots
	}
}

// run has the writer apply and answer the request. The reader waits for
// that, so one connection has at most one large request or answer in memory.
func (r *request) run(allowed access, apply func(tx *ledger.Tx, who caller) (any, error)) error {
	r.allowed, r.apply, r.done = allowed, apply, make(chan error, 1)
	r.conn.s.ledger.Submit(r)
	return <-r.done
}

// pipeline is run for a request with a short answer. If it is short itself,
// the reader goes on, and the requests that follow can share its sync.
func (r *request) pipeline(allowed access, apply func(tx *ledger.Tx, who caller) (any, error)) {
	if len(r.args) > highWater/window {
		_ = r.run(allowed, apply)
		return
	}
	r.allowed, r.apply = allowed, apply
	r.conn.slots <- struct{}{}
	r.conn.s.ledger.Submit(r)
}

// quick makes a handler of a function that runs wholly on the writer.
func quick[Args, Data any](allowed access, apply func(s *sidecar, tx *ledger.Tx, who caller, args Args) (Data, error)) handler {
	return func(r *request) error {
		args, err := decode[Args](r)
		if err == nil {
			_ = r.run(allowed, func(tx *ledger.Tx, who caller) (any, error) { return apply(r.conn.s, tx, who, args) })
		}
		return err
	}
}

// call is a request that runs in a goroutine of its own.
type call struct {
	// caller is who made it, as that stood when it was made.
	caller
	// Env is the caller's environment. It is never stored or logged.
	Env        []string
	request    *request
	allowed    access
	generation int64
}

// do runs apply on the writer if the caller still has its rights, and gives it the caller as it is now.
func (c *call) do(apply func(tx *ledger.Tx, now caller) error) error {
	return c.request.conn.s.ledger.Do(func(tx *ledger.Tx) error {
		// After a switch the connection has rights again, and the session that made this call has none.
		if conn := c.request.conn; c.is == residents && conn.grant.Generation != c.generation {
			return frame.Errorf(frame.NotResident, "session %s is not the resident session %s of this process, so its call has ended", c.Session, conn.grant.Session)
		}
		now, err := c.request.identify(c.allowed)
		if err != nil {
			return err
		}
		return apply(tx, now)
	})
}

// progress tells the caller how the call is going, unless it is behind with its reading.
func (c *call) progress(text string) {
	if conn := c.request.conn; c.request.id != nil && conn.out.room() > 0 {
		_, _ = conn.encode(frame.Request{Op: frame.OpProgress, Args: frame.Progress{ID: *c.request.id, Text: safetext.Cut(text, 4096)}})
		conn.out.flush()
	}
}

// slow makes a handler of a function that may take long. Its context ends
// when the caller aborts it or goes away, or the sidecar stops.
func slow[Args, Data any](allowed access, run func(s *sidecar, ctx context.Context, c *call, args Args) (Data, error)) handler {
	return func(r *request) error {
		args, err := decode[Args](r)
		if err != nil {
			return err
		}
		s, c := r.conn.s, &call{Env: r.env, request: r, allowed: allowed}
		err = c.do(func(_ *ledger.Tx, now caller) error {
			c.caller, c.generation = now, r.conn.grant.Generation
			return nil
		})
		if err != nil {
			return err
		}
		return r.conn.slow.start(r, func(ctx context.Context) {
			defer r.survive()
			data, err := run(s, ctx, c, args)
			// What the stop cut short gets no answer: the client sees a lost connection, as after a crash.
			if err == nil || s.ctx.Err() == nil {
				r.conn.reply(r.id, data, err)
			}
		})
	}
}

// survive keeps a fault in one call from taking every agent's mail down with it.
func (r *request) survive() {
	if fault := recover(); fault != nil {
		r.conn.s.Log.Error().Interface("panic", fault).Bytes("stack", debug.Stack()).Msg("a call failed")
		r.conn.reply(r.id, nil, frame.Errorf(frame.CodeInternal, "the call failed: %v; see %s", fault, r.conn.s.Place.Log()))
	}
}

// folder returns a folder that a client names in its true spelling, or "" if it is no absolute path.
func folder(path string) string {
	if !filepath.IsAbs(path) || len(path) > 4096 {
		return ""
	}
	if resolved, err := peer.TruePath(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}
