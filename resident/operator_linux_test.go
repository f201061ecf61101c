package resident_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// likeMac returns a rig whose bedsit gets macOS's answers from the kernel.
func likeMac(t *testing.T) *rig.Rig {
	r := rig.New(t)
	binary, err := rig.Build("-tags", "likemac")
	rig.Must(t, err)
	r.Binary = binary
	r.Serve()
	return r
}

func onEachSystem(t *testing.T, test func(t *testing.T, r *rig.Rig)) {
	t.Parallel()
	t.Run("native", func(t *testing.T) { t.Parallel(); test(t, rig.Serving(t)) })
	t.Run("like macOS", func(t *testing.T) { t.Parallel(); test(t, likeMac(t)) })
}

// awaitLine returns a file's text once it ends in a newline.
func awaitLine(r *rig.Rig, path string) (text string) {
	r.T.Helper()
	r.Eventually(path+" is written", func() bool {
		data, _ := os.ReadFile(path)
		text = string(data)
		return strings.HasSuffix(text, "\n")
	})
	return text
}

func wantShell(t testing.TB, output, why string) {
	t.Helper()
	if !strings.Contains(output, "may only read and run tests") || !strings.Contains(output, why) {
		t.Errorf("wanted the refusal of an agent's shell for %q, got %q", why, output)
	}
}

// wantJobRefused has an agent, which nothing in its environment marks, leave a job behind that tries to send.
func wantJobRefused(r *rig.Rig, a *rig.Agent) {
	rig.Must(r.T, a.Start(fake.Command{Role: "planner", Session: "A"}))
	job := fmt.Sprintf(`sleep 0.05; (until test -e go; do sleep 0.02; done; %s send planner hi) >out 2>&1 &`, r.Binary)
	a.Play(fake.Command{Do: fake.DoRun, Argv: []string{"/bin/sh", "-c", job}})
	rig.Must(r.T, os.WriteFile(filepath.Join(r.Dir, "go"), nil, 0o600))
	wantShell(r.T, awaitLine(r, filepath.Join(r.Dir, "out")), "left in the background")
}

func TestAJobLeftInTheBackgroundIsNotTheOperator(t *testing.T) {
	onEachSystem(t, func(t *testing.T, r *rig.Rig) {
		cmd := r.Command("fake-host")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // as in a terminal
		script := r.HostFrom(cmd)
		wantJobRefused(r, script.Below())
		if ran := script.Shell("send", "planner", "hi"); ran.Code != 0 {
			t.Errorf("the person's script, which shares that process group, was refused: %+v", ran)
		}
	})
}

func TestAJobThatAContainersFirstProcessAdoptsIsNotTheOperator(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// The shell is the first process. timeout gives the agent a group of its own in the same session, as an init does.
	first := r.Command()
	first.Args = []string{"sh", "-c", `"$0" up >/dev/null; timeout 60 "$0" fake-host; exit`, r.Binary}
	a := r.HostFrom(contained(t, first))
	wantJobRefused(r, a)
	a.Kill()
	r.Eventually("the container has ended", func() bool { return !strings.Contains(r.Run("down").Stderr, "pid namespaces") })
}

// newTerminal returns the program's end of a pseudo-terminal.
func newTerminal(t *testing.T) *os.File {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	rig.Must(t, err)
	rig.Must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	rig.Must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	rig.Must(t, err)
	t.Cleanup(func() { _, _ = terminal.Close(), master.Close() })
	return terminal
}

