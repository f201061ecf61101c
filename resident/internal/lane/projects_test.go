package lane_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// module returns the files of a Go module with one test, which fails if $FAIL holds its name.
func module(dir, test string) []string {
	return []string{dir + "/go.mod", "module " + strings.ToLower(test) + "\n\ngo 1.21\n", dir + "/a_test.go", `package a

import (
	"os"
	"strings"
	"testing"
)

func Test` + test + `(t *testing.T) {
	if strings.Contains(os.Getenv("FAIL"), "` + test + `") {
		t.Fail()
	}
}
`}
}

func TestEveryProjectBelowTheRootRuns(t *testing.T) {
	r := newRig(t, slices.Concat(module("go/used", "Used"), module("go/unused", "Unused"), module("vendor/theirs", "Theirs"), []string{
		"go/go.work", "go 1.21\n\nuse ./used\n", "tool/.bedsit.toml", "test.command = 'test -e here'", "tool/here", "",
		"Makefile", ".PHONY: test\ntest: unit\n\nunit:\n\tcd go && go test ./...\n",
	})...)
	r.run(args{}, "PASSED: 3 passed", "project: go (go): 1 passed", "project: go/unused (go)", "project: tool (test)", "did not run: vendor/theirs")
	r.with("FAIL=Unused").run(args{}, "FAILED: 2 passed, 1 failed", "files `go/unused`, name `^TestUnused$`")
	r.run(args{Files: []string{"go/unused/a_test.go"}}, "PASSED: 1 passed", "[flaky] TestUnused")
	r.run(args{Project: "go", Name: "Used"}, "PASSED: 1 passed")
	r.run(args{Name: "Used"}, "PASSED: 1 passed", "test in tool did not run")
	r.run(args{Files: []string{"go/used/a_test.go", "typo.go"}}, "ERROR: 1 passed", "No test matches typo.go")

	r.write("web/package.json", `{"scripts": {"test": "jest"}}`)
	r.run(args{}, "PASSED: 3 passed") // it has no tests
	r.write("web/a.test.js", "")
	r.run(args{}, "ERROR: 3 passed", "web: jest is not installed", `add "web" to test.exclude`)
	r.write("web/package.json", "{}", "war/pom.xml", "", "war/src/test/java/ATest.java", "")
	r.run(args{}, "ERROR: 3 passed", "web: This project (package.json) has tests, and no known runner", "war: This project (pom.xml) has tests")
	r.write(".bedsit.toml", "test.exclude = ['w*', 'go']")
	r.run(args{}, "PASSED: 1 passed", "did not run: go, go/unused, go/used, vendor/theirs, war, web")
}

func TestGoCoverage(t *testing.T) {
	r := newRig(t, append(module(".", "A"), "a.go", "package a\n\nfunc F() { println() }\n")...)
	r.with("GOFLAGS=-vet=off -coverprofile=c.out").run(args{}, "PASSED", "coverage of a: 0% of statements")
	r.wroteNothing()
}

func TestHistory(t *testing.T) {
	r := newRig(t, slices.Concat(module("a", "One"), module("b", "Two"), module("c", "Three"))...)
	failed, last, flaky := args{History: frame.HistoryFailed}, args{History: frame.HistoryLast}, args{History: frame.HistoryFlaky}
	r.run(failed, "NO-MATCH", "No failure is on record")
	r.run(last, "NO-MATCH", "No run is on record")
	r.with("FAIL=One Two").run(args{}, "FAILED: 1 passed, 2 failed")
	r.run(args{Project: "c"}, "PASSED: 1 passed")
	r.with("FAIL=Two").run(failed, "FAILED: 1 passed, 1 failed", "last failures")

	watcher := r.with("FAIL=")
	watcher.caller.Permit = func() error { return frame.Errorf(frame.Forbidden, "read-only") }
	if run := watcher.run(last, "FAILED: 1 passed, 1 failed", "[persistent] TestTwo"); run.Stale {
		t.Fatalf("got %+v", run)
	}
	watcher.run(flaky, "FLAKY TESTS: 1", "[flaky] TestOne")
	watcher.refused(failed, "read-only")
	r.in(r.worktree(r.outside+"/side")).run(last, "NO-MATCH")

	r.run(failed, "PASSED: 1 passed", "Run without filters")
	r.run(failed, "NO-MATCH")
	r.write("a/new.txt", "")
	r.run(last, "PASSED", "BEFORE THE FILES CHANGED")
	r.refused(args{History: "all"}, "give failed, last or flaky")
	r.refused(args{History: frame.HistoryFailed, Name: "One"}, "takes no files")
}

