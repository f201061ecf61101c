package resident

import "github.com/bedsit-dev/bedsit/frame"

func notBuilt(*request) error { return frame.Errorf(frame.Invalid, "this tool is not built yet") }
