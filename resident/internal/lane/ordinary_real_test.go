//go:build realhosts

package lane_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

const (
	passingJS = "test('good', () => {})\n"
	failingJS = "test('bad', () => { throw new Error('no') })\n"
)

func TestNoFormOfAScriptHidesAFailure(t *testing.T) {
	r := jsProject(t, "tool/.bedsit.toml", "test.command = 'true'", "web/a.test.js", failingJS)
	for script, want := range map[string]string{
		"jest --reporters default summary --watchAll false": "FAILED: 1 passed, 1 failed",
		"jest; echo done":                             "FAILED: 1 passed, 1 failed",
		"jest --onlyChanged":                          "FAILED: 1 passed, 1 failed",
		"vitest --globals --coverage=false --changed": "FAILED: 1 passed, 1 failed",
		"jest typo":                                   "ERROR: 1 passed",
	} {
		r.write("web/package.json", `{"scripts": {"test": "`+script+`"}}`)
		r.run(args{}, want)
	}
}

func TestAForgottenOnlyIsNoPass(t *testing.T) {
	r := jsProject(t, "package.json", `{"scripts": {"test:unit": "jest"}}`, "a.test.js", failingJS+"test.only('focus', () => {})")
	r.run(args{}, "ERROR: 1 passed", "Remove the .only")
	r.run(args{Files: []string{"a.test.js"}}, "PASSED: 1 passed")
	r.write("package.json", `{"scripts": {"test": "bun test"}}`)
	r.caller.Env = r.caller.Env.Without("CI") // with it, Bun refuses by itself
	r.run(args{}, "ERROR: 1 passed", "Remove the .only")
}

func TestAPackageRunsIfTheTopRanOnlyAPartOfIt(t *testing.T) {
	r := jsProject(t, "package.json", `{"jest": {"projects": ["<rootDir>/a/unit.js"]}}`, "a/unit.js", "module.exports = { testMatch: ['**/a.test.js'] }",
		"a/package.json", `{"scripts": {"test": "jest"}}`, "a/a.test.js", passingJS)
	r.run(args{}, "PASSED: 1 passed")
	r.write("a/b.test.js", failingJS)
	r.run(args{}, "FAILED")
}

func TestTheStepsAroundARunner(t *testing.T) {
	r := jsProject(t, "package.json", `{"scripts": {"pretest": "test -z \"$BROKEN\"", "test": "npm test -ws"}}`,
		"a/package.json", `{"scripts": {"test": "jest --coverage && rm -r coverage"}}`, "a/a.test.js", passingJS,
		"b/package.json", `{"scripts": {"test": "test \"$CI\" = true"}}`)
	r.caller.Env = r.caller.Env.Without("CI")
	r.with("BROKEN=1").run(args{}, "ERROR: 2 passed, 0 failed")
	r.run(args{History: frame.HistoryFailed}, "PASSED: 2 passed")
	r.run(args{}, "PASSED: 2 passed")
	r.wroteNothing()
}

func TestYarnWithoutNodeModules(t *testing.T) {
	r := newRig(t, ".gitignore", ".yarn\n.pnp.*\n", "yarn.lock", "",
		"package.json", `{"workspaces": ["p/*"], "scripts": {"test": "yarn workspaces foreach -A --exclude . run test"}, "devDependencies": {"vitest": "workspace:*"}}`,
		"p/lib/package.json", `{"name": "lib"}`, "p/lib/index.js", "",
		// This only passes its arguments to the real Vitest, so that the install needs no registry.
		"p/vitest/package.json", `{"name": "vitest", "bin": "bin.js"}`,
		"p/vitest/bin.js", "process.exit(require('child_process').spawnSync(process.env.REAL, process.argv.slice(2), { stdio: 'inherit', env: { ...process.env, NODE_OPTIONS: '' } }).status)",
		"p/a/package.json", `{"name": "a", "scripts": {"test": "node -r lib -e 0 && node --test"}, "dependencies": {"lib": "workspace:*"}}`,
		"p/a/a.test.js", "require('lib'); require('node:test')('a', () => {})",
		"p/b/package.json", `{"name": "b", "scripts": {"test": "vitest --globals"}}`, "p/b/b.test.js", failingJS)
	js, yarn := tools(t, "5.1.2"), realhost.Install(t, "@yarnpkg/cli-dist@4.19.0")
	r = r.with("PATH="+yarn.Bin()+":"+js.Bin()+":"+os.Getenv("PATH"), "REAL="+js.Bin()+"/vitest",
		"HOME="+r.outside, "YARN_ENABLE_TELEMETRY=0", "YARN_ENABLE_IMMUTABLE_INSTALLS=0", "YARN_ENABLE_NETWORK=0")
	install := exec.Command(yarn.Bin()+"/yarn", "install")
	install.Dir, install.Env = r.repo, r.caller.Env
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	r.run(args{}, "FAILED: 1 passed, 1 failed", "project: p/a (node): 1 passed", "bad (p/b/b.test.js:1)")
}

