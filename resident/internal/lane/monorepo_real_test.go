//go:build realhosts

package lane_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// monorepo mixes Vitest, Jest, Go and Cargo. The JavaScript packages use the workspace's package "lib".
var monorepo = []string{
	"package.json", `{"private": true, "workspaces": ["packages/*"], "scripts": {"test": "npm test -ws"}, "devDependencies": {"vitest": "*", "jest": "*"}}`,
	"Makefile", "test:\n\tnpm test\n",
	"packages/lib/package.json", `{"name": "lib", "scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`,
	"packages/lib/index.js", "exports.answer = 42",
	"packages/web/package.json", `{"name": "web", "type": "module", "scripts": {"test": "vitest run"}}`,
	"packages/web/vitest.config.js", "export default { test: { globals: true } }",
	"packages/web/web.test.js", "import { answer } from 'lib'\ntest('web', () => expect(answer).toBe(42))\ntest('other', () => {})",
	"packages/api/package.json", `{"name": "api", "scripts": {"test": "MODE=api jest"}}`,
	"packages/api/api.test.js", "test('api', () => expect([process.env.MODE, require('lib').answer]).toEqual(['api', 42]))",
	"services/calc/go.mod", "module calc\n\ngo 1.21\n",
	"services/calc/calc_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestCalc(*testing.T) {}\n",
	"native/Cargo.toml", "[workspace]\nmembers = ['crates/*']\nresolver = '2'\n",
	"native/crates/core/Cargo.toml", "[package]\nname = 'kernel'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
	"native/crates/core/src/lib.rs", "#[test]\nfn native() { assert_eq!(42, 42) }\n",
}

func TestAMonorepoInItsMainCheckoutAndInAWorktree(t *testing.T) {
	r := jsProject(t, monorepo...)
	r = r.with("CARGO_TARGET_DIR=" + r.outside + "/shared")
	r.must(os.Symlink("../packages/lib", r.repo+"/node_modules/lib"))
	side := r.in(r.worktree(r.repo + "/.claude/worktrees/x"))
	gittest.Write(t, side.caller.Cwd, "packages/lib/index.js", "exports.answer = 41")
	gittest.Write(t, side.caller.Cwd, "native/crates/core/src/lib.rs", "#[test]\nfn native() { assert_eq!(42, 41) }\n")
	r.write(".git/info/exclude", ".claude\n")

	run := r.run(args{}, "PASSED: 5 passed, 0 failed", "(cargo, jest, vitest, go)", "project: packages/web (vitest): 2 passed", "give it as root: "+side.caller.Cwd)
	if len(run.Projects) != 4 {
		t.Fatalf("the projects are %+v", run.Projects)
	}
	r.run(args{Files: []string{"packages/web/web.test.js", "services/calc/calc_test.go"}}, "PASSED: 3 passed", "(vitest, go)")

	// Without packages of its own, the worktree would load the main checkout's.
	side.run(args{Project: "packages"}, "ERROR", "packages/web: "+r.repo+"/node_modules/", "in another worktree")
	side.install(side.caller.Cwd, tools(t, "5.1.2"))
	r.must(os.Symlink("../packages/lib", side.caller.Cwd+"/node_modules/lib"))
	side.run(args{}, "FAILED: 2 passed, 3 failed", "web (packages/web/web.test.js:2)", "api (packages/api/api.test.js:1)", "native (native/crates/core/src/lib.rs:2)")
	side.run(args{History: frame.HistoryFailed}, "FAILED: 0 passed, 3 failed", "[persistent] web", "(cargo, jest, vitest)")

	gittest.Run(t, r.repo, "worktree", "remove", "--force", side.caller.Cwd)
	r.must(os.RemoveAll(r.repo + "/.claude"))
	r.wroteNothing()
}

func TestAPnpmWorkspace(t *testing.T) {
	r := jsProject(t, "pnpm-workspace.yaml", "packages: ['packages/*']\n",
		"package.json", `{"scripts": {"build": "echo built >\"$OUT/built\"", "test": "pnpm build && pnpm -r test"}}`,
		"packages/a/package.json", `{"name": "a", "scripts": {"test": "node check.js"}}`,
		"packages/a/check.js", "require('fs').readFileSync(process.env.OUT + '/built'); process.exit(Number(process.env.STATUS ?? 0))",
		"packages/b/package.json", `{"name": "b", "scripts": {"test": "node --test"}}`,
		"packages/b/b.test.js", "require('node:test')('b', () => {})")
	r.run(args{}, "PASSED: 2 passed", "project: packages/a (pnpm test): 1 passed", "project: packages/b (node): 1 passed")
	r.with("STATUS=1").run(args{}, "FAILED: 1 passed, 1 failed", "pnpm run test (package.json in packages/a)")
	r.wroteNothing()
}

