package resident_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func starting(session string) fake.Command {
	return fake.Command{Role: "lead", Session: session, Reason: frame.Startup}
}

func subagent(session, id string) fake.Command {
	c := starting(session)
	c.Origin.Agent = &frame.Agent{Kind: frame.AgentSub, ID: id, ParentID: "Main"}
	return c
}

// wantConnections counts the hosts' connections, leaving out the one that asks.
func wantConnections(r *rig.Rig, want int) {
	r.T.Helper()
	r.Eventually("only welcomed sessions hold a connection", func() bool {
		var status frame.Status
		rig.Must(r.T, r.Ask(frame.OpStatus, nil, &status))
		return status.Connections-1 == want
	})
}

func wantHolder(t *testing.T, r *rig.Rig, session string, generation int64) {
	t.Helper()
	if got := r.Role("lead"); got.Session != session || got.Generation != generation {
		t.Fatalf("lead is %+v, want session %q in generation %d", got, session, generation)
	}
}

func TestTheDeclarationRefusesASubagentNotItsID(t *testing.T) {
	inBothCodecs(t, func(t *testing.T, r *rig.Rig) {
		a := r.Host()
		wantRefusal(t, a.Start(subagent("A", "0-Explore")), frame.Subagent, "session A is subagent", "0-Explore", "Main")
		wantConnections(r, 0)
		wantEqual(t, "roles", r.OK("ls", "--all", "--json"), "[]\n")
		rig.Must(t, a.Start(starting("A")))
		wantHolder(t, r, "A", 1)
	})
}

func TestASubagentWithoutAnIDCannotDockOntoTheResident(t *testing.T) {
	inBothCodecs(t, func(t *testing.T, r *rig.Rig) {
		a := r.Mounted(starting("A"))
		wantRefusal(t, a.Start(subagent("", "0-Writer")), frame.Subagent, "0-Writer")
		wantRefusal(t, a.Start(starting("C")), frame.NotResident)
		wantConnections(r, 1)
		wantHolder(t, r, "A", 1)
	})
}

func TestASecondSessionStaysInertUntilTheResidentLeaves(t *testing.T) {
	inBothCodecs(t, func(t *testing.T, r *rig.Rig) {
		a := r.Mounted(starting("A"))
		for range 3 {
			wantRefusal(t, a.Start(starting("B")), frame.NotResident, "B is not the resident session A", "staying inert")
		}
		wantRefusal(t, a.Start(starting("C")), frame.NotResident)
		wantConnections(r, 1)
		wantEqual(t, "the sidecar's lines about B", strings.Count(r.Log(), "not_resident: session B is"), 1)

		a.Play(fake.Command{Do: fake.DoDetach})
		wantEqual(t, "state", r.Role("lead").State, frame.Offline)
		rig.Must(t, a.Start(starting("D")))
		wantHolder(t, r, "D", 2)
	})
}

func TestTheClaimFollowsEachReplacementInEachStyle(t *testing.T) {
	inBothCodecs(t, func(t *testing.T, r *rig.Rig) {
		a := r.Mounted(starting("A"))
		for _, style := range []fake.Verb{fake.DoSwitch, fake.DoRestart} {
			for _, reason := range []frame.Reason{frame.New, frame.Resume, frame.Fork} {
				old, next := a.Welcome, string(style)+"-"+string(reason)
				a.Replace(style, next, reason)
				wantHolder(t, r, next, old.Generation+1)
				wantConnections(r, 1)
				wantRefusal(t, a.Start(starting(old.SessionID)), frame.NotResident, old.SessionID, next)
				if _, err := os.Stat(a.Welcome.Scratch); err != nil || a.Welcome.Scratch == old.Scratch {
					t.Errorf("scratch %s after %s: %v", a.Welcome.Scratch, old.Scratch, err)
				}
			}
		}
		a.Play(fake.Command{Do: fake.DoDetach})
		rig.Must(t, a.Start(starting("C")))
	})
}

