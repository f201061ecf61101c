package mail

import (
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Settings are the user's settings and those of some projects, as they were read at one moment.
type Settings []settingsFile

type settingsFile struct {
	project string // empty for the user's own
	path    string
	file    *settings.File
	err     error
}

// ReadSettings reads the user's settings and those of these projects. It may
// block on a project's folder, so unlike the other methods it must not run on the writer.
func (s *Store) ReadSettings(projects ...string) Settings {
	read := func(project, path string) settingsFile {
		file, err := s.cache.Read(path)
		return settingsFile{project, path, file, err}
	}
	all := Settings{read("", s.config)}
	for _, project := range projects {
		if project != "" {
			all = append(all, read(project, filepath.Join(project, settings.ProjectFile)))
		}
	}
	return all
}

// UseSettings makes these the settings that guards and briefings go by. It writes nothing to the ledger.
func (s *Store) UseSettings(read Settings) {
	for _, file := range read {
		s.settings[file.project] = file
	}
}

// settingsOf returns the user's settings and those of a role's project, as they were last used.
func (s *Store) settingsOf(role *claim.Role) Settings {
	projects := slices.Compact([]string{"", role.Project})
	all := make(Settings, len(projects))
	for i, project := range projects {
		file, read := s.settings[project]
		if !read { // which must not count as no limit
			file.err = frame.Errorf(frame.CodeInternal, "the settings of %s have not been read yet", role.Name).WithFix("try again")
		}
		all[i] = file
	}
	return all
}
