package resident

// unmapProgram does nothing: macOS does not count clean pages against a process.
func unmapProgram() {}