func TestAReplacementOnASecondConnectionDisarmsTheFirst(t *testing.T) {
	inBothCodecs(t, func(t *testing.T, r *rig.Rig) {
		a := r.Mounted(fake.Command{Role: "lead", Session: "A", Mail: fake.Withhold})
		r.OK("send", "lead", "--task", "work")
		task := confirmed(r, a)
		waited := make(chan error)
		go func() {
			waited <- a.Do(r.Context(), fake.Command{Do: fake.DoCall, Session: "A", Tool: frame.ToolWait}, nil)
		}()
		rig.Must(t, a.Start(fake.Command{Session: "B", Reason: frame.Resume}))
		wantRefusal(t, <-waited, frame.NotResident)

		for op, args := range map[frame.Op]string{
			frame.OpReport: `{"kind":"complete","data":{"outcome":"done","task_id":"` + task.TaskID + `"}}`,
			frame.OpSend:   `{"kind":"note","to":{"role":{"role":"operator"}},"body":{"text":"hi"}}`,
			frame.OpSwitch: `{"session":"X","reason":"new"}`,
			frame.OpCall:   `{"tool":"read"}`,
		} {
			wantRefusal(t, a.Do(r.Context(), fake.Command{Do: fake.DoRequest, Session: "A", Op: op, Args: []byte(args)}, nil), frame.NotResident)
		}
		a.Play(fake.Command{Do: fake.DoDetach, Session: "A"})
		wantHolder(t, r, "B", 2)
		wantEqual(t, "state", r.Role("lead").State, frame.Idle)
		wantEqual(t, "open task", r.Role("lead").Task.ID, task.TaskID)
	})
}

func TestASessionWithoutAnIDGetsMailOnlyWhileNoneHoldsTheClaim(t *testing.T) {
	inBothCodecs(t, func(t *testing.T, r *rig.Rig) {
		a := r.Host()
		rig.Must(t, a.Start(fake.Command{Role: "lead", Mail: fake.Withhold}))
		wantEqual(t, "claimed", a.Welcome.Claimed, false)
		r.OK("send", "lead", "one")
		wantText(t, confirmed(r, a).Text, "one")

		rig.Must(t, a.Start(fake.Command{Role: "lead", Session: "A", Mail: fake.NoPush}))
		wantEqual(t, "claimed", a.Welcome.Claimed, true)
		r.OK("send", "lead", "two")
		a.ExpectNo(frame.OpAssign)
		a.Play(fake.Command{Do: fake.DoDetach, Session: "A"})
		wantText(t, a.Mail().Text, "two")
	})
}

func TestAChildProcessInheritsNothing(t *testing.T) {
	r := serving(t)
	parent := r.Mounted(fake.Command{Role: "lead", Origin: frame.Origin{Permissions: frame.Permissions{Modes: frame.Modes{Runtime: frame.RuntimeAuto}}}})
	child := parent.Below()
	wantRefusal(t, child.Start(fake.Command{Role: "lead", Session: "C", Reason: frame.Resume}), frame.Nested, "below lead")
	wantRefusal(t, child.Below().Start(fake.Command{Session: "G"}), frame.Nested)
	rig.Must(t, child.Start(fake.Command{Role: "helper", Session: "C"}))
	wantEqual(t, "the child's mode", r.Role("helper").Runtime, frame.RuntimeAuto)

	wantEqual(t, "ls from its shell", parent.Shell("ls").Code, 0)
	wantEqual(t, "log from its shell", parent.Shell("log").Code, 0)
	for _, args := range [][]string{{"send", "helper", "hi"}, {"release", "helper"}, {"allow", "a", "b"}, {"cancel", "--role", "lead"}, {"down"}, {"attach", "lead"}} {
		if ran := parent.Shell(args...); ran.Code != 1 || !strings.Contains(ran.Stderr, "forbidden") && !strings.Contains(ran.Stderr, "nested") {
			t.Errorf("%v from an agent's shell: %+v", args, ran)
		}
	}
	wantEqual(t, "kept down", r.Place.KeptDown(), false)
	wantRefusal(t, parent.Request(r.Context(), frame.OpRelease, frame.Release{Role: "helper"}, nil), frame.NotAdmin)
}

