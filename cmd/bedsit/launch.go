package main

import (
	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
)

func launchCommands(*app) []*cobra.Command { return nil }

func launching() frame.Launching { return frame.Launching{} }
