package claim

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/bedsit-dev/bedsit/frame"
)

func snapshot(t *Table) (roles map[string]Role) {
	roles = map[string]Role{}
	for role := range t.Roles() {
		roles[role.Name] = *role
	}
	return roles
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func drawHello(t *rapid.T) Hello {
	h := Hello{
		Lineage: lineage(pick(t, "process", "1", "2", "3<1", "4<3<1")),
		Role:    pick(t, "role", "", "x", "y", "z"), Session: pick(t, "session", "", "A", "B", "C"), LastRole: pick(t, "last", "", "x"),
		Origin: frame.Origin{
			Reason: drawReason(t), Replaces: pick(t, "replaces", "", "", "A", "B"), Seat: pick(t, "seat", "", "", "s1", "s2"),
			Ticket: pick(t, "ticket", "", "", "T"), Beside: pick(t, "beside", false, false, false, true),
		},
	}
	h.Origin.Runtime = pick(t, "runtime", "", frame.ApprovalRequired, frame.FullAccess)
	if pick(t, "sub", false, false, false, true) {
		h.Origin.Agent = &frame.Agent{Kind: frame.AgentSub}
	}
	return h
}

func drawReason(t *rapid.T) frame.Reason {
	return pick(t, "reason", "", frame.Startup, frame.New, frame.Resume, frame.Fork, frame.Reload, frame.Quit)
}

// TestAnyOrderOfEvents prints its seed when it fails; -rapid.seed repeats it.
func TestAnyOrderOfEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		var grants []Grant
		dead, generations := map[Grant]bool{}, map[string]int64{}
		// unchanged runs an event, and insists that it changed nothing if it says that it must not have.
		unchanged := func(event func() bool) {
			before := snapshot(w.Table)
			if mustBe := event(); mustBe && (!reflect.DeepEqual(before, snapshot(w.Table)) || len(w.changedRoles)+len(w.changedFormer) > 0) {
				t.Fatalf("a refused or replaced session changed the table:\n%v\n%v", before, snapshot(w.Table))
			}
		}
		someGrant := func(t *rapid.T) Grant {
			if len(grants) == 0 {
				t.Skip("nobody has been welcomed")
			}
			return pick(t, "grant", grants...)
		}
		t.Repeat(map[string]func(*rapid.T){
			"hello": func(t *rapid.T) {
				h := drawHello(t)
				unchanged(func() bool {
					g, err := w.Hello(h)
					if err == nil && (h.Origin.Agent.IsSub() || g.Claimed() && !w.Holds(g)) {
						t.Fatalf("welcomed %+v as %+v", h, g)
					} else if err == nil {
						grants = append(grants, g)
					}
					return err != nil
				})
			},
			"switch": func(t *rapid.T) {
				old, s := someGrant(t), frame.Switch{Session: pick(t, "session", "A", "B", "C"), Reason: drawReason(t)}
				unchanged(func() bool {
					held := w.Holds(old)
					g, err := w.Switch(old, s)
					if err == nil {
						grants = append(grants, g)
					}
					return err != nil || !held
				})
			},
			"detach": func(t *rapid.T) {
				g, reason := someGrant(t), drawReason(t)
				unchanged(func() bool {
					powerless := !w.Holds(g) || !g.Claimed()
					w.Detach(g, reason)
					return powerless
				})
			},
			"reserve": func(t *rapid.T) {
				r := Reservation{Role: pick(t, "role", "", "x", "y"), Launch: Launch{Ticket: "T", Session: pick(t, "session", "", "A")}, Ceiling: frame.Narrowest()}
				unchanged(func() bool { _, err := w.Reserve(r); return err != nil })
			},
			"expire":  func(t *rapid.T) { w.Expire(pick(t, "role", "x", "y", "z")) },
			"release": func(t *rapid.T) { w.Release(pick(t, "role", "x", "y", "z")) },
			"die":     func(t *rapid.T) { w.Died(Process{PID: pick(t, "pid", 1, 2, 3, 4)}) },
			"": func(t *rapid.T) {
				before := snapshot(w.Table)
				if w.restart(); !reflect.DeepEqual(before, snapshot(w.Table)) {
					t.Fatalf("a restart changed the table:\n%v\n%v", before, snapshot(w.Table))
				}
				for role := range w.Roles() {
					if role.Generation < generations[role.Name] || role.Modes().Escalation(role.Ceiling) != "" {
						t.Fatalf("%+v went back a generation, or is above its ceiling", role)
					}
					generations[role.Name] = role.Generation
				}
				checkHolders(t, w.Table, grants, dead)
			},
		})
	})
}

// checkHolders: of all sessions ever welcomed, at most one has rights to a
// role, a process has at most one unless by seats, and rights once lost stay lost.
func checkHolders(t *rapid.T, table *Table, grants []Grant, dead map[Grant]bool) {
	var live []Grant
	for _, g := range grants {
		if holds := table.Holds(g); holds && dead[g] && g.Claimed() {
			t.Fatalf("%+v got its rights back", g)
		} else if dead[g] = !holds; holds {
			live = append(live, g)
		}
	}
	for _, a := range live {
		for _, b := range live {
			sameProcess := a.Owner.Process == b.Owner.Process && (a.Owner.Seat == b.Owner.Seat || a.Owner.Seat == "")
			if (a.Role == b.Role || sameProcess) && (a.Owner != b.Owner || a.Session != b.Session || a.Role != b.Role) {
				t.Fatalf("two holders: %+v and %+v", a, b)
			}
		}
	}
}
