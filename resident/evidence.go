package resident

import "github.com/bedsit-dev/bedsit/frame"

// evidence is what the kernel says of a connection's process, beyond its lineage.
type evidence struct {
	// foreign is true if it is in another pid namespace.
	foreign bool
}

func refuseForeign() error {
	return frame.Errorf(frame.Unauthorized, "this process and the sidecar are in different pid namespaces, as when one is in a container; run both on one side, or give this side a state folder of its own with BEDSIT_HOME")
}
