package resident

import "github.com/bedsit-dev/bedsit/frame"

func cleanupOps() map[frame.Op]handler { return nil }
