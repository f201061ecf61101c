package program

import (
	"bufio"
	"crypto/rand"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame/peer"
)

// TestMain lets this binary be a job that leaves its session. Unlike a shell's, its environment is never hidden.
func TestMain(m *testing.M) {
	if os.Getenv("BE_A_DAEMON") == "" {
		os.Exit(m.Run())
	}
	_, _ = syscall.Setsid()
	_, _ = os.Stdout.WriteString(strconv.Itoa(os.Getpid()) + "\n")
	time.Sleep(time.Hour)
}

// startPrinting runs a script in a group of its own, and returns it and the processes whose pids it prints.
func startPrinting(t *testing.T, env Env, count int, script string) (started []peer.Process) {
	t.Helper()
	self, _ := os.Executable()
	cmd := exec.Command("/bin/sh", "-c", "echo $$; "+script, self)
	cmd.Env, cmd.SysProcAttr = env.With("PATH=/usr/bin:/bin", "BE_A_DAEMON=1"), &syscall.SysProcAttr{Setpgid: true}
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, p := range started {
			if p.Alive() {
				_ = syscall.Kill(p.PID, syscall.SIGKILL)
			}
		}
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(out); len(started) <= count && lines.Scan(); {
		pid, _ := strconv.Atoi(lines.Text())
		p, err := peer.Find(pid)
		if err != nil {
			t.Fatal(err)
		}
		started = append(started, p)
	}
	return started
}

func TestAFamilyEndsWithAllThatItStartedAndNothingElse(t *testing.T) {
	mark := rand.Text()
	own := startPrinting(t, Env{}.Marked(mark), 4, `
		("$0" &)                          # an orphan in another session
		env -i BE_A_DAEMON=1 "$0" &       # a child in another session, without the mark
		(env -i sleep 600 & echo $!)      # an orphan in the group, without the mark
		trap '' TERM; sleep 600 & echo $! # one that must be killed
		wait`)
	sidecar := startPrinting(t, Env{}.Marked(mark), 1, `BEDSIT_STARTED_BY=sidecar "$0" & wait`)
	strangers := startPrinting(t, Env{}, 1, `"$0" & wait`)

	family := NewFamily(mark)
	family.Add(own[0])
	family.Add(sidecar[0])
	if err := family.End(100 * time.Millisecond); err != nil { // the scripts stay zombies meanwhile
		t.Fatal(err)
	}
	for _, p := range append(own, sidecar[0]) {
		if p.Alive() {
			t.Errorf("%q lives on", peer.Args(p.PID))
		}
	}
	for _, p := range append(strangers, sidecar[1]) {
		if !p.Alive() {
			t.Errorf("process %d was not the family's, and has ended", p.PID)
		}
	}
}

func TestAProcessThatAnOutsiderStartedEndsWithoutTheRestOfItsGroup(t *testing.T) {
	// As an editor and the agent that it runs, once the script that opened the editor has ended.
	started := startPrinting(t, Env{}, 3, `sleep 600 & echo $!; (sleep 600 & echo $!; wait) & echo $!; wait`)
	script, editor, rest := started[0], started[1], started[2:]
	_ = syscall.Kill(script.PID, syscall.SIGKILL)
	if err := script.Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	agent := rest[0]
	if info, _ := peer.Inspect(agent.PID); info.Parent == rest[1].PID {
		agent = rest[1]
	}
	family := NewFamily(rand.Text())
	family.AddFromOutside(agent)
	if err := family.End(0); err != nil || !editor.Alive() || rest[0].Alive() || rest[1].Alive() {
		t.Errorf("%v; alive: the editor %v, the agent and its child %v and %v", err, editor.Alive(), rest[0].Alive(), rest[1].Alive())
	}
}