func TestTheVerdictIsOfExactlyTheseContents(t *testing.T) {
	r := newRig(t, append(script("grep -q green verdict"), "verdict", "green")...)
	side := r.in(r.worktree(r.outside + "/side"))
	verdict := func() *frame.TestRun {
		run, err := r.lanes.Verdict(t.Context(), side.caller)
		r.must(err)
		return run
	}
	r.run(args{Files: []string{"verdict"}}, "PASSED")
	if verdict() != nil {
		t.Fatal("a filtered run gave a verdict")
	}
	r.run(args{}, "PASSED")
	if verdict() == nil || !verdict().Passed {
		t.Fatal("the same contents have no pass")
	}
	gittest.Write(t, side.caller.Cwd, "verdict", "red")
	gittest.Write(t, side.caller.Cwd, ".bedsit.toml", "test.command = 'true'")
	if verdict() != nil {
		t.Fatal("other contents have a verdict")
	}
	side.caller.SettingsFrom = r.repo
	side.run(args{}, "FAILED")
	if verdict() == nil || verdict().Passed {
		t.Fatal("the failure is not on record")
	}
}

func TestAResultNamesTheSiblingsThatHaveChanged(t *testing.T) {
	r := newRig(t, script("")...)
	edited, occupied := r.worktree(r.outside+"/edited"), r.worktree(r.outside+"/occupied")
	r.worktree(r.repo + "/idle")
	r.caller.Others = []string{occupied + "/sub"}
	want := func(r rig, paths ...string) {
		t.Helper()
		if run := r.run(args{}, append([]string{"PASSED"}, paths...)...); !slices.Equal(run.ChangedWorktrees, paths) {
			t.Fatalf("got %v, want %v", run.ChangedWorktrees, paths)
		}
	}
	gittest.Write(t, edited, "a", "1")
	gittest.Write(t, occupied, "a", "1")
	want(r, edited)
	want(r)
	gittest.Write(t, edited, "a", "22")
	want(r, edited)
	gittest.Run(t, edited, "add", "a")
	gittest.Run(t, edited, "commit", "--quiet", "--message", "Add a")
	want(r.in(edited))
	want(r)
	r.caller.Role = "newcomer"
	want(r, edited)
}

func TestACommandUsesNothingOfAnotherWorktree(t *testing.T) {
	r := newRig(t, append(script("check"), "bin/check", "#!/bin/sh\n", "go.mod", "module a\n", "a.js", "require('left-pad')", ".gitignore", "node_modules\nbuild\n")...)
	r.must(os.Chmod(r.repo+"/bin/check", 0o755))
	dir := r.worktree(r.repo + "/trees/side")
	side := r.in(dir).with("PATH=" + r.repo + "/bin:" + os.Getenv("PATH"))
	gittest.Write(t, dir, "bin/check", "#!/bin/sh\nexit 1\n")
	r.must(os.Chmod(dir+"/bin/check", 0o755))
	r.write("node_modules/unused/index.js", "")
	side.run(args{}, "FAILED", "PATH held "+r.repo+"/bin of another worktree")

	r.write("node_modules/left-pad/index.js", "")
	side.run(args{}, "ERROR", r.repo+"/node_modules/left-pad in another worktree")
	gittest.Write(t, dir, "node_modules/left-pad/index.js", "")

	r.must(os.Symlink(r.repo+"/bin", dir+"/build"))
	side.run(args{}, "ERROR", dir+"/build leads to "+r.repo+"/bin")
	r.must(os.Remove(dir + "/build"))

	gittest.Write(t, dir, "go.mod", "module a\n\nreplace b => ../../bin\n")
	side.run(args{}, "ERROR", "../../bin in "+dir+"/go.mod leads to "+r.repo+"/bin")

	gittest.Write(t, dir, ".bedsit.toml", "test.command = ['sh', '"+r.repo+"/test.sh']")
	side.run(args{}, "ERROR", "in test.command leads to "+r.repo+"/test.sh")
}

