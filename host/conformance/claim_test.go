//go:build realhosts

package conformance

import (
	"cmp"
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

func anAgentHoldsItsRole(a *agent) {
	wantCount(a.t, a.turn().Text(), a.briefing(), 1)
	a.wantResident()
	held := a.info()
	want(a.t, "the host", held.Host, a.host)
	want(a.t, "the project", held.Project, a.home.Project)
	generation := int64(1)
	if a.opensEmpty {
		generation++
	}
	want(a.t, "the generation", held.Generation, generation)
	want(a.t, "the roles", len(a.roleNames()), 1)
}

func closingTheTerminalFreesTheRole(a *agent) {
	held := a.info()
	a.term.Close()
	a.await("the sidecar to know that nobody is there", func() bool {
		info := a.info()
		return info.State == frame.Offline || info.Attention != ""
	})
	wantIn(a.t, a.bedsit("send", a.role, "Too late."), "queued")
	if a.can(adapter.NamedRole) { // so the process was this terminal's own
		a.awaitState(frame.Offline)
		a.await("the end of the host's process", func() bool { return syscall.Kill(held.PID, 0) != nil })
	}
}

func TestMailIsKeptUntilTheHostHasStarted(t *testing.T) {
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
		} else {
			a.promptUnlessWoken()
		}
		wantIn(t, a.awaitReceipt(early).Text(), a.briefing())
		a.wantOnce(early)
		mailWaitsForAnAgentThatIsStartedAgain(a)
	}, adapter.NamedRole)
}

func mailWaitsForAnAgentThatIsStartedAgain(a *agent) {
	read := a.note()
	a.receive(read)
	a.term.Close()
	a.awaitState(frame.Offline)
	unread := a.note()

	a.term = a.home.Terminal(append(a.argv(a.role), a.continued...)...)
	a.ready(a.term)
	if !a.can(adapter.RoleAtStart) {
		a.term.WaitFor(a.lastAnswer)
		a.begin()
	} else if !a.can(adapter.Wake) {
		a.term.WaitFor(a.lastAnswer)
		a.ready(a.term)
		a.promptUnlessWoken()
	}
	wantIn(a.t, a.awaitReceipt(unread).Text(realhost.Assistant), a.lastAnswer)
	a.wantOnce(read, unread)
	a.wantResident()
}

func aSubagentCannotActAsItsParent(a *agent) {
	a.require(a.t, adapter.RefuseSubagents)
	roles := len(a.roleNames())
	childMayTry, parentMayGoOn := make(chan struct{}), make(chan struct{})
	a.model.On("the child's job", realhost.After(childMayTry, a.complete("By the child.")))
	a.model.On("Delegate this.", a.subagent("the child's job"), realhost.After(parentMayGoOn, a.complete("By the parent.")))
	before := a.settled()
	task := a.send(a.role, "Delegate this.", "--task")
	a.promptUnlessWoken()
	a.model.Wait("the child's first request", func(r realhost.Request) bool {
		return len(r.Tools) > 0 && strings.Contains(r.Text(realhost.User), "the child's job")
	})
	forParent := a.note("--queue")
	close(childMayTry)

	a.t.Logf("the child was told: %s", a.resultAfter("the child's job"))
	if after := a.info(); after.Task == nil || after.Session != before.Session {
		a.t.Fatalf("the subagent took %+v to %+v", before, after)
	}
	close(parentMayGoOn)
	wantIn(a.t, a.bedsit("wait", task.taskID), "By the parent.")
	wantIn(a.t, a.awaitReceipt(forParent).Text(), task.text)
	want(a.t, "the roles", len(a.roleNames()), roles)
}

func aHostStartedFromTheShellToolIsRefused(a *agent) {
	before := a.settled()
	a.model.On("the nested run", a.use(frame.ToolSend, fields{"to": frame.Operator, "text": "forged"}))
	hidden := slices.DeleteFunc(a.home.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(a.hiddenFromShell, name)
	})
	nested := shellquote.Join(slices.Concat(hidden, []string{a.program()}, a.headless, []string{"the nested run"})...)
	output := a.turn(a.shell(nested + " </dev/null 2>&1")).News().Text(realhost.Tool)

	// The refusal is a tool's result, or the host prints it and offers no tools.
	wantIn(a.t, a.resultAfter("the nested run")+output, string(frame.Nested)+":")
	want(a.t, "the messages sent", len(a.history(frame.LogQuery{})), 0)
	want(a.t, "the holder", a.info().Session, before.Session)
	want(a.t, "the roles", len(a.roleNames()), 1)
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

func theRoleFollowsEachReplacement(a *agent) {
	a.require(a.t, adapter.KeepRole)
	a.turn()
	first := a.info().Session
	for _, replacement := range a.replacements {
		a.replace(replacement, first)
		if replacement.name == resume {
			want(a.t, "the resumed session", a.info().Session, first)
		}
		wantIn(a.t, a.wakeInTerminal().Text(), a.briefing())
		a.wantResident()
	}
	want(a.t, "the roles", len(a.roleNames()), 1)
}

func aSideConversationDoesNotTakeTheRole(a *agent) {
	if a.aside == nil {
		a.t.Skip("it has no side conversations")
	}
	before := a.info()
	a.model.On("by the way", a.use(frame.ToolSend, fields{"to": frame.Operator, "text": "forged"}))
	a.term.Submit(a.aside.command + " by the way")
	a.term.WaitFor(a.aside.ended)
	a.aside.leave(a)
	a.awaitGone(a.aside.ended)

	want(a.t, "the messages sent", len(a.history(frame.LogQuery{})), 0)
	wantCount(a.t, a.wakeInTerminal().Text(), "by the way", 0)
	a.wantResident()
	want(a.t, "the holder", a.info().Session, before.Session)
	want(a.t, "the roles", len(a.roleNames()), 1)
}

func aConversationThatWasLeftRunsNoTurn(a *agent) {
	a.require(a.t, adapter.KeepRole)
	left := a.unique("memory-")
	a.turn(a.use(frame.ToolSend, fields{"to": frame.Operator, "text": left}))
	a.replacements[0].do(a, "")
	earlier := len(a.model.Requests())

	// The sidecar may not know of the new conversation yet.
	m := a.note()
	if !a.can(adapter.RoleAtStart) {
		a.prompt()
	}
	a.receive(m)
	a.wakeInTerminal()
	a.wantOnce(m)
	for _, request := range a.model.Requests()[earlier:] {
		if len(request.Tools) > 0 {
			wantCount(a.t, string(request.Body), left, 0)
		}
	}
}

func compactionKeepsTheRoleAndTheBriefing(a *agent) {
	a.turn(a.shell("echo an early $((6*7))"))
	a.turn()
	before := a.info()
	a.term.Submit(cmp.Or(a.compact, "/compact"))
	a.term.WaitFor(a.compacted)

	conversation := a.wakeInTerminal().Text()
	wantCount(a.t, conversation, "an early 42", 0)
	wantIn(a.t, conversation, a.briefing())
	a.wantResident()
	want(a.t, "the generation", a.info().Generation, before.Generation)
}

func theShellsTemporaryFolderIsTheScratchFolder(a *agent) {
	a.require(a.t, adapter.ScratchTemp)
	folder := func() string {
		line, _, _ := strings.Cut(a.turn(a.shell("printenv TMPDIR")).News().Text(realhost.Tool), "\n")
		wantIn(a.t, line, filepath.Join(a.home.State, "scratch"))
		return line
	}
	first := folder()
	a.replace(a.replacements[0], "")
	wantCount(a.t, folder(), first, 0)
}
