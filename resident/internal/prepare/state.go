package prepare

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// stateFile lies in git's own folder for the worktree, and so goes when that does.
const stateFile = "bedsit-ready.json"

type state struct {
	Report
	// Stamps has the stamp of each item that has been copied, by name.
	Stamps map[string]string `json:"stamps"`
	// Placed has the time, in nanoseconds, at which each copy of dependencies was moved in whole.
	Placed map[string]int64 `json:"placed"`
	// Submodules are those that were filled, if every one was cloned from a source.
	Submodules []string `json:"submodules"`
}

// readState returns the zero state for a worktree that was never prepared.
func readState(gitDir string) state {
	var s state
	if gitDir == "" || json.Unmarshal(readFile(filepath.Join(gitDir, stateFile)), &s) != nil {
		return state{}
	}
	return s
}

// write does not sync: if the file is lost, the copies go to the trash at removal.
func (s state) write(gitDir string) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	path := filepath.Join(gitDir, stateFile)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// ReportOf returns the last report on the worktree that holds dir, or the zero one.
func ReportOf(dir string) Report {
	for ; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		report := readState(git.LinkedDir(dir)).Report
		if report.Port != 0 || len(report.Missing) > 0 {
			return report
		}
	}
	return Report{}
}

// Briefing tells an agent that works in dir of its ports and of what its
// worktree lacks. It is "" outside the worktrees that have been prepared.
func Briefing(dir string) string {
	report := ReportOf(dir)
	var lines []string
	if report.Port != 0 {
		lines = append(lines, fmt.Sprintf("The ports %d to %d belong to your worktree. Use them for servers, so that other agents' do not collide.",
			report.Port, report.Port+blockSize-1))
	}
	if len(report.Missing) > 0 {
		lines = append(lines, "When your worktree was added, this was reported:\n- "+strings.Join(report.Missing, "\n- "))
	}
	return strings.Join(lines, "\n")
}
