package main

func testLane(s *stage) error {
	runners, err := s.goBenchmark("./resident/internal/lane", "BenchmarkRunners", 3*s.rounds)
	if err != nil {
		return err
	}
	printTable("A suite of one test, ms", []string{"Runner", "Alone", "`bedsit test`", "pi extension", "MCP"},
		each(runners, func(m measured) []string { return m.cells("alone-ms", "cli-ms", "extension-ms", "mcp-ms") }))
	for _, m := range runners {
		alone, slowest := m.figures["alone-ms"], max(m.figures["cli-ms"], m.figures["extension-ms"], m.figures["mcp-ms"])
		s.record(target{"What the lane adds to " + m.name + ", through its slowest interface", slowest - alone, asMillis, atMost(50 + 0.05*alone), bound{}})
	}
	return nil
}
