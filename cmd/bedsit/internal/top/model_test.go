package top

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// recorder notes the actions that a model asks for.
type recorder []string

func (r *recorder) note(action ...any) tea.Cmd {
	*r = append(*r, strings.TrimSpace(fmt.Sprintln(action...)))
	return nil
}
func (r *recorder) send(e frame.Envelope) tea.Cmd { return r.note(e.Kind, e.To.Role.Role, e.Body.Text) }
func (r *recorder) cancel(c frame.Cancel) tea.Cmd { return r.note("cancel", c.ID+c.Role) }
func (r *recorder) open(role string) tea.Cmd      { return r.note("open", role) }
func (r *recorder) history(string) tea.Cmd        { return nil }

func (r *recorder) markRead(ids []string) tea.Cmd { return r.note("read", ids) }
func (r *recorder) tail(path string) tea.Cmd      { return r.note("tail", path) }

func (r *recorder) stop(role string) tea.Cmd              { return r.note("stop", role) }
func (r *recorder) ring() tea.Cmd                         { return r.note("ring") }
func (r *recorder) diff(path string, page int) tea.Cmd    { return r.note("diff", path, page) }
func (r *recorder) worktree(a frame.WorktreeArgs) tea.Cmd { return r.note(a.Action, a.Path, a.Message) }
func (r *recorder) decide(d frame.Decision) tea.Cmd       { return r.note(d.ID, d.Allow, d.Always, d.Reason) }

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func before(d time.Duration) string { return frame.Timestamp(noon.Add(-d)) }

func shop() frame.Overview {
	const project = "/home/me/shop"
	return frame.Overview{
		Roles: []frame.RoleInfo{
			{Role: "api", Host: "codex", State: frame.Busy, Project: project, Branch: "checkout", LaunchedBy: "lead", Unread: 2, TasksWaiting: 1,
				Task: &frame.TaskInfo{ID: "T1", Title: "Add the checkout endpoint and its tests", Since: before(3 * time.Minute)}},
			{Role: "db", Host: "pi", State: frame.Idle, Project: project, Branch: "schema", LaunchedBy: "api"},
			{Role: "gone", Host: "pi", State: frame.Offline, Project: project, Unread: 1},
			{Role: "lead", Host: "claude", State: frame.Idle, Project: project, Branch: "main"},
			{Role: "post", Host: "omp", State: frame.Starting, Project: "/srv/blog", LaunchedBy: "lead"},
			{Role: "ui", Host: "claude", State: frame.Blocked, Project: project, Branch: "cart", LaunchedBy: "lead", Attention: "waits for an answer"},
		},
		Mail: []frame.Entry{
			{Seq: 1, TS: before(time.Hour), Kind: frame.Task, From: "lead", To: "api", Delivery: frame.Delivered, Text: "Add the\ncheckout endpoint"},
			{Seq: 2, TS: before(time.Minute), Kind: frame.Note, From: "db", To: frame.Operator, ID: "m2", Delivery: frame.Queued, Text: "Drop the old table?"},
		},
		Events: []frame.Event{
			{TS: before(9 * time.Second), Kind: frame.EventRefused, Role: "api", Text: "session e0a7b3a9-d00c-4584-b551-edb18b0b404e is subagent"},
			{TS: before(time.Second), Kind: frame.EventMounted, Role: "db", Text: "session S3 is resident"},
		},
		Lanes: []frame.LaneStatus{{Holder: "api", Root: project, Since: before(12 * time.Second), Waiting: []string{"ui", "db"}}},
	}
}

func start(width, height int, o frame.Overview) (*model, *recorder) {
	r := &recorder{}
	m := newModel(r, "/home/me", noon)
	m.Update(tea.WindowSizeMsg{Width: width, Height: height})
	m.Update(o)
	return m, r
}