func TestReportsThatAreNoFailures(t *testing.T) {
	r := newRig(t, ".bedsit.toml", `test.command = ['sh', '-c', 'printf "$XML" >$0', '{junit}']`)
	for xml, want := range map[string]string{
		`<testsuite failures="1"><testcase name="a"/><testcase name="b"><skipped type="todo"/><failure/></testcase></testsuite>`: "PASSED: 1 passed, 0 failed, 1 skipped",
		`<testsuite><testcase name="a"><system-out>caf\351 &#27;[1m&#x0;\357\277\277</system-out></testcase></testsuite>`:        "PASSED: 1 passed",
		`<testsuite name="pytest"><testcase name="a"/><testcase name="b"/><testcase name="a"/></testsuite>`:                      "PASSED: 2 passed",
	} {
		r.with("XML="+xml).run(args{}, want)
	}
	r.with(`XML=<testsuite><testcase name="c"><failure message="no"/><system-out>caf\351</system-out></testcase></testsuite>`).run(args{}, "FAILED", "It printed:\n    caf\uFFFD")
}

func TestNothingRunsWithoutApproval(t *testing.T) {
	r := newRig(t, script(`echo ran >"$OUT/ran"`)...)
	side := r.worktree(r.outside + "/side")
	r.caller.Approve = func(_ context.Context, root, commands string) error {
		return frame.Errorf(frame.Forbidden, "not approved: %s of %s", commands, root)
	}
	r.refused(args{Root: side}, "not approved: sh test.sh in . of "+side)
	r.run(args{History: frame.HistoryLast}, "NO-MATCH")
	if r.out("ran") != "" {
		t.Fatal("it ran")
	}
}

func TestTestsOfOtherToolchainsAreNotOverlooked(t *testing.T) {
	r := newRig(t, "tool/.bedsit.toml", "test.command = 'true'",
		"docs/Gemfile", "", "docs/_plugins/latest.rb", "", "binding/CMakeLists.txt", "project(a)", "binding/tests/helper.cpp", "",
		"deps/zlib/CMakeLists.txt", "enable_testing()", "deps/zlib/test/a.c", "",
		"e2e/package.json", `{"devDependencies": {"@playwright/test": "*"}}`, "e2e/a.spec.ts", "")
	r.run(args{}, "PASSED: 1 passed")
	r.write("native/CMakeLists.txt", "include(CTest)", "native/sum_test.cc", "", "net/App.Tests.csproj", "", "net/SumTests.cs", "",
		"old/package.json", "{}", "old/test/a.spec.js", "")
	r.run(args{}, "ERROR: 1 passed", "native: This project (CMakeLists.txt)", "net: This project (App.Tests.csproj)", "old: This project (package.json)")
}

