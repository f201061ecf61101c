package doctor

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestAHungSidecarIsNamed(t *testing.T) {
	r := rig.Serving(t)
	defer r.Freeze(r.SidecarPID())()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	got := sidecar(ctx, host.Options{Place: r.Place, Hello: frame.Hello{Kind: frame.KindCLI}})
	if len(got) != 1 || got[0].Level != Fail || !strings.Contains(got[0].Fix, fmt.Sprintf("kill -9 %d", r.SidecarPID())) {
		t.Errorf("got %+v", got)
	}
}

func TestEachWayOfDifferingVersionsHasItsFix(t *testing.T) {
	for sidecar, fix := range map[string]string{"0.0.1": "bedsit up", "99.0.0": "upgrade this bedsit"} {
		if got := sidecarVersion(sidecar); got.Level != Warn || !strings.Contains(got.Fix, fix) {
			t.Errorf("%s: %+v", sidecar, got)
		}
	}
}
