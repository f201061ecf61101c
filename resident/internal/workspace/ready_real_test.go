//go:build realhosts

package workspace

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// setUpReal gives the package managers an empty home, and no registry. Every package is local.
func setUpReal(t *testing.T, folders ...string) *fixture {
	f := setUp(t)
	// The project lies at another depth than its worktrees, as it does for users.
	moved := filepath.Join(gittest.Dir(t), "project")
	f.ok(os.Rename(f.repo, moved))
	f.repo, f.caller.Dir = moved, moved
	f.caller.Env = f.caller.Env.With("HOME="+gittest.Dir(t), "PATH="+strings.Join(append(folders, os.Getenv("PATH")), ":"),
		"npm_config_registry=http://127.0.0.1:1", "npm_config_update_notifier=false", "npm_config_audit=false", "DO_NOT_TRACK=1",
		"YARN_ENABLE_TELEMETRY=0", "PIP_NO_INDEX=1", "PIP_DISABLE_PIP_VERSION_CHECK=1", "UV_OFFLINE=1", "GOPROXY=off", "CARGO_NET_OFFLINE=true")
	return f
}

func (f *fixture) writeAll(files map[string]string) {
	for name, text := range files {
		f.write(f.repo, name, text)
	}
}

// runsItsOwnCode commits the project, adds a worktree and changes "main" to "mine" in its
// file code. The command test must print that word, and change nothing in the source.
func (f *fixture) runsItsOwnCode(code, test string) {
	f.Helper()
	f.git(f.repo, "add", ".")
	f.git(f.repo, "commit", "--message", "Start")
	added := f.added(AddRequest{Branch: "x"})
	f.lacks(added.Missing)
	f.equal(f.git(added.Path, "status", "--porcelain"), "")
	f.trashed(f.removed("x", false), "")

	path := f.add("x")
	text, err := os.ReadFile(filepath.Join(path, code))
	f.ok(err)
	f.write(path, code, strings.Replace(string(text), `"main"`, `"mine"`, 1))
	says := func(dir, word string) {
		f.Helper()
		out := f.shell(dir, test)
		if !strings.Contains(out, "dep+"+word) {
			f.Fatalf("the test in %s printed: %s", dir, out)
		}
	}
	// With the source out of the way, nothing can be loaded from it.
	f.ok(os.Rename(f.repo, f.repo+"-away"))
	says(path, "mine")
	f.equal(exists(f.repo), false)
	f.ok(os.Rename(f.repo+"-away", f.repo))
	f.equal(f.shell(path, "grep -rIlF --exclude=.git --exclude='*.log' "+f.repo+" . || true"), "")
	says(f.repo, "main")
}

func TestRealNodeWorkspaces(t *testing.T) {
	t.Parallel()
	tools := realhost.Install(t, "node@22.24.0", "pnpm@12.31.0", "bun@1.5.0", "yarn@1.22.22").Bin()
	berry := realhost.Install(t, "@yarnpkg/cli-dist@4.19.0").Bin()
	for name, c := range map[string]struct{ tools, install, test, sibling string }{
		"npm":                {tools, "npm install --offline --legacy-peer-deps", "npm test", "*"},
		"pnpm":               {tools, "pnpm install", "pnpm test", "workspace:*"},
		"Bun":                {tools, "bun install", "bun run test", "workspace:*"},
		"Yarn 1":             {tools, "yarn install", "yarn test", "*"},
		"Yarn, Plug'n'Play":  {berry, "yarn install", "yarn test", "workspace:*"},
		"Yarn, node_modules": {berry, "echo 'nodeLinker: node-modules' >.yarnrc.yml; yarn install", "yarn test", "workspace:*"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUpReal(t, c.tools, tools)
			f.writeAll(map[string]string{
				".gitignore":              "node_modules\n.pnp.*\n.yarn\n",
				"web/package.json":        `{"name": "top", "private": true, "workspaces": ["app", "lib"]}`,
				"web/pnpm-workspace.yaml": "packages: [app, lib]\n",
				"web/lib/package.json":    `{"name": "lib", "version": "1.0.0"}`,
				"web/lib/index.js":        `module.exports = "main"`,
				"web/app/package.json": `{"name": "app", "version": "1.0.0", "scripts": {"test": "check"},
					"dependencies": {"lib": "` + c.sibling + `", "dep": "file:../dep.tgz"}}`,
				"web/app/test.js": `console.log(require("dep") + "+" + require("lib"))`,
				// A peer makes Yarn give the package a virtual path.
				"package/package.json": `{"name": "dep", "version": "1.0.0", "bin": {"check": "check.js"},
					"peerDependencies": {"peer": "*"}, "peerDependenciesMeta": {"peer": {"optional": true}}}`,
				"package/index.js": `module.exports = "dep"`,
				"package/check.js": "#!/usr/bin/env node\nrequire(process.cwd() + '/test.js')",
			})
			f.shell(f.repo, "chmod +x package/check.js && tar czf web/dep.tgz package && rm -r package && cd web && "+c.install)
			f.runsItsOwnCode("web/lib/index.js", "cd web/app && "+c.test)
		})
	}
}

