package core

// Changed reports whether this batch will wake the watchers. It is for subscribers of [Sidecar.AfterBatch].
func (s *Sidecar) Changed() bool { return s.feed.changed }
