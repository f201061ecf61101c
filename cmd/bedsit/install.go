package main

import "github.com/spf13/cobra"

func setupCommands(*app) []*cobra.Command { return nil }