func TestOnlyAnAncestorCanBeNamedAsTheHost(t *testing.T) {
	r := serving(t)
	a := r.Mounted(starting("A"))
	_, err := host.Dial(r.Context(), host.Options{Place: r.Place, Hello: frame.Hello{
		Mount: frame.Mount{Role: "lead", Session: "A", PID: a.PID()},
	}})
	wantRefusal(t, err, frame.RoleTaken, "session A")
}

func TestOnlyDeathDetachOrReleaseFreesAClaim(t *testing.T) {
	r := serving(t)
	a := r.Mounted(starting("A"))
	a.Play(fake.Command{Do: fake.DoDrop})
	r.AwaitState("lead", frame.Disconnected)
	r.Crash()
	wantEqual(t, "state after a restart", r.Role("lead").State, frame.Disconnected)
	wantRefusal(t, a.Start(starting("child")), frame.NotResident)
	wantRefusal(t, a.Below().Start(starting("child")), frame.Nested)
	b := r.Host()
	wantRefusal(t, b.Start(starting("B")), frame.RoleTaken, "bedsit release lead")

	a.Kill()
	r.AwaitState("lead", frame.Offline)
	rig.Must(t, b.Start(starting("B")))
	r.OK("release", "lead")
	wantRefusal(t, b.Next(r.Context(), fake.Out, nil), frame.NotResident, "released")
	r.Crash()
	wantRefusal(t, b.Start(fake.Command{Session: "B"}), frame.NotResident, "released")
	rig.Must(t, b.Start(fake.Command{Session: "B2", Reason: frame.New}))
	wantHolder(t, r, "B2", 3)
}

func TestADeathDuringAnOutageIsSeenAtTheNextStart(t *testing.T) {
	r := serving(t)
	a := r.Mounted(fake.Command{Session: "A"})
	wantEqual(t, "role", a.Welcome.Role, "app-fake")
	r.Signal(9)
	a.Kill()
	r.Serve()
	wantEqual(t, "listed", r.OK("ls", "--json"), "[]\n")
	wantEqual(t, "a stranger's role", r.Mounted(fake.Command{Session: "B"}).Welcome.Role, "app-fake-2")
	resumed := r.Mounted(fake.Command{Session: "A", Reason: frame.Resume}).Welcome
	wantEqual(t, "the resumed session's role", resumed.Role, "app-fake")
	wantEqual(t, "its scratch", resumed.Scratch, a.Welcome.Scratch)
}

func TestASuccessorThatNeverComesFreesTheRole(t *testing.T) {
	r := serving(t)
	a := r.Mounted(starting("A"))
	a.Play(fake.Command{Do: fake.DoDetach, Reason: frame.New})
	wantRefusal(t, a.Start(starting("child")), frame.NotResident)
	r.Crash()
	wantHolder(t, r, "A", 1)
	r.AwaitState("lead", frame.Offline)
}

func TestAWorktreeIsNoNewProject(t *testing.T) {
	r := serving(t)
	script := "git init -q -b main && mkdir web && touch web/a && git add . && git -c user.name=t -c user.email=t@t commit -qm a && git worktree add -q -b side ../side"
	git := exec.Command("sh", "-c", script)
	git.Dir, git.Env = r.Dir, r.Env
	rig.Must(t, git.Run())
	for role, folder := range map[string]string{"main": ".", "side": "../side", "web": "../side/web"} {
		r.Mounted(fake.Command{Role: role, Origin: frame.Origin{Cwd: filepath.Join(r.Dir, folder)}})
	}
	var overview frame.Overview
	rig.Must(t, r.Ask(frame.OpOverview, frame.OverviewQuery{Project: "../side", Branches: true}, &overview))
	wantEqual(t, "roles of the project", len(overview.Roles), 2)
	for _, role := range overview.Roles {
		wantEqual(t, "branch", role.Branch, role.Role)
	}
	wantEqual(t, "a folder inside it", r.Role("web").Project, filepath.Join(r.Dir, "web"))
}
