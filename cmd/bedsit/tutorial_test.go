package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

var (
	// consoleBlock matches a block of the tutorial. The second terminal's are marked "console second".
	consoleBlock = regexp.MustCompile("(?ms)^```console( second)?\n(.*?)^```$")
	// varying matches what differs from run to run: ids, clock times, durations, ports and generated names.
	varying = regexp.MustCompile(`\d{8}-\d{6}-\d+|[0-9a-f]{8}(-?[0-9a-f]{4})*|[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d|\d+\.\d+s|\d{5}|shop-[0-9a-f]+`)
)

// A terminal is a shell to which the test types.
type terminal struct {
	t      *testing.T
	input  io.Writer
	output *os.File
	// home is shown as /home/me.
	home string
	// shown is what has been printed and not yet compared.
	shown string
}

func openTerminal(t *testing.T, r *rig.Rig, home string) *terminal {
	t.Helper()
	output, printed, err := os.Pipe()
	rig.Must(t, err)
	defer printed.Close()
	shell := exec.Command("sh")
	shell.Dir, shell.Stdout, shell.Stderr = home, printed, printed
	shell.Env = slices.Concat(r.Env, []string{"PATH=" + filepath.Dir(r.Binary) + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"})
	input, err := shell.StdinPipe()
	rig.Must(t, err)
	rig.Must(t, shell.Start())
	t.Cleanup(func() {
		input.Close()
		output.Close()
		_ = shell.Wait() // its last command may have failed on purpose
	})
	return &terminal{t: t, input: input, output: output, home: home}
}

// await reads until the terminal has shown these lines next.
func (term *terminal) await(want string) {
	term.t.Helper()
	rig.Must(term.t, term.output.SetReadDeadline(time.Now().Add(rig.Patience)))
	buffer := make([]byte, 4096)
	for strings.Count(term.shown, "\n") < strings.Count(want, "\n") {
		n, err := term.output.Read(buffer)
		if err != nil {
			term.t.Fatalf("the tutorial shows:\n%s\nbut all that came is:\n%s", want, term.shown)
		}
		term.shown += string(buffer[:n])
	}
	lines := strings.SplitAfter(term.shown, "\n")
	count := strings.Count(want, "\n")
	got := strings.ReplaceAll(strings.Join(lines[:count], ""), term.home, "/home/me")
	term.shown = strings.Join(lines[count:], "")
	if varying.ReplaceAllString(got, "*") != varying.ReplaceAllString(want, "*") {
		term.t.Fatalf("the tutorial shows:\n%s\nbut the output is:\n%s%s", want, got, term.shown)
	}
}

// play types each line that starts with $ or », and awaits the others.
func (term *terminal) play(block string) {
	term.t.Helper()
	want := ""
	for line := range strings.Lines(block) {
		prompt, typed, _ := strings.Cut(line, " ")
		if prompt != "$" && prompt != "»" {
			want += line
			continue
		}
		term.await(want)
		want = ""
		_, err := fmt.Fprint(term.input, typed)
		rig.Must(term.t, err)
	}
	term.await(want)
}

func TestTheTutorialShowsRealOutput(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/tutorial.md")
	rig.Must(t, err)
	r := rig.New(t)
	home := filepath.Dir(r.Dir)
	rig.Must(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[user]\nname = test\nemail = test@example.com\n"), 0o600))
	t.Cleanup(func() {
		down := r.Command("down")
		down.Env = append(down.Env, "BEDSIT_HOME="+filepath.Join(home, "bedsit-practice/state"))
		rig.Must(t, down.Run())
	})
	first, second := openTerminal(t, r, home), openTerminal(t, r, home)
	blocks := consoleBlock.FindAllStringSubmatch(string(page), -1)
	if len(blocks) == 0 {
		t.Fatal("the tutorial has no console blocks")
	}
	for _, block := range blocks {
		if block[1] != "" {
			second.play(block[2])
		} else {
			// The last line waits for the block's commands, and catches output that the page leaves out.
			first.play(block[2] + "$ echo end\nend\n")
		}
	}
}
