package pi

import (
	"errors"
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
		Files: []setup.File{{
			Path:  path,
			Holds: "extension",
			Add: func(binary string) setup.Edit {
				return func(text []byte) ([]byte, error) {
					if _, ours := binaryOf(text); len(text) > 0 && !ours {
						return nil, errors.New("not written by bedsit, and in its extension's place")
					}
					return Extension(binary), nil
				}
			},
			Remove: func(string) setup.Edit {
				return func(text []byte) ([]byte, error) {
					if _, ours := binaryOf(text); ours {
						return nil, nil
					}
					return text, nil
				}
			},
			Binary: func(text []byte, _ string) string {
				binary, _ := binaryOf(text)
				return binary
			},
		}},
	}
}
