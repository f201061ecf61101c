package pi

import "github.com/bedsit-dev/bedsit/host/internal/adapter"

// Descriptor describes h to the rest of bedsit.
func (h Host) Descriptor() adapter.Host {
	d := adapter.Host{
		Name: string(h), Title: string(h), Needed: "1.11.0", Tested: "1.11.0",
		Setup: h.Setup, Refresh: h.Refresh, Launcher: h.Launcher,
	}
	if h == Omp {
		d.Needed, d.Tested = "18.2.3", "18.2.3"
		d.Cannot = adapter.Limits{adapter.ApproveHeadless: "it refuses the call"}
	}
	return d
}