// backend builds an editable wheel as Hatch and Flit do, with a .pth file. There is no index to get those from.
const backend = `import os, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(os.path.join(folder, "app-1-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("app.pth", os.path.abspath("src") + "\n")
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: app\nVersion: 1\nRequires-Dist: dep\n")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return "app-1-py3-none-any.whl"
`

func TestRealPython(t *testing.T) {
	t.Parallel()
	// Not through a version manager's shim, which needs the user's home.
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ install, test string }{
		"pip": {string(python) + " -m venv venv && venv/bin/pip install dep-1-py3-none-any.whl -e .", ". venv/bin/activate && check"},
		"uv":  {"uv sync --python " + string(python), ".venv/bin/check && uv run check"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUpReal(t)
			f.writeAll(map[string]string{
				".gitignore": "venv\n__pycache__\n", "api/backend.py": backend, "api/src/app.py": `word = "main"`,
				"api/pyproject.toml": `project = {name = "app", version = "1", dependencies = ["dep"]}
					build-system = {requires = [], build-backend = "backend", backend-path = ["."]}
					tool.uv.sources.dep = {path = "dep-1-py3-none-any.whl"}`,
			})
			file, err := os.Create(f.repo + "/api/dep-1-py3-none-any.whl")
			f.ok(err)
			wheel := zip.NewWriter(file)
			for name, text := range map[string]string{
				"dep.py":                           "def main():\n    import app\n    print('dep+' + app.word)\n",
				"dep-1.dist-info/METADATA":         "Metadata-Version: 2.1\nName: dep\nVersion: 1\n",
				"dep-1.dist-info/WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
				"dep-1.dist-info/entry_points.txt": "[console_scripts]\ncheck = dep:main\n",
				"dep-1.dist-info/RECORD":           "",
			} {
				entry, err := wheel.Create(name)
				f.ok(err)
				_, err = entry.Write([]byte(text))
				f.ok(err)
			}
			f.ok(wheel.Close())
			f.ok(file.Close())
			f.shell(f.repo+"/api", c.install)
			f.runsItsOwnCode("api/src/app.py", "cd api && "+c.test)
		})
	}
}

func TestRealCargoWorkspace(t *testing.T) {
	// Not through rustup, which needs the user's home.
	root, err := exec.Command("rustc", "--print", "sysroot").Output()
	if err != nil {
		t.Fatal(err)
	}
	f := setUpReal(t, strings.TrimSpace(string(root))+"/bin")
	f.writeAll(map[string]string{
		".gitignore": "target\nvendor\n.cargo\nCargo.lock\n", "Cargo.toml": "[workspace]\nmembers = ['app']\n",
		".cargo/config.toml":              "source.crates-io.replace-with = 'here'\nsource.here.directory = 'vendor'\n",
		"vendor/dep/Cargo.toml":           "[package]\nname = 'dep'\nversion = '1.0.0'\n",
		"vendor/dep/.cargo-checksum.json": `{"files": {}}`,
		"vendor/dep/src/lib.rs":           `pub const WORD: &str = "dep";`,
		"app/Cargo.toml":                  "[package]\nname = 'app'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\ndep = '1'\n",
		"app/src/lib.rs":                  `#[test] fn says() { println!("{}+{}", dep::WORD, "main") }`,
	})
	const test = "cargo test --lib -- --nocapture"
	f.shell(f.repo, test)
	f.runsItsOwnCode("app/src/lib.rs", test)
}

func TestRealGoWithAnIgnoredVendorFolder(t *testing.T) {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	f := setUpReal(t)
	f.caller.Env = f.caller.Env.With("GOCACHE="+strings.TrimSpace(string(cache)), "CGO_ENABLED=0")
	f.shell(f.repo, "go telemetry off")
	f.writeAll(map[string]string{
		".gitignore": "vendor\n", "dep/go.mod": "module example.com/dep\n", "dep/dep.go": "package dep\nconst Word = \"dep\"\n",
		"app/go.mod":      "module app\ngo 1.22\nrequire example.com/dep v1.0.0\nreplace example.com/dep => ../dep\n",
		"app/app_test.go": `package app; import ("testing"; "example.com/dep"); func TestSays(t *testing.T) { t.Log(dep.Word + "+" + "main") }`,
	})
	f.shell(f.repo, "cd app && go mod vendor && rm -r ../dep")
	f.runsItsOwnCode("app/app_test.go", "cd app && go test -v -vet=off")
}

func TestRealLFS(t *testing.T) {
	f := setUpReal(t)
	f.shell(f.repo, "git lfs install --local && git lfs track '*.bin' && echo large >a.bin && git add . && git commit -m Start")
	added := f.added(AddRequest{Branch: "x"})
	f.lacks(added.Missing)
	f.holds(added.Path, "a.bin", "large\n")
	f.commit(added.Path, "a.bin", "larger\n")
	f.equal(strings.Contains(f.git(added.Path, "cat-file", "blob", "HEAD:a.bin"), "oid sha256:"), true)
	f.merged("x", "")
	f.trashed(f.removed("x", false), "")
}
