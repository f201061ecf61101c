package resident

import (
	"os"
	"path/filepath"
)

// quietRoot holds an empty file for each busy role that is known to have no
// mail, which spares the hook after each tool call a connection.
func (s *sidecar) quietRoot() string { return filepath.Join(s.Place.Home, "quiet") }

// markQuiet returns the path of a role's file, or "" if it cannot be made.
func (s *sidecar) markQuiet(role string) string {
	p := s.presenceOf(role)
	if path := filepath.Join(s.quietRoot(), scratchName(role)); p.quiet == "" &&
		os.MkdirAll(s.quietRoot(), 0o700) == nil && os.WriteFile(path, nil, 0o600) == nil {
		p.quiet = path
	}
	return p.quiet
}

// endQuiet runs before the answer to whatever concerned the role, so no hook after a send can miss it.
func (p *presence) endQuiet() {
	if p != nil && p.quiet != "" {
		_ = os.Remove(p.quiet) // at worst the mail waits for the turn's end
		p.quiet = ""
	}
}
