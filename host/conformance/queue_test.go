//go:build realhosts

package conformance

import (
	"encoding/json"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func (s *stage) approvals() (rows []approval) {
	s.t.Helper()
	rig.Must(s.t, json.Unmarshal([]byte(s.bedsit("approvals", "--json")), &rows))
	return rows
}
