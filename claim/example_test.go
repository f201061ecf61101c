package claim_test

import (
	"fmt"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
)

func Example() {
	table := claim.New(nil, nil)
	process := []claim.Process{{PID: 5150}}

	first, _ := table.Hello(claim.Hello{Lineage: process, Role: "reviewer", Session: "S1"})

	_, err := table.Hello(claim.Hello{Lineage: process, Session: "S2"})
	fmt.Println(err)

	next, _ := table.Hello(claim.Hello{Lineage: process, Session: "S3", Origin: frame.Origin{Reason: frame.New}})
	fmt.Println(next.Role, next.Generation, table.Holds(first))
	// Output:
	// not_resident: session S2 is not the resident session S1 of this process; staying inert. If that session is over, run `bedsit release reviewer`
	// reviewer 2 false
}
