package main

import "github.com/spf13/cobra"

func cleanupCommands(*app) []*cobra.Command { return nil }
