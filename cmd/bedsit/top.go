package main

import "github.com/spf13/cobra"

func topCommands(*app) []*cobra.Command { return nil }
