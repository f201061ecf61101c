package lane_test

import (
	"os"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

const goTests = `package calc

import (
	"os"
	"testing"
	"time"
)

func TestGood(t *testing.T) {}
func TestSkip(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) {
	t.Run("1+1", func(t *testing.T) { t.Errorf("got %d", 3) })
	t.Run("fine", func(t *testing.T) {})
}
func TestTrouble(t *testing.T) {
	switch os.Getenv("TROUBLE") {
	case "panic":
		var m map[int]int
		m[0] = 1
	case "exit":
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	}
}
`

func goProject(t *testing.T, more ...string) rig {
	return newRig(t, append([]string{"go.mod", "module example.com/app\n\ngo 1.21\n", "calc/calc_test.go", goTests, "docs/a.md", ""}, more...)...)
}

func TestGo(t *testing.T) {
	r := goProject(t, "calc/slow_test.go", "//go:build slow\n\npackage calc\n\nimport \"testing\"\n\nfunc TestSlow(*testing.T) {}\n")
	run := r.in(r.repo+"/calc").run(args{}, "FAILED: 3 passed, 2 failed, 1 skipped", "root: "+r.repo+" ",
		"failed [new-failure] TestTable/1+1 (calc/calc_test.go:12)\n    calc/calc_test.go:12: got 3\n", "name `^TestTable$/^1\\+1$`")
	if log, err := os.ReadFile(run.Log); err != nil || !strings.Contains(string(log), "\n--- PASS: TestGood") {
		t.Fatalf("%v: the log is\n%s", err, log)
	}
	// The parent passes when only its passing subtest runs, which must not make it flaky.
	if run := r.run(args{Files: []string{"calc/calc_test.go"}, Name: "TestTable/fine"}, "PASSED: 1 passed", "filtered"); len(run.Tests) > 0 {
		t.Fatalf("got %+v", run.Tests)
	}
	r.run(args{Files: []string{"./..."}, Project: "calc", Tags: []string{"slow", "!fast"}, Name: "Slow"}, "PASSED: 1 passed")
	r.run(args{Name: "TestTable/nothing"}, "NO-MATCH: 0 passed")
	r.run(args{Files: []string{"docs"}}, "NO-MATCH")
	r.run(args{Files: []string{"calc/missing_test.go"}}, "NO-MATCH", "does not exist")
}

func TestAGoFileSelectsItsOwnTests(t *testing.T) {
	const head = "package calc\n\nimport \"testing\"\n\n"
	r := goProject(t, "calc/calc.go", "package calc\n", "calc/more_test.go", head+"func TestMore(*testing.T) {}\nfunc TestGoodToo(*testing.T) {}\n",
		"calc/slow_test.go", "//go:build slow\n\n"+head+"func TestSlow(t *testing.T) { t.Fail() }\n", "tools/go.mod", "module tools\n")
	more := "calc/more_test.go"
	r.run(args{Files: []string{more, "docs"}}, "PASSED: 2 passed, 0 failed, 0 skipped")
	r.run(args{Files: []string{more}, Name: "Good"}, "PASSED: 1 passed")
	r.run(args{Files: []string{more + "::TestMore"}}, "PASSED: 1 passed")
	r.run(args{Files: []string{more + "::TestGood"}}, "NO-MATCH", "declares no test TestGood")
	r.run(args{Files: []string{"calc/slow_test.go"}}, "NO-MATCH", "No test of calc/slow_test.go ran")
	r.run(args{Files: []string{more, "calc/calc.go"}, Name: "Good"}, "PASSED: 2 passed", "whole package")
	r.run(args{Name: "Good"}, "PASSED: 2 passed", "project: tools (go): no tests")
}

func TestANestedWorktreeIgnoresTheGoWorkAboveIt(t *testing.T) {
	r := goProject(t)
	r.write("go.work", "go 1.21\n\nuse .\n")
	r.in(r.worktree(r.repo+"/.claude/worktrees/x")).run(args{Name: "Good"}, "PASSED: 1 passed")
}

func TestGoCrashes(t *testing.T) {
	r := goProject(t)
	trouble := args{Name: "Good|Trouble"}
	r.with("TROUBLE=panic").run(trouble, "FAILED", "TestTrouble (calc/calc_test.go:19)", "nil map", "later tests did not run")
	r.with("TROUBLE=exit").run(trouble, "ERROR: 1 passed, 0 failed", "Crashed: example.com/app/calc during TestTrouble")
	gittest.Write(t, r.outside, "go.mod", "module plain\n")
	r.with("PATH="+r.outside).in(r.outside).run(args{}, "ERROR", "go is missing", "Install Go")
	r.write("broken/a.go", "package broken\n\nvar x int = \"\"\n")
	r.run(trouble, "ERROR: 2 passed, 0 failed", "Build failed: example.com/app/broken", "broken/a.go:3")
}

func TestGoWorkspace(t *testing.T) {
	r := newRig(t, "go.work", "go 1.21\n\nuse ./app\n", "app/go.mod", "module app\n\ngo 1.21\n", "app/calc_test.go", goTests)
	r.run(args{Name: "Good"}, "PASSED: 1 passed")
	r.in(r.repo+"/app").run(args{Name: "Good"}, "PASSED: 1 passed", "root: "+r.repo+"/app", "only a part")
	r.write(module(".", "Top")...) // the workspace does not use it
	r.with("FAIL=Top").run(args{Name: "Good|Top"}, "FAILED: 1 passed, 1 failed")
	r.with("FAIL=Top").run(args{Files: []string{"a_test.go", "app/calc_test.go::TestGood"}}, "FAILED: 1 passed, 1 failed")
}