func TestAnNxTarget(t *testing.T) {
	r := newRig(t, ".gitignore", "node_modules\n", "package.json", `{"scripts": {"test": "nx run-many -t test"}}`, "nx.json", "{}",
		"libs/a/project.json", `{"name": "sum", "targets": {"test": {"command": "test -z \"$BROKEN\""}}}`).with("HOME=" + t.TempDir())
	r.must(os.Symlink(realhost.Install(t, "nx@24.2.1").Modules(), r.repo+"/node_modules"))
	r.run(args{}, "PASSED: 1 passed", "(nx)", "clean")
	r.with("BROKEN=1").run(args{}, "FAILED", "nx run sum:test", "clean")
}

const unittestTests = `import unittest, app, helper
class Sum(unittest.TestCase):
    def test_adds(self): print("of the pass")
    def test_carries(self):
        for n in 1, 2:
            with self.subTest(n):
                print("of the failure"); self.assertEqual(n, 1)
    @unittest.skip("later")
    def test_later(self): pass
`

// venv makes an environment with nothing installed, and returns the folder for its packages.
func (r rig) venv() string {
	r.must(exec.Command("/usr/bin/python3", "-m", "venv", "--without-pip", r.repo+"/.venv").Run())
	r.write(".git/info/exclude", ".venv\n")
	folders, _ := filepath.Glob(r.repo + "/.venv/lib/*/site-packages")
	return folders[0]
}

func TestUnittestNeedsNoPytest(t *testing.T) {
	r := newRig(t, "app.py", "", "tests/helper.py", "", "tests/test_sum.py", unittestTests)
	r.venv()
	r.run(args{}, "FAILED: 1 passed, 1 failed, 1 skipped", "(unittest)", "Sum::test_carries (tests/test_sum.py:7)", "It printed:\n    of the failure")
	r.run(args{History: frame.HistoryFailed}, "FAILED: 0 passed, 1 failed, 0 skipped")
	r.run(args{Name: "adds"}, "PASSED: 1 passed")
	r.write("pkg/__init__.py", "", "pkg/tests.py", "import missing", "tests/testSum.py", unittestTests, "testserver.py", "raise SystemExit")
	r.run(args{}, "ERROR: 2 passed, 2 failed", "Cannot be imported: pkg/tests.py")
}

func TestPythonTestsTheTreeAndNoInstalledCopy(t *testing.T) {
	r := newRig(t, "pyproject.toml", "[build-system]", "src/app/__init__.py", "GOOD = False",
		"tests/test_a.py", "import app, unittest\nclass A(unittest.TestCase):\n    def test_a(self): assert app.GOOD")
	r.must(os.WriteFile(r.venv()+"/app.py", []byte("GOOD = True"), 0o600))
	r.run(args{}, "FAILED: 0 passed, 1 failed")
}

func TestPytestImportsFromTheProjectsFolder(t *testing.T) {
	r := newRig(t, "pytest.ini", "", "src/__init__.py", "", "src/email.py", "", "tests/test_a.py", "import email.message, src.email\ndef test_a(): pass",
		".bedsit.toml", "test.exclude = ['examples/*']", "examples/a/requirements.txt", "", "examples/a/test_b.py", "import missing")
	r.run(args{}, "PASSED: 1 passed", "did not run: examples/a")
	r.in(r.worktree(r.outside+"/side")).run(args{}, "PASSED: 1 passed")
}

func TestTheCommandsOfDjangoAndOfAMakefileBesideARunner(t *testing.T) {
	r := newRig(t, "site/manage.py", "import sys; sys.exit('django ' + sys.argv[1])", "site/app/tests.py", "def test",
		"Makefile", "test:\n\t./missing\n", "tests/test_sum.c", "", "requirements.txt", "", "tools/test_a.py", "def test_a(): pass")
	r.run(args{}, "FAILED: 1 passed, 2 failed", "project: . (make test): 0 passed, 1 failed", "project: site (django)", "django test")
}

func TestACargoMemberThatIsNotListed(t *testing.T) {
	r := newRig(t, "Cargo.toml", "\uFEFF[workspace]\r\n[package]\r\nname = 'top'\r\n[dependencies]\r\ninner = { path = 'inner' }\r\n", "src/main.rs", "fn main() {}",
		"inner/Cargo.toml", "[package]\nname = 'inner'\n", "inner/src/lib.rs", "#[test] fn bad() { panic!() }")
	r.run(args{Files: []string{"inner"}}, "FAILED: 0 passed, 1 failed", "bad (inner/src/lib.rs:1)")
}

func TestJestCompilesAFileOnce(t *testing.T) {
	r := jsProject(t, "jest.config.js", "module.exports = { transform: { 'test.js$': './count.js' } }", "a.test.js", passingJS,
		"count.js", "exports.process = (code) => { require('fs').appendFileSync(process.env.OUT + '/compiled', 'x'); return { code } }")
	for _, a := range []args{{}, {Files: []string{"a.test.js"}}} {
		r.run(a, "PASSED")
		first := r.out("compiled")
		r.run(a, "PASSED")
		if first == "" || r.out("compiled") != first {
			t.Fatalf("%+v: it was compiled %d times, then %d", a, len(first), len(r.out("compiled")))
		}
	}
}
