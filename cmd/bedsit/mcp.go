package main

import "github.com/spf13/cobra"

func adapterCommands(*app) []*cobra.Command { return nil }