func TestAnOuterConfigurationLeavesInnerProjectsTheirFiles(t *testing.T) {
	const outer = "import { test } from 'vitest'\ntest('outer', () => {})"
	r := jsProject(t, "package.json", `{"type": "module"}`, "vitest.config.js", "export default {}", "a.test.js", outer,
		"plain/package.json", `{"type": "module", "devDependencies": {"vitest": "*"}}`, "plain/b.test.js", outer,
		"own/vite.config.js", "export default { test: { globals: true } }", "own/c.test.js", "test('inner', () => {})")
	r.run(args{}, "PASSED: 3 passed", "project: . (vitest): 2 passed", "project: own (vitest): 1 passed")
	r.run(args{Files: []string{"plain/b.test.js"}}, "PASSED: 1 passed")
	r.write("vitest.config.js", "export default { test: { include: ['*.test.js'] } }")
	r.run(args{Name: "outer"}, "PASSED: 2 passed", "project: plain (vitest): 1 passed")
	r.write("vitest.config.js", "export default { test: { projects: ['own', 'plain'] } }")
	r.run(args{Name: "er"}, "PASSED: 2 passed")
}

// jsSuite has a pass and a failure that both print, and a test that is still to do.
const jsSuite = `describe('sum', () => {
  test('adds', () => { console.log('of the pass'); require('./sum.cjs').used() })
  test('carries', async () => {
    await null; console.log('of the failure')
    if (!process.env.FIXED) throw new Error('no carry')
  })
})
test.todo('later', ...(typeof jest === 'undefined' ? [() => { throw new Error('not yet') }] : []))
`

func TestEachJavaScriptRunner(t *testing.T) {
	t.Parallel()
	for name, files := range map[string][]string{
		"vitest": {
			"package.json", `{"scripts": {"test": "vitest --coverage"}}`, "a.test.js", strings.Replace(jsSuite, "require('./sum.cjs')", "sum", 1) + "import * as sum from './sum.mjs'",
			"sum.mjs", "export function used() {}\nexport function unused() {\n  return 1\n}\n",
			"vitest.config.mjs", "export default { test: { globals: true, reporters: [['junit', { outputFile: 'own.xml' }]], coverage: { thresholds: { functions: 90, lines: 0, autoUpdate: true } } } }",
		},
		"jest": {"a.test.js", jsSuite, "package.json", `{"jest": {"verbose": true, "collectCoverage": true, "coverageThreshold": {"global": {"functions": 90}}}}`},
		"node": {
			"a.test.js", "const { describe, test } = require('node:test'); " + jsSuite,
			"package.json", `{"scripts": {"test": "node --test --experimental-test-coverage --test-coverage-functions=90 --test-reporter junit --test-reporter-destination own.xml"}}`,
		},
		"bun": {
			"a.test.js", "const { describe, test } = require('bun:test'); " + jsSuite,
			"bunfig.toml", "[test]\ncoverage = true\ncoverageThreshold = 0.9\ncoverageReporter = ['lcov']\nreporter.junit = 'own.xml'\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := jsProject(t, append(files, "sum.cjs", "exports.used = () => {}\nexports.unused = () => {\n  return 1\n}\n")...).with("CLAUDECODE=1")
			run := r.run(args{}, "FAILED: 1 passed, 1 failed, 1 skipped", "("+name+")", "[new-failure] sum > carries (a.test.js:5)", "no carry")
			if got := run.Tests[0].Output; got != "of the failure" {
				t.Errorf("the failure printed %q", got)
			}
			fixed := r.with("FIXED=1")
			fixed.run(args{History: frame.HistoryFailed}, "PASSED", "passed [flaky] sum > carries")
			r.run(args{Files: []string{"a.test.js"}, Name: "adds"}, "PASSED: 1 passed")
			r.run(args{Name: "nothing"}, "NO-MATCH")
			if run := fixed.run(args{}, "COVERAGE THRESHOLD MISSED: 2 passed", "% of functions", "does not meet"); run.Passed || run.Kind != frame.TestsFinished {
				t.Errorf("got %+v", run)
			}
			r.wroteNothing()
			r.write("sub/b.test.js", "require('./missing.js')")
			r.run(args{Files: []string{"sub"}}, "ERROR: 0 passed, 0 failed", "Failed outside its tests: sub/b.test.js", "missing.js")

			// The broken file is now an inner project's.
			r.write("sub/.bedsit.toml", "test.command = 'true'")
			r.run(args{}, "FAILED: 2 passed, 1 failed")
		})
	}
}

