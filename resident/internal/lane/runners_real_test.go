//go:build realhosts

package lane_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

const vitestTests = `import { describe, expect, test } from 'vitest'
describe('sum', () => {
  test('adds', { tags: ['fast'] }, () => {})
  test('carries (1+9)', () => { expect({ sum: 11 }).toEqual({ sum: 10 }) })
  test.skip('later', () => {})
})
`

// tools are the JavaScript runners and package managers, on Node 22.
func tools(t testing.TB, vitest string) realhost.Prefix {
	if vitest != "5.1.2" {
		return realhost.Install(t, "vitest@"+vitest, "vite@7.3.1", "node@22.24.0")
	}
	return realhost.Install(t, "vitest@5.1.2", "@vitest/coverage-v8@5.1.2", "vite@7.3.1", "node@22.24.0", "jest@30.5.2", "bun@1.5.0", "pnpm@12.31.0")
}

// linkTools gives a checkout a node_modules of its own.
func linkTools(t testing.TB, dir string, from realhost.Prefix) {
	for _, name := range []string{".bin", "vitest", "@vitest", "jest"} {
		if err := cmp.Or(os.MkdirAll(dir+"/node_modules", 0o755), os.Symlink(filepath.Join(from.Modules(), name), filepath.Join(dir, "node_modules", name))); err != nil {
			t.Fatal(err)
		}
	}
}

// install also puts the tools on the PATH.
func (r rig) install(dir string, from realhost.Prefix) rig {
	linkTools(r, dir, from)
	return r.with("PATH=" + from.Bin() + ":" + os.Getenv("PATH"))
}

func jsProject(t *testing.T, files ...string) rig {
	r := newRig(t, append(files, ".gitignore", "node_modules\n")...)
	return r.install(r.repo, tools(t, "5.1.2"))
}

func vitestProject(t *testing.T, version string, files ...string) rig {
	r := newRig(t, append(files, "package.json", `{"type": "module", "devDependencies": {"vitest": "*"}}`, ".gitignore", "node_modules\n",
		"vitest.config.js", "export default { test: { name: 'unit', tags: [{ name: 'fast' }] } }")...)
	return r.install(r.repo, tools(t, version))
}

func TestVitest(t *testing.T) {
	r := vitestProject(t, "5.1.2", "src/sum.test.js", vitestTests)
	r.run(args{}, "FAILED: 1 passed, 1 failed, 1 skipped", "clean", "[new-failure] sum > carries (1+9) (src/sum.test.js:4)",
		`+   "sum": 11`, "files `src/sum.test.js`, name `carries \\(1\\+9\\)$`")
	r.run(args{Files: []string{"src/sum.test.js"}, Name: `carries \(1\+9\)$`}, "FAILED: 0 passed, 1 failed", "[persistent]")
	r.run(args{Project: "unit", Tags: []string{"fast"}}, "PASSED: 1 passed")
	for _, a := range []args{{Name: "nothing"}, {Files: []string{"true"}}, {Project: "nothing"}} {
		r.run(a, "NO-MATCH")
	}
	r.in(r.worktree(r.repo+"/.claude/worktrees/x")).run(args{}, "ERROR", "not installed in this working tree", "npm install")
}

func TestVitestKeepsToItsWorktree(t *testing.T) {
	r := vitestProject(t, "5.1.2", "lib/package.json", `{"name": "lib", "type": "module"}`, "lib/index.js", "export const good = true",
		"a.test.js", "import { expect, test } from 'vitest'\nimport { good } from 'lib'\ntest('good', () => expect(good).toBe(true))")
	r.must(os.Symlink("../lib", r.repo+"/node_modules/lib"))
	side := r.worktree(r.repo + "/.claude/worktrees/x (1)")
	r.must(os.WriteFile(side+"/lib/index.js", []byte("export const good = false"), 0o600))
	r.run(args{Files: []string{"a.test", "typo.test.js"}}, "ERROR: 1 passed, 0 failed", "No test file matches typo.test.js.")

	r.must(os.Symlink(r.repo+"/node_modules", side+"/node_modules"))
	r.in(side).run(args{}, "ERROR", side+"/node_modules/lib leads to "+r.repo+"/lib")
	r.must(os.Remove(side + "/node_modules"))
	r.install(side, tools(t, "5.1.2"))
	r.in(side).run(args{}, "ERROR", r.repo+"/node_modules/lib leads to "+r.repo+"/lib")
	r.must(os.Symlink("../lib", side+"/node_modules/lib"))
	r.in(side).run(args{}, "FAILED: 0 passed, 1 failed")
}

func TestVitestCrashes(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"4.1.12", "5.1.2"} {
		t.Run(version, func(t *testing.T) { testVitestCrashes(t, version) })
	}
}

