//go:build realhosts

package main

import (
	"flag"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

var updatePicture = flag.Bool("update", false, "write docs/top.svg")

const pictureRows = 24

// litKey matches the key that approves, once it is yellow.
var litKey = regexp.MustCompile(`33m(\x1b\[49m)?y\x1b`)

// TestPictureOfTop runs `bedsit top` in tmux, beside fake agents at work in a real repository.
// With -update it saves the screen as the README's picture.
func TestPictureOfTop(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	r.Dir = filepath.Join(filepath.Dir(r.Dir), "shop")
	rig.Must(t, os.Mkdir(r.Dir, 0o755))
	makeRepository(t, r)
	stageTeam(t, r)

	tmux := func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-S", filepath.Join(r.Place.Home, "tmux"), "-f", "/dev/null"}, args...)...)
		cmd.Dir, cmd.Env = r.Dir, slices.Concat(r.Place.Environ(), r.Env, []string{"LANG=C.UTF-8"})
		output, err := cmd.Output()
		rig.Must(t, err)
		return string(output)
	}
	tmux("set", "-g", "status", "off", ";", "new-session", "-d", "-x", "80", "-y", fmt.Sprint(pictureRows), r.Binary, "top")
	t.Cleanup(func() { tmux("kill-server") })
	screen := ""
	defer func() { t.Log("\n" + screen) }()
	r.Eventually("top shows the worktrees, and its keys are lit", func() bool {
		screen = tmux("capture-pane", "-p", "-e", "-N")
		return strings.Contains(screen, "untested") && litKey.MatchString(screen)
	})
	if *updatePicture {
		rig.Must(t, os.WriteFile("../../docs/top.svg", []byte(pictureOf(screen)), 0o644))
	}
}

// stageTeam has a lead give tasks to two workers in worktrees, one of which needs an approval.
func stageTeam(t *testing.T, r *rig.Rig) {
	t.Helper()
	start := func(role, host, dir string) *rig.Agent {
		return r.Mounted(fake.Command{Role: role, Origin: frame.Origin{Host: host, Cwd: dir}})
	}
	lead := start("lead", "claude", r.Dir)
	start("reviewer", "pi", r.Dir)
	r.OK("send", "lead", "--task", "Build the checkout page")
	worker := func(role, host, branch, task string) *rig.Agent {
		dir := rig.Call[frame.WorktreeAdded](lead, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeAdd, Branch: branch}).Data.Path
		for _, name := range []string{role + ".js", "routes.js"} {
			rig.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(role), 0o600))
		}
		agent := start(role, host, dir)
		lead.Send(frame.Task, role, task)
		agent.Mail()
		agent.Declare(frame.Activity{State: frame.Busy})
		return agent
	}
	api := worker("api", "codex", "payments", "Add the payment endpoint")
	ui := worker("ui", "opencode", "cart", "Show the cart's total")
	rig.Call[frame.WorktreeCommitted](ui, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeCommit, Message: "Show the total"})
	go func() { // It waits for an answer until the test ends.
		_ = api.Request(t.Context(), frame.OpAsk, frame.Ask{Key: "1", Tool: "Bash", Text: "npm install stripe", Always: "npm install *"}, nil)
	}()
}

// styledText matches a run of text with the escape sequence before it.
var styledText = regexp.MustCompile(`(?:\x1b\[([\d;]*)m)?([^\x1b]*)`)

// pen is the style in which a terminal draws.
type pen struct {
	colour               string
	bold, faint, reverse bool
}

const ink, paper = "#d4d4d4", "#1e1e1e"

// set applies the parameters of an escape sequence, of which top uses few.
func (p *pen) set(parameters string) {
	colours := map[string]string{"31": "#f47067", "32": "#6bc46d", "33": "#e5c07b", "36": "#56b6c2", "39": ink}
	codes := strings.Split(parameters, ";")
	for _, code := range codes {
		if code == "0" {
			*p = pen{colour: ink}
		}
		if colours[code] != "" {
			p.colour = colours[code]
		}
	}
	p.bold = p.bold || slices.Contains(codes, "1")
	p.faint = p.faint || slices.Contains(codes, "2")
	p.reverse = p.reverse || slices.Contains(codes, "7")
}

// pictureOf draws a captured screen as SVG. Each run of text is stretched to its cells, so any fixed-width font will do.
func pictureOf(screen string) string {
	const cellWidth, cellHeight, margin = 9, 20, 14
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="Menlo,DejaVu Sans Mono,Consolas,monospace" font-size="15">`+"\n",
		80*cellWidth+2*margin, pictureRows*cellHeight+2*margin)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", paper)
	p := pen{colour: ink}
	for row, line := range strings.Split(screen, "\n") {
		x, y := margin, margin+row*cellHeight
		for _, run := range styledText.FindAllStringSubmatch(line, -1) {
			p.set(run[1])
			width, look := ansi.StringWidth(run[2])*cellWidth, `fill="`+p.colour+`"`
			if p.reverse && width > 0 {
				fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" %s/>`+"\n", x, y, width, cellHeight, look)
				look = `fill="` + paper + `"`
			}
			if p.bold {
				look += ` font-weight="bold"`
			}
			if p.faint {
				look += ` opacity="0.6"`
			}
			if strings.TrimSpace(run[2]) != "" {
				text := strings.ReplaceAll(html.EscapeString(run[2]), " ", "\u00a0")
				fmt.Fprintf(&svg, `<text x="%d" y="%d" textLength="%d" %s>%s</text>`+"\n", x, y+15, width, look, text)
			}
			x += width
		}
	}
	return svg.String() + "</svg>\n"
}
