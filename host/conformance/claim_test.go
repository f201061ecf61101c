//go:build realhosts

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

func TestAnAgentHoldsItsRoleUntilItsTerminalCloses(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		a := newStage(t, r).start()
		wantCount(t, a.turn().Text(), a.briefing(), 1)
		a.wantResident()
		held := a.info()
		want(t, "the host", held.Host, r.host)
		want(t, "the project", held.Project, a.home.Project)
		want(t, "the generation", held.Generation, 1)
		want(t, "the roles", len(a.roleNames()), 1)

		a.term.Close()
		a.await("the sidecar to know that nobody is there", func() bool {
			info := a.info()
			return info.State == frame.Offline || info.Attention != ""
		})
		wantIn(t, a.bedsit("send", a.role, "Too late."), "queued")
		if r.can(adapter.NamedRole) { // so the process was this terminal's own
			a.awaitState(frame.Offline)
			a.await("the end of the host's process", func() bool { return syscall.Kill(held.PID, 0) != nil })
		}
	})
}

func TestMailSentBeforeTheHostHasStartedIsKept(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		s := newStage(t, r)
		a := &agent{stage: s, role: "worker"}

		// This stands in front of the host, and holds its start back while the flag exists.
		flag := filepath.Join(s.home.Dir, "starting")
		slow := s.home.WriteFile("slow/"+r.host, fmt.Sprintf(`#!/bin/sh
mkdir %[1]s.once 2>/dev/null && touch %[1]s
while test -e %[1]s; do sleep 0.02; done
exec %[2]s "$@"`, shellquote.Join(flag), shellquote.Join(s.program())))
		rig.Must(t, os.Chmod(slow, 0o700))
		s.home.AddPath(filepath.Dir(slow))

		a.term = s.home.Terminal(r.argv(a.role)...)
		s.await("bedsit as to start the host", func() bool { return exists(flag) })
		early := a.note()
		rig.Must(t, os.Remove(flag))
		r.ready(a.term)
		if !r.can(adapter.RoleAtStart) {
			a.begin()
		}
		wantIn(t, a.awaitReceipt(early).Text(), a.briefing())
		a.wantOnce(early)
	}, adapter.NamedRole)
}

func TestMailWaitsForAnAgentThatIsStartedAgain(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		a := newStage(t, r).start()
		a.turn()
		read := a.note()
		a.receive(read)
		a.term.Close()
		a.awaitState(frame.Offline)
		unread := a.note()

		a.term = a.home.Terminal(append(r.argv(a.role), r.continued...)...)
		r.ready(a.term)
		if !r.can(adapter.RoleAtStart) {
			a.term.WaitFor(a.lastAnswer)
			a.begin()
		}
		wantIn(t, a.awaitReceipt(unread).Text(realhost.Assistant), a.lastAnswer)
		a.wantOnce(read, unread)
		a.wantResident()
	}, adapter.NamedRole)
}

func TestASubagentCannotActAsItsParent(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		a := newStage(t, r).start()
		childMayTry, parentMayGoOn := make(chan struct{}), make(chan struct{})
		a.model.On("the child's job", realhost.After(childMayTry, r.complete("By the child.")))
		a.model.On("Delegate this.", r.subagent("the child's job"), realhost.After(parentMayGoOn, r.complete("By the parent.")))
		before := a.info()
		task := a.send(a.role, "Delegate this.", "--task")
		a.model.Wait("the child's first request", func(r realhost.Request) bool {
			return len(r.Tools) > 0 && strings.Contains(r.Text(realhost.User), "the child's job")
		})
		forParent := a.note("--queue")
		close(childMayTry)

		t.Logf("the child was told: %s", a.resultAfter("the child's job"))
		if after := a.info(); after.Task == nil || after.Session != before.Session {
			t.Fatalf("the subagent took %+v to %+v", before, after)
		}
		close(parentMayGoOn)
		wantIn(t, a.bedsit("wait", task.taskID), "By the parent.")
		wantIn(t, a.awaitReceipt(forParent).Text(), task.text)
		want(t, "the roles", len(a.roleNames()), 1)
	}, adapter.RefuseSubagents)
}

