package resident

import "github.com/bedsit-dev/bedsit/claim"

// completeOnlyneHello adds to a hello what Onlyne's plugin leaves out.
func (s *sidecar) completeOnlyneHello(*conn, *claim.Hello) {}
