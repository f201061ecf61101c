package top

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bedsit-dev/bedsit/frame"
)

// worktrees are the linked checkouts, with what bedsit sees in them.
type worktrees []frame.Worktree

// of returns the worktree that a role works in, or nil.
func (list worktrees) of(role *frame.RoleInfo) *frame.Worktree {
	for i, w := range list {
		if slices.Contains(w.Residents, role.Role) || role.State == frame.Offline && role.Cwd == w.Path {
			return &list[i]
		}
	}
	return nil
}

// worktreeRows lists the worktrees that match filter, under a heading.
func worktreeRows(list worktrees, filter string) (rows []row) {
	for i, w := range list {
		if hasWords(append([]string{w.Branch, w.Path, w.Landing}, w.Residents...), filter) {
			rows = append(rows, row{tree: &list[i], group: worktreesGroup})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	return slices.Insert(rows, 0, row{group: worktreesGroup})
}

func worktreeName(w *frame.Worktree) string { return cmp.Or(w.Branch, filepath.Base(w.Path)) }

func (c columns) worktreeLine(name, commits, files, uncommitted, tests, rest string) string {
	return strings.Join([]string{fit(name, c.worktree), fit(commits, 7), fit(files, 5), fit(uncommitted, 11), fit(tests, 8), rest}, " ")
}

func worktreesHeading(c columns) string {
	c.worktree += 2 // a heading is not indented
	return c.worktreeLine(heading.of("Worktrees"), faint.of("COMMITS"), faint.of("FILES"), faint.of("UNCOMMITTED"), faint.of("TESTS"), faint.of("SAME FILES AS"))
}

func worktreeLine(w *frame.Worktree, c columns) string {
	name := plain.of(worktreeName(w))
	if w.Work == nil {
		return fit(name, c.worktree) + " " + faint.of(w.State)
	}
	uncommitted := faint
	if w.Work.Uncommitted > 0 {
		uncommitted = yellow
	}
	var others []string
	for _, overlap := range w.Overlaps {
		others = append(others, overlap.Branch)
	}
	return c.worktreeLine(name, fmt.Sprintf("%7d", w.Work.Commits), fmt.Sprintf("%5d", w.Work.FilesChanged), uncommitted.of(fmt.Sprintf("%11d", w.Work.Uncommitted)),
		verdictStyle(w.Work.Tests).of(string(w.Work.Tests)), yellow.of(strings.Join(others, ", ")))
}

func verdictStyle(verdict frame.WorkVerdict) style {
	switch verdict {
	case frame.WorkPassed:
		return green
	case frame.WorkFailed:
		return red
	}
	return faint
}

// addWork tells all that is known of a worktree.
func (f *facts) addWork(w *frame.Worktree) {
	if w.Work != nil {
		f.add("work", plain, w.Work.String()+"; lands on "+w.Work.Into)
	}
	f.add("landing", cyan, w.Landing)
	for _, overlap := range w.Overlaps {
		f.add("same files", yellow, overlap.Branch+" also changes "+strings.Join(overlap.Files, ", "))
	}
}

// landings draws the merge queue, with a line for the branches in each phase for each target.
func (m *model) landings() (lines []string) {
	const most = 4
	var phases []string
	branches, since := map[string][]string{}, map[string]string{}
	for _, l := range m.overview.Landings {
		phase := l.Into + " ← " + l.Phase
		if branches[phase] == nil {
			phases, since[phase] = append(phases, phase), l.Since
		}
		branches[phase] = append(branches[phase], l.Branch)
	}
	if len(phases) == 0 {
		return nil
	}
	lines = []string{rule("Landing queue", fmt.Sprint(len(m.overview.Landings), " in all"), m.width)}
	for _, phase := range phases[:min(len(phases), most)] {
		lines = append(lines, m.ago(since[phase])+cyan.of(phase)+"  "+plain.of(strings.Join(branches[phase], ", ")))
	}
	return lines
}

// worktreeKey acts on the worktree w, which is nil if the selected role has none.
func (m *model) worktreeKey(key string, w *frame.Worktree) tea.Cmd {
	if w == nil {
		m.warn("This agent is in no worktree that bedsit knows of.")
		return nil
	}
	// By path: a role may have moved to another worktree before the person answers.
	name, args := worktreeName(w), frame.WorktreeArgs{Path: w.Path}
	var work string
	if w.Work != nil {
		work = w.Work.String()
	}
	p, doing := &prompt{hint: work}, ""
	switch key {
	case "v":
		m.turnTo(diffPage, w.Path)
		return m.do.diff(w.Path, 1)
	case "C":
		args.Action, p.label, p.input = frame.WorktreeCommit, "commit "+name+" as: ", &input{}
		p.hint, doing = "enter commits everything · ctrl+j starts a line · esc drops it", "Committing "
	case "S":
		args.Action, p.label = frame.WorktreeSync, fmt.Sprintf("Bring %s into %s? y/n ", w.MergeTarget, name)
		doing = "Syncing "
	case "L":
		args.Action, p.label = frame.WorktreeLand, fmt.Sprintf("Test and land %s on %s? y/n ", name, w.MergeTarget)
		doing = "Landing "
	}
	p.accept = func() tea.Cmd {
		if p.input != nil {
			args.Message = p.input.String()
			m.prompt, p.busy = p, true // a message that a hook refuses is kept
		}
		m.finish(outcome{text: doing + name + "…"})
		return m.do.worktree(args)
	}
	m.prompt = p
	return nil
}

// A diff is the pages of a worktree's work that have come so far.
type diff struct {
	frame.WorktreeChanges // the first page, but Page is the last that came
	patch                 []string
	// lines is patch, wrapped for width.
	lines []string
	width int
}

// maxDiffPages bounds what the diff page loads.
const maxDiffPages = 100

// takeChanges adds a page to the diff, and asks for the next.
func (m *model) takeChanges(page frame.WorktreeChanges) tea.Cmd {
	d := &m.diff
	if m.page != diffPage || page.Path != m.subject || page.Page != d.Page+1 {
		return nil
	}
	if d.Page == 0 {
		d.WorktreeChanges = page
	}
	d.Page, d.patch, d.width = page.Page, append(d.patch, page.Patch), 0
	if d.Page < min(d.Pages, maxDiffPages) {
		return m.do.diff(m.subject, d.Page+1)
	}
	return nil
}

func (m *model) diffLines() []string {
	d, head := &m.diff, facts{width: m.width}
	if _, w := m.target(); w != nil {
		head.addWork(w)
	}
	switch {
	case d.Page == 0:
		return append(head.lines, faint.of(" Reading…"))
	case d.FilesChanged == 0:
		return append(head.lines, faint.of(" It changes nothing."))
	}
	for _, file := range d.Files {
		counts := green.of(fmt.Sprintf("%6s", fmt.Sprint("+", file.Added))) + red.of(fmt.Sprintf("%6s", fmt.Sprint("-", file.Removed)))
		if file.Binary {
			counts = faint.of(fmt.Sprintf("%12s", "binary"))
		}
		head.lines = append(head.lines, counts+" "+plain.of(file.Path))
	}
	if d.width != m.width {
		d.lines, d.width = patchLines(strings.Join(d.patch, ""), m.width), m.width
	}
	lines := slices.Concat(head.lines, []string{""}, d.lines)
	if d.Page < d.Pages {
		lines = append(lines, faint.of(fmt.Sprintf("… %d of %d pages; for the rest: bedsit worktree diff", d.Page, d.Pages)))
	}
	return lines
}

func patchLines(patch string, width int) (lines []string) {
	for line := range strings.Lines(patch) {
		line = plain.of(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
		colour := patchStyle(line)
		for _, part := range breakLines(line, width) {
			lines = append(lines, colour.of(part))
		}
	}
	return lines
}

func patchStyle(line string) style {
	switch {
	case strings.HasPrefix(line, "diff "), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return bold
	case strings.HasPrefix(line, "@@"):
		return cyan
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	}
	return plain
}