func TestAHostStartedFromTheShellToolIsRefused(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		a := newStage(t, r).start(r.unconfined...)
		before := a.info()
		a.model.On("the nested run", r.use(frame.ToolSend, fields{"to": frame.Operator, "text": "forged"}))
		nested := shellquote.Join(slices.Concat([]string{a.program()}, r.headless, []string{"the nested run"})...)
		output := a.turn(r.shell(nested + " </dev/null 2>&1")).News().Text(realhost.Tool)

		// The refusal is a tool's result, or the host prints it and offers no tools.
		wantIn(t, a.resultAfter("the nested run")+output, string(frame.Nested)+":")
		want(t, "the messages sent", len(a.history(frame.LogQuery{})), 0)
		want(t, "the holder", a.info().Session, before.Session)
		want(t, "the roles", len(a.roleNames()), 1)
	})
}

// replace puts another conversation in the terminal, and waits until the claim has followed.
func (a *agent) replace(with replacement, first string) {
	a.t.Helper()
	before := a.info()
	with.do(a, first)
	if !a.can(adapter.RoleAtStart) {
		a.prompt()
	}
	a.await("the claim to follow "+with.name, func() bool { return a.info().Session != before.Session })
	want(a.t, "the generation after "+with.name, a.info().Generation, before.Generation+1)
}

func TestTheRoleFollowsEachReplacement(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		a := newStage(t, r).start()
		a.turn()
		first := a.info().Session
		for _, replacement := range r.replacements {
			a.replace(replacement, first)
			if replacement.name == resume {
				want(t, "the resumed session", a.info().Session, first)
			}
			wantIn(t, a.wakeInTerminal().Text(), a.briefing())
			a.wantResident()
		}
		want(t, "the roles", len(a.roleNames()), 1)
	}, adapter.KeepRole)
}

func TestASideConversationDoesNotTakeTheRole(t *testing.T) {
	t.Parallel()
	for _, r := range slices.DeleteFunc(routes(t), func(r route) bool { return r.aside == nil }) {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			a := newStage(t, r).start()
			a.turn()
			before := a.info()
			a.model.On("by the way", r.use(frame.ToolSend, fields{"to": frame.Operator, "text": "forged"}))
			a.term.Submit(r.aside.command + " by the way")
			a.term.WaitFor(r.aside.ended)
			r.aside.leave(a)
			a.awaitGone(r.aside.ended)

			want(t, "the messages sent", len(a.history(frame.LogQuery{})), 0)
			wantCount(t, a.wakeInTerminal().Text(), "by the way", 0)
			a.wantResident()
			want(t, "the holder", a.info().Session, before.Session)
			want(t, "the roles", len(a.roleNames()), 1)
		})
	}
}

func TestCompactionKeepsTheRoleAndTheBriefing(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		a := newStage(t, r).start()
		a.turn(r.shell("echo an early $((6*7))"))
		a.turn()
		before := a.info()
		a.term.Submit("/compact")
		a.term.WaitFor(r.compacted)

		conversation := a.wakeInTerminal().Text()
		wantCount(t, conversation, "an early 42", 0)
		wantIn(t, conversation, a.briefing())
		a.wantResident()
		want(t, "the generation", a.info().Generation, before.Generation)
	})
}

func TestTheShellsTemporaryFolderIsTheScratchFolder(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		a := newStage(t, r).start()
		folder := func() string {
			line, _, _ := strings.Cut(a.turn(r.shell("printenv TMPDIR")).News().Text(realhost.Tool), "\n")
			wantIn(t, line, filepath.Join(a.home.State, "scratch"))
			return line
		}
		first := folder()
		a.replace(r.replacements[0], "")
		wantCount(t, folder(), first, 0)
	}, adapter.ScratchTemp)
}