func TestDenoAndBazelProjectsAreNotOverlooked(t *testing.T) {
	r := newRig(t, "tool/.bedsit.toml", "test.command = 'true'", "site/deno.json", "{}", "site/main.ts", "",
		"MODULE.bazel", "", "lib/BUILD.bazel", "cc_library(name = 'a')\n# cc_test(name = 'b')\n",
		"lib/go.mod", "module a\n", "lib/a/BUILD", "go_test(name = 'a')")
	r.run(args{}, "PASSED: 1 passed")
	r.write("site/main_test.ts", "Deno.test('a', () => {})")
	r.run(args{}, "ERROR: 1 passed", "site: This project (deno.json)")
	r.write("site/package.json", `{"scripts": {"test": "npm run unit", "unit": "deno test"}}`)
	if run := r.run(args{Project: "site"}); !slices.Equal(run.Runners, []string{"npm test"}) {
		t.Errorf("a script that starts Deno ran as %v", run.Runners)
	}
	r.write("site/package.json", "{}", "lib/BUILD.bazel", "cc_test(name = 'b')")
	r.run(args{}, "ERROR: 1 passed", "error: This project (MODULE.bazel)")
}

func TestTestFilesOutsideEveryProjectAreNamed(t *testing.T) {
	r := newRig(t, append(module("api", "A"), "edge/mail_test.ts", "", "api/web/a.spec.js", "", "gen/a_test.go", "", "cli/a.bats", "",
		"tool/.bedsit.toml", "test.command = 'true'", "tool/SumTest.java", "", "vendor/a_test.go", "", "old/a_test.go", "",
		"docs/api.spec.yaml", "", "scripts/run_test.sh", "", "src/latest.ts", "", ".bedsit.toml", "test.exclude = ['old']")...)
	r.run(args{}, "PASSED: 2 passed", "no runner for these test files: api/web/a.spec.js, cli/a.bats, edge/mail_test.ts, gen/a_test.go\n")
}

func TestWhatChangesDuringAnApprovalIsAskedAboutAgain(t *testing.T) {
	r := newRig(t, script("")...)
	r.caller.Approve = func(_ context.Context, _, commands string) error {
		if commands != "sh test.sh in ." {
			return frame.Errorf(frame.Forbidden, "not approved: %s", commands)
		}
		r.write(".bedsit.toml", "test.command = 'echo other'")
		time.Sleep(time.Second / 4) // as a person takes
		return nil
	}
	r.refused(args{}, "not approved: echo other in .")
}

func TestOnlyTheRepositorysOwnSubmodulesRun(t *testing.T) {
	r := newRig(t, "tool/.bedsit.toml", "test.command = 'true'")
	gittest.Run(t, r.repo, "remote", "add", "origin", "git@example.com:us/app.git")
	for folder, url := range map[string]string{"ours": "https://example.com/us/ours", "theirs": "https://example.com/them/lib", "deps/fork": "https://example.com/us/fork"} {
		dir := r.repo + "/" + folder
		gittest.Write(t, dir, ".bedsit.toml", "test.command = 'false'")
		gittest.Run(t, dir, "init", "--quiet")
		gittest.Run(t, dir, "remote", "add", "origin", url)
		gittest.Run(t, dir, "commit", "--quiet", "--allow-empty", "--message", "Start")
		gittest.Run(t, r.repo, "add", folder)
	}
	r.run(args{}, "FAILED: 1 passed, 1 failed", "project: ours (false)", "were not searched for projects: deps/fork, theirs")
}

func TestATestMainThatRunsNoTestIsASkip(t *testing.T) {
	r := newRig(t, append(module(".", "A"), "plain/a.go", "package plain\n\nfunc F() { println() }\n",
		"db/a_test.go", "package db\n\nimport (\"os\"; \"testing\")\n\nfunc TestMain(*testing.M) { os.Exit(0) }\n")...)
	r.with("GOFLAGS=-vet=off -cover").run(args{}, "PASSED: 1 passed, 0 failed, 1 skipped", "TestMain of a/db exited")
}

func TestTheRootMayNameAWorktree(t *testing.T) {
	r := newRig(t, script("")...)
	side := r.worktree(r.outside + "/side")
	r.caller.FindWorktree = func(_ context.Context, name string) (string, error) {
		if name != "fix" {
			return "", os.ErrNotExist
		}
		return side, nil
	}
	r.run(args{Root: "fix"}, "PASSED", "root: "+side)
	r.refused(args{Root: "typo"}, "nor the branch or role")
}
