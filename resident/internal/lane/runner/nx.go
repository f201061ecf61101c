package runner

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
)

// This runner is for a project of an Nx workspace whose target "test" starts no known runner.
var _ = register(&runner{name: "nx", markers: []string{"project.json"}, find: findNx, lastResort: true, run: runNx})

// nxProject is what matters here of a project.json.
type nxProject struct {
	Name    string
	Targets struct{ Test json.RawMessage }
}

func readNxProject(dir string) (p nxProject) {
	_ = readJSONC(dir, "project.json", &p) // other tools have a file of this name too
	return p
}

func findNx(f folder) []Project {
	if readNxProject(f.dir).Targets.Test == nil || !slices.ContainsFunc(Upwards(f.dir, f.Top), func(dir string) bool { return exists(dir, "nx.json") }) {
		return nil
	}
	return []Project{{}}
}

func runNx(s *session) (int, error) {
	argv, err := s.packageProgram("nx")
	if err != nil {
		return 0, err
	}
	s.noteWholeRun()
	s.usePackagePrograms()
	s.env = s.env.With("NX_DAEMON=false", "NX_CACHE_DIRECTORY="+s.path("cache"), "NX_WORKSPACE_DATA_DIRECTORY="+s.path("data"))
	name := cmp.Or(readNxProject(s.dir).Name, readManifest(s.dir).Name, filepath.Base(s.dir))
	return runAsOneTest(s, "project.json", append(argv, "run", name+":test", "--skip-nx-cache"), s.installAdvice())
}
