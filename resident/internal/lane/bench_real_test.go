//go:build realhosts

package lane_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	fakerig "github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

var binary = flag.String("bedsit", "", "measure this binary, not one built from the checkout")

// A benchSuite is a small passing suite, and the command with which a person would run it.
type benchSuite struct {
	name, command string
	files         []string
}

var benchSuites = []benchSuite{
	{"vitest", "node_modules/.bin/vitest run", []string{"vitest.config.mjs", "export default {}", "a.test.mjs", "import { test } from 'vitest'\ntest('a', () => {})"}},
	{"jest", "node_modules/.bin/jest", []string{"package.json", `{"jest": {}}`, "a.test.js", "test('a', () => {})"}},
	{"node", "node --test", []string{"a.test.js", "require('node:test')('a', () => {})"}},
	{"bun", "bun test", []string{"a.test.js", "import { test } from 'bun:test'\ntest('a', () => {})"}},
	{"go", "go test -count=1 ./...", module(".", "A")},
	{"pytest", "pytest", []string{"test_a.py", "def test_a(): pass"}},
	{"cargo", "cargo test", []string{"Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n", "src/lib.rs", "#[test] fn a() {}"}},
}

// BenchmarkRunners times each real runner alone and through each interface, by turns. cmd/bench reads its output.
func BenchmarkRunners(b *testing.B) {
	for _, suite := range benchSuites {
		b.Run(suite.name, func(b *testing.B) {
			names := []string{"alone", "cli", "mcp", "extension"}
			ways := []func() time.Duration{
				timeCommand(b, benchHome(b, suite), strings.Fields(suite.command)...), timeCommand(b, benchHome(b, suite), "bedsit", "test"),
				timeMCP(b, benchHome(b, suite)), timeExtension(b, benchHome(b, suite)),
			}
			samples := make([][]time.Duration, len(ways))
			for _, way := range ways {
				way() // builds and caches
			}
			for round := 0; b.Loop(); round++ {
				for step := range ways {
					next := (round + step) % len(ways)
					samples[next] = append(samples[next], ways[next]())
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, times := range samples {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, names[i]+"-ms")
			}
		})
	}
}

// benchHome is a home with a sidecar of its own, and the suite in a repository with a second worktree.
func benchHome(b *testing.B, suite benchSuite) *realhost.Home {
	home, sidecar, from := realhost.NewHome(b), fakerig.New(b), tools(b, "5.1.2")
	home.Setenv(socket.EnvHome, sidecar.Place.Home)
	sidecar.Binary = cmp.Or(*binary, sidecar.Binary)
	sidecar.Serve()
	home.AddPath(filepath.Dir(sidecar.Binary))
	home.AddPath(from.Bin())
	for _, program := range []string{"go", "cargo"} {
		path, err := exec.LookPath(program)
		fakerig.Must(b, err)
		home.AddPath(filepath.Dir(path))
	}
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	fakerig.Must(b, err)
	home.Setenv("GOCACHE", strings.TrimSpace(string(cache)))
	home.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup"))
	for pair := range slices.Chunk(append(suite.files, ".gitignore", "node_modules\ntarget\n"), 2) {
		gittest.Write(b, home.Project, pair[0], pair[1])
	}
	linkTools(b, home.Project, from)
	gittest.Run(b, home.Project, "init", "--quiet")
	gittest.Run(b, home.Project, "add", "--all")
	gittest.Run(b, home.Project, "commit", "--quiet", "--message", "Add the suite")
	gittest.Run(b, home.Project, "worktree", "add", "--quiet", "--detach", b.TempDir())
	return home
}

func timeCommand(b *testing.B, home *realhost.Home, argv ...string) func() time.Duration {
	if strings.Contains(argv[0], "/") {
		argv[0] = filepath.Join(home.Project, argv[0])
	}
	return func() time.Duration {
		cmd, began := home.Command(argv...), time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %v\n%s", argv, err, out)
		}
		return time.Since(began)
	}
}

func timeMCP(b *testing.B, home *realhost.Home) func() time.Duration {
	client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
	session, err := client.Connect(b.Context(), &mcp.CommandTransport{Command: home.Command("bedsit", "mcp")}, nil)
	fakerig.Must(b, err)
	b.Cleanup(func() { _ = session.Close() })
	return func() time.Duration {
		began := time.Now()
		result, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: frame.ToolRunTests, Arguments: args{}})
		took := time.Since(began)
		fakerig.Must(b, err)
		if text, ok := result.Content[0].(*mcp.TextContent); !ok || !strings.HasPrefix(text.Text, "PASSED") {
			b.Fatalf("got %+v", result.Content[0])
		}
		return took
	}
}

// timeExtension gives pi's own measure of the tool call.
func timeExtension(b *testing.B, home *realhost.Home) func() time.Duration {
	model := realhost.NewModel(b)
	home.AddPi(model)
	home.Run("bedsit", "install", "pi")
	agent, calls := home.RPC("pi"), 0
	agent.WaitFor(`"bedsit: `)
	return func() time.Duration {
		calls++
		cue := fmt.Sprintf("run the tests (%d)", calls)
		model.On(cue, realhost.Use("bedsit_run_tests", `{}`))
		agent.Prompt(cue)
		realhost.Eventually(b, "the turn's end", func() bool { return len(agent.Events(`"agent_end"`)) == calls })
		line := agent.Events(`"tool_execution_end"`)[calls-1].Line
		var end struct{ DurationMs float64 }
		if err := json.Unmarshal([]byte(line), &end); err != nil || end.DurationMs == 0 || !strings.Contains(line, "PASSED") {
			b.Fatalf("%v: %s", err, line)
		}
		return time.Duration(end.DurationMs * float64(time.Millisecond))
	}
}
