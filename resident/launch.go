package resident

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

type launchFeature struct{}

func (s *sidecar) startLaunches() error { return nil }

// launchMounted runs in the job in which a process takes a role, launched or not.
func (s *sidecar) launchMounted(*ledger.Tx, string) {}

// launchableHosts is called off the writer. env is empty if the caller sent none.
func (s *sidecar) launchableHosts([]string) []string { return nil }

func launchTool() tool { return newTool[struct{}](frame.ToolLaunch, "Not built yet.", notBuilt) }
