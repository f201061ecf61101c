package runner

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestATestScriptIsTakenApartOnlyWhereThatIsSafe(t *testing.T) {
	others := map[string]string{"unit": "jest --ci", "loop": "npm run loop", "piped": "jest | tee log"}
	for text, want := range map[string]string{
		`vitest`: "[] [] [vitest] [] []",
		`tsc && cross-env A="x y" npx vitest run src && size`: `[tsc] [A=x y] [vitest] [run src] [size]`,
		`NODE_OPTIONS="$NODE_OPTIONS --x" jest`:               "[] [NODE_OPTIONS=$NODE_OPTIONS --x] [jest] [] []",
		`node --vm node_modules/jest/bin/jest.js -i`:          "[] [] [node --vm node_modules/jest/bin/jest.js] [-i] []",
		`c8 node --import tsx --test 'a/**/*.{js,ts}'`:        "[] [] [c8 node] [--import tsx --test a/**/*.{js,ts}] []",
		`npm run unit -- -i`:                                  "[] [] [jest] [--ci -i] []",
		`rm out; jest; echo done`:                             "[rm out || true] [] [jest] [] [echo done]",
		`node -e "a;b" && jest`:                               `[node -e "a;b"] [] [jest] [] []`,
		`echo 'no tests; yet'`:                                "none",
		`jest; code=$?; rm out; exit $code`:                   "whole",
		`if test -e a; then jest; fi`:                         "whole",
		`yarn workspaces foreach -A run test`:                 "delegates []",
		`npm run unit`:                                        "[] [] [jest] [--ci] []",

		`echo "Error: no test specified" && exit 1`: "none",
		`pnpm -r test`:                       "delegates []",
		`make && turbo run test`:             "delegates [make]",
		`turbo run test test:e2e --continue`: "delegates [turbo run test:e2e --continue]",
		`turbo test --filter web`:            "delegates []",
		`npx nx run-many -t lint test`:       "delegates [npx nx run-many -t lint]",
		`mocha`:                              "whole",
		`eslint --plugin jest .`:             "whole",
		`cd app && jest`:                     "whole",
		`jest || true`:                       "whole",
		`jest $FLAGS`:                        "whole",
		`npm run piped`:                      "whole",
		`npm run loop`:                       "whole",
		`docker run app npx jest`:            "whole",
		`echo skipping && ./check`:           "whole",
	} {
		others["test"] = text
		got := "none"
		switch s := readScript(manifest{Scripts: others}); {
		case len(s.calls) == 1:
			c := s.calls[0]
			got = fmt.Sprint(c.before, c.env, c.program, c.args, c.after)
		case s.delegates:
			got = fmt.Sprint("delegates ", s.steps)
		case s.runsWhole():
			got = "whole"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAMakeTargetIsReplacedOnlyIfItDoesNothingElse(t *testing.T) {
	for text, want := range map[string]bool{
		"test: go js\ngo:\n\t@cd api && go test ./...\njs: ; $(MAKE) -C web test\n": true,
		"test:\n\tgo test ./...\n\t./smoke.sh\n":                                    false,
		"test: build\n\tpytest\nbuild:\n\tcc a.c\n":                                 false,
		"test: $(SUITES)\n": false,
	} {
		if got := onlyDelegates(readRules(text), "test"); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestTheTasksBeforeTheTests(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"turbo.json": `{"tasks": {"test": {"dependsOn": ["^build", "build", "^test"]}}} // a comment` + "\n",
		"nx.json":    `{"targetDefaults": {"test": {"dependsOn": ["^build", {"target": "gen"}]}}}`,
	} {
		if err := os.WriteFile(dir+"/"+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for script, want := range map[string]string{"turbo test": "[turbo run build]", "nx run-many -t test": "[nx run-many -t build gen]", "pnpm -r test": "[]"} {
		if got := fmt.Sprint(buildsBeforeTests(dir, script)); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}

func TestTheValuesOfFlagsAreNoPaths(t *testing.T) {
	list := parseOptions(strings.Fields("a --reporters x y --watch false b --config c d --coverage=false"), "--reporters... --config")
	if got := fmt.Sprint(list.paths(), list.turnsOn("--watch"), list.turnsOn("--coverage"), list.turnsOn("--config")); got != "[a b d] false false true" {
		t.Fatal(got)
	}
}

func TestCargoMembers(t *testing.T) {
	dir := t.TempDir()
	text := "[dependencies]\nserde = '1'\nlog.workspace = true\nused = { path = './used' }\n[workspace]\nmembers = ['crates/*']\nexclude = ['./crates/old']\n"
	if err := os.WriteFile(dir+"/Cargo.toml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for folder, want := range map[string]bool{"used": true, "crates/a": true, "crates/old": false, "other": false} {
		if got := isCargoMember(dir, dir+"/"+folder); got != want {
			t.Errorf("%s: got %v", folder, got)
		}
	}
}
