package main

import "github.com/spf13/cobra"

func laneCommands(*app) []*cobra.Command { return nil }
