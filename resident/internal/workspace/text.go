package workspace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/wording"
)

// How many worktrees a text spells out. The data always has them all.
const (
	linesForModel  = 60
	linesForPerson = 5000
)

func mergedText(m frame.WorktreeMerged) string {
	switch {
	case m.AlreadyMerged:
		return fmt.Sprintf("%s has nothing that %s lacks, so there is nothing to merge.", m.Branch, m.Into)
	case m.DryRun:
		return fmt.Sprintf("%s would merge into %s without conflict. Files it would change: %d.", m.Branch, m.Into, m.Files)
	}
	return fmt.Sprintf("Merged %s into %s as %.12s. Files changed: %d.", m.Branch, m.Into, m.Commit, m.Files)
}

// changesText is a summary and then the patch on the first page, and only the patch on the others.
func changesText(d frame.WorktreeChanges) string {
	var lines []string
	if d.Page == 1 {
		var files []string
		for _, file := range d.Files {
			counts := fmt.Sprintf("+%d -%d", file.Added, file.Removed)
			if file.Binary {
				counts = "binary or large"
			}
			files = append(files, "  "+safetext.Excerpt(file.Path, 200)+"  "+counts)
		}
		lines = append(lines, fmt.Sprintf("%s against %s (merge base %.12s), uncommitted files included. Files changed: %d.",
			cmp.Or(d.Branch, d.Path), d.Into, d.Base, d.FilesChanged))
		lines = append(lines, files[:min(len(files), linesForModel)]...)
		if d.FilesChanged > linesForModel {
			lines = append(lines, fmt.Sprintf("  and %d more", d.FilesChanged-linesForModel))
		}
		lines = append(lines, "")
	}
	lines = append(lines, d.Patch)
	if d.Page < d.Pages {
		lines = append(lines, fmt.Sprintf("This is page %d of %d; ask for page %d to go on.", d.Page, d.Pages, d.Page+1))
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

func committedText(c frame.WorktreeCommitted) string {
	text := fmt.Sprintf("Committed %.12s on %s. Files changed: %d.", c.Commit, c.Branch, c.Files)
	if c.Commit == "" {
		text = fmt.Sprintf("There is nothing to commit on %s.", c.Branch)
	}
	if len(c.LeftOut) > 0 {
		text += " Left out, since they were copied in with the worktree: " + wording.Some(c.LeftOut) + "."
	}
	return text
}

func syncedText(s frame.WorktreeSynced) string {
	switch {
	case s.UpToDate:
		return fmt.Sprintf("%s already has all of %s.", s.Branch, s.From)
	case len(s.Conflicts) > 0:
		return withNote(fmt.Sprintf("%s conflicts with %s in %s. Edit those files in %s until no conflict markers remain, or delete those that should go, and then commit.",
			s.Branch, s.From, wording.Some(s.Conflicts), s.Path), s.Note)
	}
	return withNote(fmt.Sprintf("Brought %s into %s, which is now at %.12s.", s.From, s.Branch, s.Commit), s.Note)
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
		text += "\n  with the disposable folders " + wording.Some(r.Discarded)
	}
	if r.DryRun && r.TrashedCount > 0 {
		text += "\n  These would go to the trash: " + wording.SomeOf(r.Trashed, r.TrashedCount)
	} else if r.TrashID != "" {
		text += fmt.Sprintf("\n  Moved to the trash: %s; to get them back: bedsit trash restore %s", wording.SomeOf(r.Trashed, r.TrashedCount), r.TrashID)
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
		for _, part := range [][2]string{{"merges into ", w.MergeTarget}, {"owner ", w.Owner}, {"inside: ", wording.Some(w.Residents)}, {"landing: ", w.Landing}} {
			if part[1] != "" {
				line += "; " + part[0] + part[1]
			}
		}
		if w.State != string(ready) {
			line += "; " + w.State
		}
		if w.Work != nil {
			line += "; " + w.Work.String()
		}
		for _, other := range w.Overlaps {
			line += "; " + other.Branch + " also changes " + wording.SomeOf(other.Files[:min(len(other.Files), 3)], len(other.Files))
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
