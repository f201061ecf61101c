package main

import "github.com/spf13/cobra"

func worktreeCommands(*app) []*cobra.Command { return nil }
