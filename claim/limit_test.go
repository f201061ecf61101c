package claim

import (
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestACeilingThatNoHostEnforcesDoesNotHideItsModes(t *testing.T) {
	w := newWorld()
	for _, event := range []string{
		"reserve worker ticket=T runtime=auto",
		"hello 1 session=A ticket=T",
		"hello 2<1 session=B role=nested runtime=full-access",
		"as 3<1 role=reserved",
		"hello 4<3<1 session=C role=reserved runtime=full-access",
	} {
		w.play(strings.Fields(event))
		w.restart()
	}
	for name, reached := range map[string]frame.RuntimeMode{"worker": frame.RuntimeAuto, "nested": frame.FullAccess, "reserved": frame.FullAccess} {
		role := w.Role(name)
		if role.Modes().Runtime != frame.RuntimeAuto || role.ModesAtMost().Runtime != reached {
			t.Errorf("%s acts as %s and is written to as %s, want auto and %s", name, role.Modes(), role.ModesAtMost(), reached)
		}
	}
}
