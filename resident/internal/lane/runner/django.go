package runner

import "slices"

// This runner is for a Django project that does not use pytest. Only manage.py can make its test database.
var _ = register(&runner{name: "django", language: []string{".py"}, markers: []string{"manage.py"}, find: findDjango, run: runDjango})

func findDjango(f folder) []Project {
	if !mentions(f.dir, "manage.py", "django") || f.usesPytest() {
		return nil
	}
	// A new app has a tests.py without tests.
	if !slices.ContainsFunc(f.find(f.dir, isPythonTest), func(file string) bool { return mentions(f.dir, file, "def test") }) {
		return nil
	}
	return []Project{{}}
}

func runDjango(s *session) (int, error) {
	s.noteWholeRun()
	s.preparePython()
	return runAsOneTest(s, "manage.py", []string{s.python(), "manage.py", "test", "--noinput"}, "Install Python 3, then run again.")
}
