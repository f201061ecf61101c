package resident_test

import (
	"fmt"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

func TestAHostIsCappedByTheAgentThatItsEnvironmentNames(t *testing.T) {
	s := newStage(t)
	parent := s.lead(editsOnly)
	s.launch(parent, frame.LaunchAgent{Role: "worker"})
	mark := program.Env(s.noted("worker", "env")).Get(frame.EnvStartedBy)
	for i, c := range []struct {
		variable, seat string
		want           frame.Modes
	}{
		{"CLAUDE_CODE_SESSION_ID=" + parent.Welcome.SessionID, "", editsOnly},
		{"TMPDIR=" + parent.Welcome.Scratch, "", editsOnly},
		{frame.EnvStartedBy + "=" + mark, "", editsOnly},
		{"CLAUDE_CODE_ENTRYPOINT=claude-vscode", "", frame.Broadest()},
		{"CODEX_THREAD_ID=" + parent.Welcome.SessionID, "a-terminal", frame.Broadest()},
	} {
		cmd := s.Command("fake-host")
		cmd.Env = append(cmd.Env, c.variable)
		detached, err := fake.Start(cmd)
		rig.Must(t, err)
		t.Cleanup(detached.Kill)
		var welcome frame.Welcome
		origin := frame.Origin{Seat: c.seat, Permissions: frame.Permissions{Modes: frame.Broadest()}}
		rig.Must(t, detached.Do(s.Context(), fake.Command{Do: fake.DoStart, Session: fmt.Sprint("detached-", i), Origin: origin}, &welcome))
		wantEqual(t, "the modes with "+c.variable, s.Role(welcome.Role).Modes, c.want)
	}
}

func TestAHostLeftInTheBackgroundIsCappedByItsAgent(t *testing.T) {
	s := newStage(t)
	s.launch(s.lead(editsOnly), frame.LaunchAgent{Role: "worker"})
	const hello = `{"do":"start","session":"left","role":"left"}`
	job := fmt.Sprintf(`PATH=/usr/bin:/bin; (until test -e go; do sleep 0.02; done; echo '%s'; sleep 60) | env -i BEDSIT_HOME="$BEDSIT_HOME" %s fake-host >/dev/null 2>&1 &`, hello, s.Binary)
	rig.Must(t, s.child("worker").Do(s.Context(), fake.Command{Do: fake.DoRun, Argv: []string{"/bin/sh", "-c", "exec >/dev/null 2>&1; " + job}}, nil))
	s.script(s.Dir+"/go", "")
	s.AwaitState("left", frame.Idle)
	wantEqual(t, "its modes", s.Role("left").Modes, editsOnly)
}
