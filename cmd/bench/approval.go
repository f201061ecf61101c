package main

func approval(s *stage) error {
	return s.onRealHosts("BenchmarkApproval", "From the model's command to its approval in the queue that `top` shows", "Listing an approval of ")
}