func TestJestIgnoresANestedWorktreeAndKeepsItsOwnPatterns(t *testing.T) {
	r := jsProject(t, "jest.config.js", "module.exports = { modulePathIgnorePatterns: ['<rootDir>/built'] }", "built/a.test.js", "broken(",
		"a.test.js", "jest.retryTimes(1); let tries = 0; test('a', () => expect(tries++).toBe(1))")
	r.worktree(r.repo + "/.claude/worktrees/x")
	r.run(args{}, "PASSED: 1 passed", "passed [flaky] a")
}

const rustTests = `/// ` + "```" + `
/// assert!(app::yes());
/// ` + "```" + `
pub fn yes() -> bool { true }
mod sum;
#[test] fn good() { println!("of the pass") }
#[test] #[ignore = "later"] fn later() {}
`

func TestCargo(t *testing.T) {
	r := newRig(t, "Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n", "src/lib.rs", rustTests,
		"src/sum.rs", "#[test]\nfn carries() { println!(\"of the failure\"); assert_eq!(1, 2) }\n#[test] #[should_panic] fn panics() { panic!() }\n",
		"tests/crash.rs", `#[test] fn dies() { if std::env::var("CRASH").is_ok() { std::process::abort() } }
#[test] fn exits() { if std::env::var("EXIT").is_ok() { std::process::exit(0) } }
#[test] fn runs_itself() { std::process::Command::new(std::env::current_exe().unwrap()).arg("exits").env("EXIT", "1").status().unwrap(); }`).with("RUST_BACKTRACE=0")
	run := r.run(args{}, "FAILED: 6 passed, 1 failed, 1 skipped", "[new-failure] sum::carries (src/sum.rs:2)", "left: 1", "name `^(sum::carries)$`")
	if got := run.Tests[0].Output; got != "of the failure" {
		t.Errorf("the failure printed %q", got)
	}
	r.run(args{History: frame.HistoryFailed}, "FAILED: 0 passed, 1 failed")
	r.run(args{Files: []string{"src/sum.rs"}}, "FAILED: 1 passed, 1 failed")
	r.run(args{Name: "nothing"}, "NO-MATCH")
	r.with("CRASH=1").run(args{Files: []string{"tests/crash.rs"}}, "ERROR", "Failed outside its tests: tests/crash.rs", "SIGABRT")
	r.with("EXIT=1", "RUST_TEST_THREADS=1").run(args{Files: []string{"tests/crash.rs"}}, "ERROR: 1 passed", "tests/crash.rs exited before")
	r.wroteNothing()
	r.write("src/sum.rs", "fn broken() -> u8 { \"\" }")
	r.run(args{}, "ERROR", "Build failed", "src/sum.rs:1")
}

func TestACommandGetsNoBuildOfAnotherWorktree(t *testing.T) {
	r := newRig(t, ".bedsit.toml", "test.command = 'cargo test --lib'", ".gitignore", "Cargo.lock\n",
		"Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n", "src/lib.rs", "#[test] fn a() {}")
	r = r.with("CARGO_TARGET_DIR=" + r.outside + "/shared")
	side := r.worktree(r.outside + "/side")
	gittest.Write(t, side, "src/lib.rs", "#[test] fn a() { panic!() }") // older than the build that follows
	r.run(args{}, "PASSED")
	r.in(side).run(args{}, "FAILED")
	gittest.Run(t, r.repo, "worktree", "remove", "--force", side)
	r.run(args{}, "PASSED")
	r.eventually("the build of the removed worktree to go", func() bool {
		builds, _ := os.ReadDir(r.home + "/test-builds")
		return len(builds) == 1
	})
}

