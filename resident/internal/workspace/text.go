package workspace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

// How many worktrees a text spells out. The data always has them all.
const (
	linesForModel  = 60
	linesForPerson = 5000
)

func addedText(a frame.WorktreeAdded) string {
	text := fmt.Sprintf("Added %s on %s at %.12s", a.Path, a.Branch, a.Base)
	if a.MergeTarget != "" {
		text += ", to be merged into " + a.MergeTarget
	}
	text += "."
	if a.Carried > 0 {
		text += fmt.Sprintf(" Changed files carried over: %d.", a.Carried)
	}
	if a.Copied > 0 {
		text += fmt.Sprintf(" Files copied for %s: %d.", includeFile, a.Copied)
	}
	if a.Note != "" {
		text += "\nNote: " + a.Note
	}
	return text
}

func mergedText(m frame.WorktreeMerged) string {
	switch {
	case m.AlreadyMerged:
		return fmt.Sprintf("%s has nothing that %s lacks, so there is nothing to merge.", m.Branch, m.Into)
	case m.DryRun:
		return fmt.Sprintf("%s would merge into %s without conflict. Files it would change: %d.", m.Branch, m.Into, m.Files)
	}
	return fmt.Sprintf("Merged %s into %s as %.12s. Files changed: %d.", m.Branch, m.Into, m.Commit, m.Files)
}

func removedText(r frame.WorktreeRemoved) string {
	text := "Removed " + r.Path
	if r.DryRun {
		text = "Would remove " + r.Path
	}
	if r.BranchDeleted {
		text += " and the branch " + r.Branch
	} else if r.Branch != "" {
		text += "; the branch " + r.Branch + " stays"
	}
	if len(r.Discarded) > 0 {
		text += "\n  with the disposable folders " + some(r.Discarded)
	}
	if r.DryRun && r.TrashedCount > 0 {
		text += "\n  These would go to the trash: " + someOf(r.Trashed, r.TrashedCount)
	} else if r.TrashID != "" {
		text += fmt.Sprintf("\n  Moved to the trash: %s; to get them back: bedsit trash restore %s", someOf(r.Trashed, r.TrashedCount), r.TrashID)
	}
	if r.RecoveryRef != "" {
		text += fmt.Sprintf("\n  Its commits and edits are saved; to get them back: git branch rescued %s", r.RecoveryRef)
	}
	return withNote(text, r.Note)
}

func withNote(text, note string) string { return strings.TrimSuffix(text+"\n"+note, "\n") }

func prunedText(p frame.WorktreesPruned, limit int) string {
	var lines []string
	for _, kept := range p.Kept {
		lines = append(lines, "Kept "+kept.Branch+": "+kept.Reason)
	}
	for _, removed := range p.Removed {
		lines = append(lines, removedText(removed))
	}
	return withNote(cmp.Or(joinLines(lines, limit), "There is no worktree of bedsit's to prune."), p.Note)
}

func listText(list []frame.Worktree) string {
	lines := make([]string, len(list))
	for i, w := range list {
		line := w.Path + ": " + cmp.Or(w.Branch, "detached")
		for _, part := range [][2]string{{"merges into ", w.MergeTarget}, {"owner ", w.Owner}, {"inside: ", some(w.Residents)}} {
			if part[1] != "" {
				line += "; " + part[0] + part[1]
			}
		}
		if w.State != string(ready) {
			line += "; " + w.State
		}
		lines[i] = line
	}
	return cmp.Or(joinLines(lines, linesForModel), "There are no worktrees.")
}

func joinLines(lines []string, limit int) string {
	if len(lines) > limit {
		lines = append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
	}
	return strings.Join(lines, "\n")
}