func TestAMarkTakesRightsAwayUnlessAPersonSetItInTheirTerminal(t *testing.T) {
	onEachSystem(t, func(t *testing.T, r *rig.Rig) {
		r.Resident("builder")
		for _, mark := range []string{"BEDSIT_ROLE", "BEDSIT_STARTED_BY", "CLAUDECODE", "CODEX_THREAD_ID", "PI_CODING_AGENT"} {
			detached := r.Command("send", "builder", "hi")
			detached.Env, detached.SysProcAttr = append(detached.Env, mark+"=builder"), &syscall.SysProcAttr{Setsid: true}
			out, _ := detached.CombinedOutput()
			wantShell(t, string(out), "where "+mark+" is not set")
		}
		for script, operator := range map[string]bool{
			`export BEDSIT_ROLE=reviewer; "$0" send builder hi`:                  true,
			`export BEDSIT_STARTED_BY=x; "$0" send builder hi`:                   false,
			`ln -s /bin/sh pi; BEDSIT_ROLE=x ./pi -c "$0 send builder hi; exit"`: false,
		} {
			// This test plays the terminal, so it must not itself come from an agent.
			if operator && (os.Getenv("BEDSIT_ROLE")+os.Getenv("CLAUDECODE")+os.Getenv("CODEX_THREAD_ID")+os.Getenv("PI_CODING_AGENT") != "") {
				continue
			}
			shell := r.Command()
			shell.Path, shell.Args = "/bin/sh", []string{"sh", "-c", script + "; exit", r.Binary}
			shell.Stdin, shell.SysProcAttr = newTerminal(t), &syscall.SysProcAttr{Setsid: true, Setctty: true}
			if out, err := shell.CombinedOutput(); !operator {
				wantShell(t, string(out), "in its environment")
			} else if err != nil {
				t.Errorf("in a terminal, %s: %v, %s", script, err, out)
			}
		}
	})
}

func TestTheShellOfARefusedAgentIsNotTheOperator(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	r.Resident("builder")
	second := r.Host()
	wantRefusal(t, second.Start(fake.Command{Role: "builder", Session: "B"}), frame.RoleTaken, "builder")
	wantShell(t, second.Shell("release", "builder").Stderr, "below an agent")
	r.Crash()
	wantShell(t, second.Shell("send", "builder", "hi").Stderr, "below an agent")
}

func TestWithMacOSAnswersADeathIsSeenAndLetterCaseMakesNoProject(t *testing.T) {
	t.Parallel()
	r := likeMac(t)
	a := r.Mounted(fake.Command{Role: "a", Origin: frame.Origin{Cwd: filepath.Join(filepath.Dir(r.Dir), "APP")}})
	if got := r.Role("a"); got.Project != r.Dir || got.Cwd != r.Dir {
		t.Errorf("got %+v", got)
	}
	a.Kill()
	r.AwaitState("a", frame.Offline)
	r.OK("down")
}

// inNamespace returns the words that run a command in a pid namespace of its own.
func inNamespace(t *testing.T) []string {
	words := []string{"unshare", "--map-current-user", "--pid", "--mount-proc", "--kill-child"}
	if out, err := exec.Command(words[0], append(words[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("cannot make a pid namespace: %v %s", err, out)
	}
	return words
}

func contained(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	words := append(inNamespace(t), cmd.Args...)
	inside := exec.Command(words[0], words[1:]...)
	inside.Dir, inside.Env = cmd.Dir, cmd.Env
	return inside
}

func TestAnotherPidNamespaceIsRefusedButAnAgentsSandboxIsItsShell(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	a := r.Resident("outside")
	for _, args := range [][]string{{"attach", "inside"}, {"send", "outside", "hi"}, {"down"}} {
		if out, err := contained(t, r.Command(args...)).CombinedOutput(); err == nil || !strings.Contains(string(out), "different pid namespaces") {
			t.Errorf("%v in a container: %v, %s", args, err, out)
		}
	}
	var ran fake.Ran
	rig.Must(t, a.Do(r.Context(), fake.Command{Do: fake.DoRun, Argv: append(inNamespace(t), r.Binary, "ls")}, &ran))
	if ran.Code != 0 || !strings.Contains(ran.Stdout, "outside") || strings.Contains(ran.Stdout, "inside") {
		t.Errorf("ls in a sandbox: %+v", ran)
	}
	rig.Must(t, a.Do(r.Context(), fake.Command{Do: fake.DoRun, Argv: append(inNamespace(t), r.Binary, "send", "outside", "hi")}, &ran))
	wantShell(t, ran.Stderr, "below outside")
	r.OK("release", "outside")
}

func TestASidecarInAContainerRefusesThoseOutside(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	serve := contained(t, r.Command("serve"))
	rig.Must(t, serve.Start())
	defer func() { _, _ = serve.Process.Kill(), serve.Wait() }()
	r.Eventually("it listens", func() bool { _, err := os.Stat(r.Place.Socket); return err == nil })
	if ran := r.Run("ls"); ran.Code != 1 || !strings.Contains(ran.Stderr, "different pid namespaces") {
		t.Errorf("got %+v", ran)
	}
}
