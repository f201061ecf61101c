// Package doctor looks for what keeps bedsit from working, and names the fix for each finding.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/install"
)

// Level says how much a finding matters.
type Level string

// The levels.
const (
	OK   Level = "ok"
	Skip Level = "skip" // there is nothing to check
	Warn Level = "warn" // what is installed works, but perhaps not as expected
	Fail Level = "fail"
)

// Finding is the result of one check.
type Finding struct {
	Check string `json:"check"`
	Level Level  `json:"level"`
	Text  string `json:"text"`
	// Fix comes with every warning and failure.
	Fix string `json:"fix,omitempty"`
}

// Examine runs every check. reach says how commands get to the sidecar.
func Examine(ctx context.Context, reach func() (host.Options, error)) (findings []Finding) {
	if options, err := reach(); err != nil {
		findings = []Finding{failure("sidecar", err.Error(), "correct that variable")}
	} else {
		findings = append(sidecar(ctx, options), unreadable(ctx, options)...)
	}
	findings = append(findings, hosts()...)
	findings = append(findings, versions(ctx)...)
	return append(findings, program("tmux", "without it, launched agents have no terminal to open"))
}

func hosts() (findings []Finding) {
	running, err := install.Binary()
	if err != nil && !errors.Is(err, install.ErrTemporary) {
		return []Finding{{"hosts", Fail, err.Error(), "install bedsit again"}}
	}
	all, err := install.All()
	if err != nil {
		return []Finding{{"hosts", Fail, err.Error(), "set HOME"}}
	}
	for _, h := range all {
		findings = append(findings, examineHost(h, running)...)
	}
	return findings
}

func examineHost(h install.Host, running string) (findings []Finding) {
	state, reinstall := h.Inspect(running), fmt.Sprintf("run `bedsit install %s`", h.Name)
	for _, problem := range state.Problems {
		findings = append(findings, Finding{h.Name, Fail, problem.What, problem.Fix})
	}
	switch {
	case findings != nil:
		return findings
	case state.Binary == "" && !install.Present(h):
		return []Finding{{h.Name, Skip, h.Title + " was not found here", ""}}
	case state.Binary == "":
		return []Finding{{h.Name, Warn, "bedsit is not installed in " + h.Title, reinstall}}
	case !files.Same(state.Binary, running):
		return []Finding{{h.Name, Warn, fmt.Sprintf("%s runs %s, and this is %s", h.Title, state.Binary, running), reinstall + " with the one you mean to keep"}}
	case state.Stale != nil:
		return []Finding{{h.Name, Warn, "bedsit's entries are out of date or edited in " + strings.Join(state.Stale, " and "), reinstall}}
	}
	var parts []string
	for _, file := range h.Files {
		parts = append(parts, file.Holds)
	}
	findings = []Finding{{h.Name, OK, strings.Join(slices.Compact(parts), " and ") + " in place, running " + state.Binary, ""}}
	if h.Here != nil {
		for _, problem := range h.Here() {
			findings = append(findings, Finding{h.Name, Warn, problem.What, problem.Fix})
		}
	}
	return findings
}

func program(name, why string) Finding {
	path, err := exec.LookPath(name)
	if err != nil {
		return Finding{name, Warn, "not on PATH; " + why, "install " + name}
	}
	return Finding{name, OK, path, ""}
}