func testVitestCrashes(t *testing.T, version string) {
	r := vitestProject(t, version,
		"import.test.js", "import './missing.js'",
		"killed.test.js", "import { test } from 'vitest'\ntest('dies', () => { process.kill(process.pid, 'SIGKILL') })\ntest('never', () => {})",
		"stray.test.js", "import { test } from 'vitest'\ntest('ok', async () => { Promise.reject(new Error('stray')); await new Promise(r => setTimeout(r, 20)) })")
	r.run(args{Files: []string{"import.test.js"}}, "ERROR", "Failed outside its tests: import.test.js", "missing.js")
	r.run(args{Files: []string{"killed.test.js"}}, "ERROR: 0 passed, 0 failed", "Worker exited unexpectedly")
	r.run(args{Files: []string{"stray.test.js"}}, "ERROR: 1 passed, 0 failed", "outside any test", "Error: stray")
	r.must(os.Remove(r.repo + "/node_modules/.bin"))
	r.must(os.Mkdir(r.repo+"/node_modules/.bin", 0o755))
	r.must(os.Symlink("../.pnpm/gone/vitest.mjs", r.repo+"/node_modules/.bin/vitest"))
	r.run(args{}, "ERROR", "vitest is missing", "npm install")
}

const pytestTests = `import os, pytest
class TestSum:
    @pytest.mark.parametrize("n", [1, 2])
    def test_one(self, n):
        assert n == 1
@pytest.mark.slow
def test_slow(): pass
@pytest.mark.skip
def test_later(): pass
def test_trouble():
    exec(os.environ.get("TROUBLE", ""))
`

func TestPytest(t *testing.T) {
	r := newRig(t, "tests/test_sum.py", pytestTests)
	r.run(args{}, "FAILED: 3 passed, 1 failed, 1 skipped", "[new-failure] TestSum::test_one[2] (tests/test_sum.py:5)",
		"assert 2 == 1", "files `tests/test_sum.py::TestSum::test_one[2]`")
	r.run(args{Files: []string{"tests/test_sum.py::TestSum::test_one[2]"}}, "FAILED: 0 passed, 1 failed", "[persistent]", "clean")
	r.run(args{Project: "tests", Tags: []string{"slow|fast", "!skip"}}, "PASSED: 1 passed, 0 failed, 0 skipped")
	r.run(args{Name: "nothing"}, "NO-MATCH")
	r.run(args{Files: []string{"tests/test_sum.py::test_nothing"}}, "NO-MATCH")
	trouble := args{Name: "slow or trouble"}
	r.with("TROUBLE=os._exit(0)").run(trouble, "ERROR", "no report")
	r.with("TROUBLE=pytest.exit('bye', returncode=0)").run(trouble, "ERROR")
	r.with("VIRTUAL_ENV="+r.outside).run(args{}, "ERROR", "python is missing", "Install pytest")
	r.write("tests/test_broken.py", "import missing")
	r.run(args{}, "ERROR", "Cannot be collected: tests/test_broken.py", "No module named 'missing'")
}

func TestPytestImportsTheWorktreesOwnCode(t *testing.T) {
	r := newRig(t, "pytest.ini", "", "src/app.py", "GOOD = True", "tests/test_app.py", "import app\ndef test_good(): assert app.GOOD")
	r = r.with("PYTHONPATH=" + r.repo + "/src") // as an editable install of the main checkout would
	side := r.worktree(r.outside + "/side")
	r.must(os.WriteFile(side+"/src/app.py", []byte("GOOD = False"), 0o600))
	r.run(args{}, "PASSED")
	r.in(side).run(args{}, "FAILED")
}

func TestPytestWithTheEnvironmentOfAnotherWorktree(t *testing.T) {
	r := newRig(t, "pytest.ini", "", "libs/app/app.py", "GOOD = True", "tests/test_app.py", "import app\ndef test_good(): assert app.GOOD")
	install := exec.Command("sh", "-ec", `python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages
		echo "$0/libs/app" >app.pth; /usr/bin/python3 -c 'import pytest; print(pytest.__path__[0] + "/..")' >pytest.pth`, r.repo)
	install.Dir, install.Env = r.repo, []string{"PATH=/usr/bin:/bin"}
	r.must(install.Run())
	side := r.worktree(r.repo + "/trees/side")
	r.must(os.Symlink(r.repo+"/.venv", side+"/.venv"))
	r.must(os.WriteFile(side+"/libs/app/app.py", []byte("GOOD = False"), 0o600))
	r.run(args{}, "PASSED: 1 passed")
	r.in(side).run(args{}, "FAILED: 0 passed, 1 failed")
}

func TestEveryRunnerOfAFolderRuns(t *testing.T) {
	r := goProject(t, "pytest.ini", "", "tests/test_sum.py", pytestTests)
	r.run(args{}, "FAILED: 6 passed, 3 failed, 2 skipped", "(go, pytest)")
	r.run(args{Files: []string{"tests/test_sum.py"}}, "FAILED: 3 passed, 1 failed")
}

func TestATimeoutNamesTheGoTestThatHangs(t *testing.T) {
	r := goProject(t).with("TROUBLE=hang")
	// How long the build takes depends on the machine.
	for timeout := 2.0; timeout < 100; timeout *= 2 {
		run := r.run(args{Name: "Good|Trouble", Timeout: timeout}, "TIMEOUT")
		if strings.Contains(run.Errors[0].Message, "example.com/app/calc during TestTrouble") && run.Summary.Passed == 1 {
			return
		}
	}
	t.Fatal("no timeout named it")
}