// press takes ↵ for Enter, ⎋ for Escape, ⇥ for Tab and ⌫ for Backspace.
func press(m *model, keys string) {
	for _, r := range keys {
		key := tea.KeyPressMsg{Code: r, Text: string(r)}
		if code, ok := map[rune]rune{'↵': tea.KeyEnter, '⎋': tea.KeyEscape, '⇥': tea.KeyTab, '⌫': tea.KeyBackspace}[r]; ok {
			key = tea.KeyPressMsg{Code: code}
		}
		m.Update(key)
	}
}

func text(m *model) string {
	return regexp.MustCompile(`(?m) +$`).ReplaceAllString(ansi.Strip(m.View().Content), "")
}

func TestMainPage(t *testing.T) {
	m, _ := start(80, 24, shop())
	const want = `bedsit  2 need you · 1 busy · 2 idle · 1 starting · 1 offline
  ROLE       HOST   STATE    BRANCH   UNREAD     TASK
Needs you
› db         wrote to you: Drop the old table?
  ui         waits for an answer
shop  ~/shop
  lead       claude idle     main
  ├ api      codex  busy     checkout      2  3m Add the checkout endpoint a… +1
  │ └ db     pi     idle     schema
  └ ui       claude blocked  cart
  gone       pi     offline                1
blog  /srv/blog
  post ‹lead omp    starting

── Test lane ───────────────────────────────────────────────────────────────────
 12s api running  2 waiting: ui, db  ~/shop
── Mail ────────────────────────────────────────────────────────────────────────
  1m db → you unread  Drop the old table?
  1h lead → api task  Add the checkout endpoint
── Claims and refusals ─────────────────────────────────────────────────────────
  9s refused api  session …404e is subagent


n note  t task  c cancel  o open  ⏎ details  / find  ⇥ mail  ? help  q quit`
	if got := text(m); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestKeysActOnTheRoleThatWasShown(t *testing.T) {
	o := shop()
	m, r := start(80, 24, o)
	press(m, "/api checkout↵⎋c")
	// Meanwhile api takes its next task, and the rows shift.
	o = shop()
	o.Roles[0].Task.ID, o.Roles[3].Attention = "T2", "asks too"
	m.Update(o)
	press(m, "yo")
	press(m, "cn")
	press(m, "tq⌫go↵")
	if got, want := strings.Join(*r, "; "), "cancel T1; open api; task api go"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARefusedSendKeepsItsText(t *testing.T) {
	m, r := start(80, 24, shop())
	press(m, "n")
	m.Update(tea.PasteMsg{Content: "one\r\ntwo"})
	press(m, "↵↵")
	m.Update(outcome{err: errors.New("the inbox is full"), sent: true})
	if got := text(m); !strings.Contains(got, "the inbox is full") || !strings.HasSuffix(got, "note to db: one↵two") {
		t.Errorf("got\n%s", got)
	}
	press(m, "↵")
	m.Update(outcome{text: "sent", sent: true})
	if len(*r) != 2 || (*r)[1] != "note db one\ntwo" || m.prompt != nil {
		t.Errorf("actions %q, prompt %v", *r, m.prompt)
	}
}

func TestAQuestionStopsCallingOnceOpenedOrAnswered(t *testing.T) {
	answered := shop()
	answered.Mail = append(answered.Mail, frame.Entry{Seq: 3, From: frame.Operator, To: "db"})
	m, _ := start(80, 24, answered)
	opened, _ := start(80, 24, shop())
	press(opened, "↵")
	opened.Update(history{"db", shop().Mail[1:]})
	press(opened, "⎋")
	for _, m := range []*model{m, opened} {
		if got := text(m); strings.Contains(got, "wrote to you") || !strings.Contains(got, "1 needs you") {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestALogIsFollowedUntilThePersonScrollsBack(t *testing.T) {
	m, _ := start(80, 24, shop())
	m.Update(logged{"api", output{path: "log"}})
	lines := strings.Repeat("line\n", 100)
	for _, c := range []struct {
		keys, added string
		shown       bool
	}{{"", "first", true}, {"", "second", true}, {"k", "third", false}} {
		press(m, c.keys)
		m.View()
		lines += c.added + "\n"
		m.Update(output{"log", lines})
		if got := text(m); strings.Contains(got, c.added) != c.shown {
			t.Errorf("after %s:\n%s", c.added, got)
		}
	}
}

func TestTheOutputOfAnAgentOnAnotherMachineIsShown(t *testing.T) {
	m, r := start(80, 24, shop())
	m.Update(logged{"api@mini", output{text: strings.Repeat("line\n", 100) + "the last"}})
	m.Update(tick(noon))
	if got := text(m); !strings.Contains(got, "the last") {
		t.Errorf("got\n%s", got)
	}
	r.want(t, "")
}

func TestNumberedRolesCountUp(t *testing.T) {
	var got []string
	for _, r := range arrange([]frame.RoleInfo{{Role: "w-10"}, {Role: "x"}, {Role: "w-9"}, {Role: "w"}}, "")[1:] {
		got = append(got, r.role.Role)
	}
	if strings.Join(got, " ") != "w w-9 w-10 x" {
		t.Errorf("got %q", got)
	}
}

func TestRolesThatLaunchedEachOtherAreListed(t *testing.T) {
	rows := arrange([]frame.RoleInfo{{Role: "a", LaunchedBy: "b"}, {Role: "b", LaunchedBy: "a"}, {Role: "c", LaunchedBy: "c"}}, "")
	if countRows(rows) != 3 {
		t.Errorf("got %+v", rows)
	}
}

func TestAnyTextAndKeysFitAnyScreenAndSendOnlyOurStyles(t *testing.T) {
	ours := regexp.MustCompile(`\x1b\[(1|2|7|3[1236]|1;3[36])?m`)
	words := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
			"a", " ", "word ", "\n", "\r", "\t", "漢字", "🛒", "e\u0301", "\x1b[2J", "\x1b[45m", "\x1b]52;c;x\a", "\u009b", "\u202e", "\xff",
		}), 0, 30).Draw(t, "parts"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		o, odd := shop(), words.Draw(t, "text")
		o.Roles[0].Branch, o.Roles[0].Task.Title, o.Roles[0].Cwd, o.Roles[1].Host = odd, odd, odd, odd
		o.Roles[4].Project, o.Roles[5].Attention, o.Mail[1].Text, o.Events[0].Text, o.Lanes[0].Root = odd, odd, odd, odd, odd
		o.Roles = o.Roles[:rapid.IntRange(0, len(o.Roles)).Draw(t, "roles")]
		width, height := rapid.IntRange(1, 120).Draw(t, "width"), rapid.IntRange(1, 40).Draw(t, "height")
		m, _ := start(width, height, o)
		for _, key := range rapid.StringOfN(rapid.RuneFrom([]rune("jjkgG ntcy/?↵⎋⇥⌫")), 1, 20, -1).Draw(t, "keys") {
			press(m, string(key))
			for _, msg := range []tea.Msg{history{m.subject, o.Mail}, tea.PasteMsg{Content: odd}, outcome{text: odd, sent: true}} {
				m.Update(msg)
			}
			screen := ours.ReplaceAllString(m.View().Content, "")
			lines := strings.Split(screen, "\n")
			if safetext.Printable(screen) != screen || strings.Contains(screen, "\t") || len(lines) != height {
				t.Fatalf("%d lines: %q", len(lines), screen)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) > width {
					t.Fatalf("too wide: %q", line)
				}
			}
		}
	})
}

func TestUnreadMailIsCountedAndMarkedOnlyOnRequest(t *testing.T) {
	o := shop()
	o.OperatorUnread = 1
	m, asked := start(100, 24, o)
	press(m, "↵")
	m.Update(history{"db", o.Mail})
	if got := text(m); !strings.Contains(got, "1 unread for you") || len(*asked) > 0 {
		t.Errorf("actions %q on\n%s", *asked, got)
	}
	press(m, "r")
	if len(*asked) != 1 || (*asked)[0] != "read [m2]" {
		t.Errorf("actions %q", *asked)
	}
}
