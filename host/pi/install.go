package pi

import (
	"path/filepath"

	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Setup describes the install for a host that runs with env. It is one file, all of it ours.
func (h Host) Setup(env []string) setup.Host {
	path := h.ExtensionPath(setup.Getenv(env))
	return setup.Host{
		Name:  string(h),
		Title: string(h),
		Dir:   filepath.Dir(filepath.Dir(path)),
		Files: []setup.File{extension.File(path)},
	}
}

// Refresh replaces an extension that an earlier release installed for the running binary.
func (h Host) Refresh(env []string, running string) error {
	return extension.Refresh(h.ExtensionPath(setup.Getenv(env)), running)
}
