package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/bedsit-dev/bedsit/resident/internal/lane/guard"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

// A session is one runner's part of a run.
type session struct {
	Job
	ctx        context.Context
	guard      *guard.Guard
	report     *report.Report
	log        io.Writer
	tail       *report.Clip // of the log
	unfinished []string
}

// exec runs a program to its end and returns its exit status. Advice says how to get it back if it is missing.
func (s *session) exec(argv []string, output io.Writer, advice string) (int, error) {
	name := filepath.Base(argv[0])
	cmd, err := s.Env.Command(s.ctx, s.Root, argv[0], argv[1:]...)
	if err != nil {
		return 0, fmt.Errorf("%s is missing or cannot be run (%w). %s", name, err, advice)
	}
	installed, _ := os.Stat(cmd.Path) // a program that is gone by now fails to start
	state, err := s.guard.Run(cmd, output)
	switch now, _ := os.Stat(cmd.Path); {
	case s.ctx.Err() != nil:
		return 0, errInterrupted
	case err != nil:
		return 0, fmt.Errorf("%s cannot be run, or its interpreter is gone (%w). %s", name, err, advice)
	case !state.Exited():
		return 0, fmt.Errorf("%s crashed (%s)", name, state)
	case !state.Success() && !os.SameFile(installed, now):
		return 0, fmt.Errorf("%s was replaced or removed during the run; let the install finish, then run again", cmd.Path)
	}
	return state.ExitCode(), nil
}

// reportPath is a new file in the run's own folder, so no earlier run can have written it.
func (s *session) reportPath(name string) string {
	return filepath.Join(s.guard.Temp, name+"-report.xml")
}

func readJUnit(path string, each func(*report.Testcase)) error {
	// Without O_NONBLOCK, a named pipe in the report's place would hold the lane for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("the report %s is not a regular file", path)
	}
	if err := report.ReadJUnit(file, each); err != nil {
		return fmt.Errorf("the report %s cannot be trusted: %w", path, err)
	}
	return nil
}

// targets joins the files and project filters for a runner whose projects are
// folders. Each path starts with "./", so none reads as a flag or a package.
func (s *session) targets() ([]string, error) {
	files, project := s.Filter.Files, filepath.Clean(s.Filter.Project)
	if s.Filter.Project != "" && !filepath.IsLocal(project) {
		return nil, errNoMatch
	} else if s.Filter.Project != "" && len(files) == 0 {
		files = []string{project}
	}
	var targets []string
	for _, file := range files {
		path := filepath.Clean(PathOf(file))
		if Within(path, project) && path != project {
			file, path = project, project
		}
		if !exists(s.Root, path) {
			s.report.Note(fmt.Sprintf("%s does not exist in the root.", path))
			return nil, errNoMatch
		}
		if Within(project, path) {
			targets = append(targets, "./"+file)
		}
	}
	if len(targets) == 0 && len(files) > 0 {
		return nil, errNoMatch
	}
	return targets, nil
}
