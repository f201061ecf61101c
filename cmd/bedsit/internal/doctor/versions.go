package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/version"
)

// requirement is a program with the versions that bedsit needs and was tested with.
type requirement struct{ name, title, needed, tested string }

// git 2.38 brought `merge-tree --write-tree`, on which merges rest.
var git = requirement{"git", "git", "2.38", "2.39.5"}

// versions checks git, and each host that is on PATH. Hosts take a while to start, so all are asked at once.
func versions(ctx context.Context) []Finding {
	var programs []requirement
	for _, h := range adapters.All() {
		if _, err := exec.LookPath(h.Name); err == nil {
			programs = append(programs, requirement{h.Name, h.Title, h.Needed, h.Tested})
		}
	}
	programs = append(programs, git)
	findings := make([]Finding, len(programs))
	var asking sync.WaitGroup
	for i, p := range programs {
		asking.Go(func() { findings[i] = p.check(ctx) })
	}
	asking.Wait()
	return findings
}

func (r requirement) check(ctx context.Context) Finding {
	if _, err := exec.LookPath(r.name); err != nil {
		return Finding{r.name, Warn, "not on PATH", fmt.Sprintf("install %s %s or later", r.title, r.needed)}
	}
	found := version.Of(ctx, r.name)
	wanted := fmt.Sprintf("bedsit needs %s and was tested with %s", r.needed, r.tested)
	switch {
	case found == "":
		return Finding{r.name, Warn, fmt.Sprintf("%s does not tell its version; %s", r.title, wanted), fmt.Sprintf("see why `%s --version` fails", r.name)}
	case version.Compare(found, r.needed) < 0:
		return Finding{r.name, Fail, fmt.Sprintf("%s %s is too old; %s", r.title, found, wanted), "upgrade " + r.title}
	case version.Compare(found, r.tested) > 0:
		return Finding{r.name, OK, fmt.Sprintf("%s %s is newer than tested; %s", r.title, found, wanted), ""}
	}
	return Finding{r.name, OK, fmt.Sprintf("%s %s; %s", r.title, found, wanted), ""}
}

// unreadable reports the running agents whose mode or transcript bedsit fails to read.
func unreadable(ctx context.Context, options host.Options) (findings []Finding) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	options.Binary = ""
	conn, err := host.Dial(ctx, options)
	if err != nil {
		return nil // the check of the sidecar has said why
	}
	defer conn.Close()
	var overview frame.Overview
	_ = conn.Request(ctx, frame.OpOverview, frame.OverviewQuery{}, &overview) // the same
	for _, role := range overview.Roles {
		if role.Unreadable != "" && role.State != frame.Offline {
			findings = append(findings, Finding{role.Host, Fail, role.Role + ": " + role.Unreadable,
				"upgrade bedsit, or run the version of that host that bedsit was tested with"})
		}
	}
	return findings
}