func TestPytestOutputRetriesAndCoverage(t *testing.T) {
	const tests = `import os, pytest, app
tries = []
@pytest.mark.flaky(reruns=2)
def test_again():
    print("of the pass"); tries.append(1); assert len(tries) == 2
def test_bad():
    print("of the failure"); assert os.environ.get("FIXED")
`
	r := newRig(t, "py/pytest.ini", "[pytest]\npythonpath = .\naddopts = --cov=app --cov-report=html --cov-fail-under=90 --junitxml=own.xml\n",
		"py/app.py", "def unused():\n    return 1\n", "py/test_app.py", tests)
	run := r.run(args{}, "FAILED: 1 passed, 1 failed", "passed [flaky] test_again", "test_bad (py/test_app.py:7)", "files `py/test_app.py::test_bad`")
	if got := run.Tests[0].Output; got != "of the failure" {
		t.Errorf("the failure printed %q", got)
	}
	r.run(args{Name: "^test_again$"}, "PASSED: 1 passed")
	r.with("FIXED=1").run(args{}, "COVERAGE THRESHOLD MISSED: 2 passed", "coverage of py: 50% of lines", "threshold of 90%")
	r.wroteNothing()
	r.write(".bedsit.toml", "test.command = 'pytest py --no-cov --junitxml={junit}'")
	r.run(args{}, "FAILED: 1 passed, 1 failed")
}

func TestACommandImportsNoPythonOfAnotherWorktree(t *testing.T) {
	r := newRig(t, ".bedsit.toml", "test.command = 'python3 check.py'", "check.py", "import app", "libs/app.py", "", "requirements.txt", "")
	install := exec.Command("sh", "-ec", `python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; echo "$0/libs" >app.pth`, r.repo)
	install.Dir, install.Env = r.repo, []string{"PATH=/usr/bin:/bin"}
	r.must(install.Run())
	side := r.in(r.worktree(r.outside+"/side")).with("VIRTUAL_ENV="+r.repo+"/.venv", "PATH="+r.repo+"/.venv/bin:"+os.Getenv("PATH"))
	side.run(args{}, "PASSED")
	r.must(os.Remove(side.caller.Cwd + "/libs/app.py"))
	side.run(args{}, "FAILED", "No module named 'app'")
	gittest.Write(t, side.caller.Cwd, "requirements.txt", "other")
	side.run(args{}, "ERROR", r.repo+"/.venv in another worktree", "requirements.txt differs")
}

func TestMake(t *testing.T) {
	r := newRig(t, "c/Makefile", "test:\n\ttest -z \"$$BROKEN\"\n", "c/test/a.c", "", "Makefile", "test:\n\t$(MAKE) -C c test\n")
	run := r.run(args{}, "PASSED: 1 passed")
	if !slices.Equal(run.Runners, []string{"make test"}) {
		t.Fatalf("got %+v", run)
	}
	r.with("BROKEN=1").run(args{Files: []string{"c/test/a.c"}}, "FAILED", "cannot select files")
	r.refused(args{Name: "a"}, "takes no name filter")
}

func TestAProjectThatIsLeftToAMakefileIsNamed(t *testing.T) {
	r := newRig(t, "Makefile", "test:\n\ttrue\n", "ios/Package.swift", "", "ios/Tests/SumTests.swift", "")
	r.run(args{}, "PASSED: 1 passed", "above them starts them: ios")
}

func TestARunUnderTimeoutOrSetsidEnds(t *testing.T) {
	r := newRig(t, script(`setsid sh -c 'echo $$ >>"$OUT/pids"; exec sleep 600' & timeout 600 sh -c 'echo $$ >>"$OUT/pids"; exec sleep 600'`)...)
	c := r.start("builder")
	r.eventually("both processes", func() bool { return len(strings.Fields(r.out("pids"))) == 2 })
	c.cancel()
	<-c.done
	for pid := range strings.FieldsSeq(r.out("pids")) {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			t.Errorf("still alive: %s", stat)
		}
	}
}

func TestPytestInANestedWorktreeLoadsNoConftestAboveIt(t *testing.T) {
	r := newRig(t, "test_a.py", "def test_a(): pass")
	side := r.worktree(r.repo + "/trees/side")
	r.write("conftest.py", "raise SystemExit('of the main checkout')", "pytest.ini", "")
	r.in(side).run(args{}, "PASSED: 1 passed")
}
