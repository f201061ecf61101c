//go:build manual

package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// With the build tag, `bedsit manual DIR` writes man pages and completions for
// packaging. The shipped binary is built without it, and so without a Markdown renderer.
func init() {
	if len(os.Args) == 3 && os.Args[1] == "manual" {
		cobra.CheckErr(writeManual(rootCommand(&app{}), os.Args[2]))
		os.Exit(0)
	}
}

func writeManual(root *cobra.Command, dir string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	root.DisableAutoGenTag = true
	return errors.Join(
		os.RemoveAll(man),
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		root.GenBashCompletionFileV2(filepath.Join(completions, "bedsit.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_bedsit")),
		root.GenFishCompletionFile(filepath.Join(completions, "bedsit.fish"), true),
		writeManPages(root, man),
	)
}

func writeManPages(cmd *cobra.Command, dir string) error {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			if err := writeManPages(sub, dir); err != nil {
				return err
			}
		}
	}
	var page bytes.Buffer
	packed := gzip.NewWriter(&page)
	header := &doc.GenManHeader{Section: "1", Source: "bedsit", Manual: "bedsit manual"}
	if err := errors.Join(doc.GenMan(cmd, header, packed), packed.Close()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz"), page.Bytes(), 0o644)
}
