//go:build realhosts

package top_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// A screen is `bedsit top` in a tmux pane of 80 by 24.
type screen struct {
	*realhost.Terminal
	t    *testing.T
	tmux func(args ...string) string
}

func startTop(t *testing.T, r *rig.Rig, env ...string) screen {
	home := realhost.NewHome(t)
	socket := filepath.Join(home.Dir, "tmux")
	s := screen{Terminal: home.Pane(socket, "top"), t: t, tmux: func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-S", socket, "-f", "/dev/null"}, args...)...)
		cmd.Env = home.Environ()
		out, err := cmd.Output()
		rig.Must(t, err)
		return string(out)
	}}
	start := []string{"new-session", "-d", "-s", "top", "-x", "80", "-y", "24", "env"}
	start = append(append(append(start, r.Place.Environ()...), env...), "sh", "-c", `"$0" top; echo "exit $?"; cat`, r.Binary)
	s.tmux(append([]string{"set", "-g", "status", "off", ";"}, start...)...)
	t.Cleanup(func() { s.tmux("kill-server") })
	s.WaitFor("q quit")
	return s
}

func (s screen) await(pattern string) {
	s.t.Helper()
	re := regexp.MustCompile("(?m)" + pattern)
	defer func() {
		if s.t.Failed() {
			s.t.Log(s.Screen())
		}
	}()
	realhost.Eventually(s.t, pattern, func() bool { return re.MatchString(s.Screen()) })
}

func (s screen) styled() string { return s.tmux("capture-pane", "-p", "-e", "-t", "top") }

var colour = regexp.MustCompile(`\x1b\[(\d+;)*3[0-8][;m]`)

func TestAPersonWorksFromTop(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	s := startTop(t, r)
	s.WaitFor("No agent is running")

	coder, reviewer := r.Resident("coder"), r.Resident("reviewer")
	s.await(`^› coder .*idle.*\n  reviewer `)
	if !colour.MatchString(s.styled()) {
		t.Error("no colour on the screen")
	}
	s.Type("t")
	s.WaitFor("task to coder:")
	s.Submit("Fix the café build")
	if task := coder.Mail().Envelope; task.Kind != frame.Task || task.Body.Text != "Fix the café build" {
		t.Errorf("coder got %+v", task)
	}
	s.await(`^› coder .* Fix the café build`)

	s.Type("cy")
	s.await(`you → coder task cancelled`)
	if task := r.Role("coder").Task; task != nil {
		t.Errorf("still open: %+v", task)
	}

	reviewer.Declare(frame.Activity{State: frame.Blocked})
	s.await(`1 needs you(.*\n){2}Needs you.*\n  reviewer `)
	s.Type("gn")
	s.WaitFor("note to reviewer:")
	s.Submit("on my way")
	if note := reviewer.Mail().Envelope; note.Kind != frame.Note || note.Body.Text != "on my way" {
		t.Errorf("reviewer got %+v", note)
	}

	if err := coder.Start(fake.Command{Session: "child", Origin: frame.Origin{Agent: &frame.Agent{Kind: frame.AgentSub}}}); err == nil {
		t.Fatal("the subagent was welcomed")
	}
	s.await(`refused .*child`)
	coder.Replace(fake.DoSwitch, "fresh", frame.New)
	s.await(`moved coder`)

	r.OK("down")
	s.WaitFor("The sidecar is away")
	r.Serve()
	r.Resident("late")
	s.await(`^  late .*idle`)

	s.Type("q")
	s.await(`\Aexit 0\s*\z`)
}

func TestAgentsTextCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	s := startTop(t, r, "NO_COLOR=yes")
	r.Resident("coder")
	r.Resident("writer").Send(frame.Task, "coder", "\x1b]2;retitled\a\x1b[31mred\x1b[2J\u009b31m end")
	for range 2 { // the main page, and then the mail in full
		s.WaitFor(`\x1b]2;retitled\a\x1b[31mred`)
		if colour.MatchString(s.styled()) {
			t.Errorf("colour despite NO_COLOR:\n%q", s.styled())
		}
		s.Press("Tab")
		s.await(`\A.*\n── (Mail|Claims)`)
	}
	if title := s.tmux("display-message", "-p", "-t", "top", "#{pane_title}"); strings.Contains(title, "retitled") {
		t.Errorf("the title became %q", title)
	}
}

func TestTwoHundredRoles(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	daemon := r.Host()
	for i := range 200 {
		name := fmt.Sprintf("agent-%03d", i)
		rig.Must(t, daemon.Start(fake.Command{Session: name, Role: name, Origin: frame.Origin{Host: "codex", Seat: name}}))
	}
	daemon.Declare(frame.Activity{State: frame.Blocked})
	s := startTop(t, r)
	s.await(`1 needs you · 199 idle(.*\n){2}Needs you.*\n› agent-199 `)

	s.Press("End")
	s.await(`↑\d+ *\napp .*\n(.*\n)+› agent-199 .*blocked`)
	s.Type("/ent-07")
	s.Press("Enter")
	s.await(`^app .*\n(. agent-07\d .*\n){10}`)

	s.tmux("resize-window", "-t", "top", "-x", "40", "-y", "8")
	s.await(`\Abedsit (.*\n){7}n note.*…\s*\z`)
}

// ask puts a host's question, and returns where its answer will come.
func ask(r *rig.Rig, a *rig.Agent, command string) <-chan frame.Answer {
	answers, ctx := make(chan frame.Answer, 1), r.Context()
	go func() {
		var answer frame.Answer
		if a.Request(ctx, frame.OpAsk, frame.Ask{Key: command, Tool: "Bash", Text: command, Always: "npm for this session"}, &answer) == nil {
			answers <- answer
		}
		close(answers)
	}()
	return answers
}

// awaitAnswers waits until the keys of the question light up.
func (s screen) awaitAnswers() {
	s.t.Helper()
	lit := regexp.MustCompile(`33m(\x1b\[\d+m)*y\x1b.*approve`)
	realhost.Eventually(s.t, "the answers light up", func() bool { return lit.MatchString(s.styled()) })
}

func TestAPersonAnswersApprovalsInTop(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	s := startTop(t, r)
	coder, tester := r.Resident("coder"), r.Resident("tester")
	s.await(`^  tester `)

	asked := time.Now()
	first := ask(r, coder, "npm test \x1b]2;retitled\a")
	s.await(`^│ npm test \\x1b\]2;retitled\\a`)
	t.Log("the question showed after", time.Since(asked))
	second := ask(r, tester, "npm publish "+strings.Repeat("👍🏽", 24)+" --access public")
	s.await(`Approval 1 of 2(.*\n)+.* coder .*blocked`)
	if bell := s.tmux("display-message", "-p", "-t", "top", "#{window_bell_flag}"); bell != "1\n" {
		t.Error("the bell did not ring")
	}

	s.awaitAnswers()
	s.tmux("set-buffer", "y", ";", "paste-buffer", "-p", "-t", "top")
	s.tmux("set-buffer", "yyy", ";", "paste-buffer", "-t", "top")
	s.WaitFor("Not answered")
	s.awaitAnswers()
	s.Type("a")
	if answer := <-first; !answer.Allow || !answer.Always {
		t.Errorf("coder got %+v", answer)
	}
	s.await(`^│ npm publish .*\n┆ .* --access public`)
	s.awaitAnswers()
	s.Type("D")
	s.WaitFor("deny tester because:")
	s.Submit("not on a Friday")
	if answer := <-second; answer.Allow || answer.Reason != "not on a Friday" {
		t.Errorf("tester got %+v", answer)
	}
}
