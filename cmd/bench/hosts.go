package main

const conformance = "./host/conformance"

func wake(s *stage) error {
	return s.responseTimes("BenchmarkWake", "From `bedsit send` to the model's request, for an idle agent", "Waking an idle ")
}

func approval(s *stage) error {
	return s.responseTimes("BenchmarkApproval", "From the model's command to its approval in the queue that `top` shows", "Listing an approval of ")
}

// responseTimes gives each host a target of 250 ms, whose name is goal followed by the host's.
func (s *stage) responseTimes(benchmark, title, goal string) error {
	hosts, err := s.goBenchmark(conformance, benchmark, 2*s.rounds-1)
	if err != nil {
		return err
	}
	printTable(title, []string{"Host", "Median, ms", "Slowest, ms"}, each(hosts, func(m measured) []string { return m.cells("median-ms", "slowest-ms") }))
	for _, host := range hosts {
		s.record(target{goal + host.name, host.figures["median-ms"], asMillis, atMost(250), bound{}})
	}
	return nil
}

func overhead(s *stage) error {
	hosts, err := s.goBenchmark(conformance, "BenchmarkOverhead", s.rounds)
	if err != nil {
		return err
	}
	printTable("A headless run of each host, ms", []string{"Host", "Start", "bedsit adds", "A turn of 20 tool calls", "bedsit adds"},
		each(hosts, func(m measured) []string {
			return m.cells("start-ms", "added-to-start-ms", "turn-ms", "added-to-turn-ms")
		}))
	for _, host := range hosts {
		s.record(target{"Added to the start of " + host.name, host.figures["added-to-start-ms"], asMillis, atMost(100), atMost(50)},
			target{"Added to a turn of " + host.name, host.figures["added-to-turn-ms"], asMillis, atMost(100), atMost(50)})
	}
	return nil
}

func hostTools(s *stage) error {
	hosts, err := s.goBenchmark(conformance, "BenchmarkTools", s.rounds)
	if err != nil {
		return err
	}
	printTable("From the model's call to its next request, ms", []string{"Host", "Its own shell: `echo`", "`who`", "`send`, 1 KB", "`send`, 10 KB"},
		each(hosts, func(m measured) []string { return m.cells("shell-ms", "who-ms", "send-ms", "large-send-ms") }))
	return nil
}
