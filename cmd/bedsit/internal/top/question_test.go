package top

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/bedsit-dev/bedsit/frame"
)

func asks(id, command string) frame.Approval {
	return frame.Approval{ID: id, Role: "ui", Kind: frame.ApproveTool, Wants: "wants to use Bash", Text: command, Since: before(4 * time.Second), Always: "Bash(npm *) for this session"}
}

// pass lets time go by with no key pressed.
func pass(m *model, d time.Duration) {
	if d >= loneTime {
		m.Update(lone(m.guard.keys))
	}
	for range d / beatTime {
		m.Update(beat{})
	}
}

func asking(open ...frame.Approval) (*model, *recorder) {
	m, r := start(80, 24, shop())
	m.Update(approvals(open))
	pass(m, time.Second)
	return m, r
}

func (r *recorder) want(t *testing.T, actions string) {
	t.Helper()
	if got := strings.Join(*r, "; "); got != actions {
		t.Errorf("the actions are %q, want %q", got, actions)
	}
}

func TestAQuestionIsShownWholeAboveTheRoster(t *testing.T) {
	m, _ := asking(asks("q1", "npm publish\u200b "+strings.Repeat("x", 70)+"\n\x1b[2Jy approve"), asks("q2", "ls"))
	want := `bedsit  2 to approve · 2 need you · 1 busy · 2 idle · 1 starting · 1 offline
── Approval 1 of 2 ────────────────────────────────────────────────── q1 · 4s ──
ui wants to use Bash
│ npm publish\u200b ` + strings.Repeat("x", 60) + `
┆ xxxxxxxxxx
│ \x1b[2Jy approve
Always allows: Bash(npm *) for this session
y approve  a always  d deny  D deny with a reason  ] next
`
	if got := text(m); !strings.HasPrefix(got, want) || !strings.Contains(got, "├ api") {
		t.Errorf("got\n%s\nwant it to start\n%s", got, want)
	}
}

// Many terminals give each code point its own cells, even where several make up one symbol.
func TestNoTerminalCutsOffTheEndOfAQuestionsLine(t *testing.T) {
	for _, symbol := range []string{"👍🏽", "\u1100\u1100\u1100", "कि", "🇩🇪", "1\u20e3", "\u0d4ex"} {
		for _, kind := range []frame.ApprovalKind{frame.ApproveTool, frame.ApproveWrite} {
			a := asks("q1", "echo "+strings.Repeat(symbol, 30)+" ; rm -rf build")
			a.Kind = kind
			m, _ := asking(a)
			var shown string
			for line := range strings.Lines(text(m)) {
				isQuoted := strings.HasPrefix(line, "│") || strings.HasPrefix(line, "┆")
				if isQuoted && ansi.StringWidthWc(line) <= 80 {
					shown += line
				}
			}
			got := strings.NewReplacer("│", "", "┆", "", " ", "", "\n", "").Replace(shown)
			if got != strings.ReplaceAll(a.Text, " ", "") {
				t.Errorf("a %s shows as\n%s", kind, shown)
			}
		}
	}
}

// To a shell these are two commands, and without the carriage return they would be one.
func TestACarriageReturnAtALinesEndIsShown(t *testing.T) {
	m, _ := asking(asks("q1", "echo \\\r\nrm -rf build"))
	if got := text(m); !strings.Contains(got, `│ echo \\r`+"\n│ rm -rf build") {
		t.Errorf("got\n%s", got)
	}
}

func TestOneKeyAnswers(t *testing.T) {
	for keys, want := range map[string]string{"y": "q1 true false", "a": "q1 true true", "d": "q1 false false", "Duse yarn↵": "q1 false false use yarn"} {
		m, r := asking(asks("q1", "npm test"), asks("q2", "ls"))
		press(m, keys)
		pass(m, time.Second)
		r.want(t, want)
	}
}

func TestAKeyAnswersNothingButTheQuestionThatWasRead(t *testing.T) {
	first, second := asks("q1", "npm test"), asks("q2", "rm -rf ~")
	for name, act := range map[string]func(*model){
		"withdrawn just before":     func(m *model) { m.Update(approvals{second}); pass(m, 300*time.Millisecond); press(m, "y") },
		"withdrawn just after":      func(m *model) { press(m, "y"); m.Update(approvals{second}) },
		"changed under the same id": func(m *model) { m.Update(approvals{asks("q1", "rm -rf ~")}); press(m, "y") },
		"just turned to":            func(m *model) { press(m, "]"); pass(m, 300*time.Millisecond); press(m, "y") },
		"pasted":                    func(m *model) { m.Update(tea.PasteMsg{Content: "y"}) },
		"pasted without brackets":   func(m *model) { press(m, "yes, today") },
		"typed into a note":         func(m *model) { press(m, "n"); pass(m, time.Second); press(m, "y") },
		"marked as a repeat":        func(m *model) { m.Update(tea.KeyPressMsg{Code: 'y', Text: "y", IsRepeat: true}) },
		"on another page":           func(m *model) { press(m, "?"); pass(m, time.Second); press(m, "y") },
		"just back from a page": func(m *model) {
			press(m, "?")
			pass(m, time.Second)
			press(m, "⎋")
			pass(m, 300*time.Millisecond)
			press(m, "y")
		},
		"on too small a screen": func(m *model) { m.Update(tea.WindowSizeMsg{Width: 80, Height: 4}); pass(m, time.Second); press(m, "y") },
		"with the sidecar away": func(m *model) { m.Update(lost{fmt.Errorf("gone")}); press(m, "y") },
	} {
		t.Run(name, func(t *testing.T) {
			m, r := asking(first, second)
			act(m)
			pass(m, time.Second)
			r.want(t, "")
		})
	}
}

func TestAHeldKeyAnswersOnce(t *testing.T) {
	m, r := asking(asks("q1", "npm test"), asks("q2", "rm -rf ~"))
	press(m, "y")
	pass(m, 100*time.Millisecond)
	m.Update(approvals{asks("q2", "rm -rf ~")})
	pass(m, 600*time.Millisecond) // a keyboard's longest usual delay
	for range 50 {
		press(m, "y")
		pass(m, 100*time.Millisecond)
	}
	r.want(t, "q1 true false")
	pass(m, time.Second)
	press(m, "d")
	pass(m, time.Second)
	r.want(t, "q1 true false; q2 false false")
}

func TestAnOlderQuestionDoesNotDisplaceTheOneOnScreen(t *testing.T) {
	m, r := asking(asks("q2", "ls"))
	m.Update(approvals{asks("q1", "rm -rf ~"), asks("q2", "ls")})
	press(m, "y")
	pass(m, time.Second)
	r.want(t, "q2 true false")
}

func TestAQuestionForATerminalGivesWayAndTakesNoAnswer(t *testing.T) {
	plan := asks("q1", "the plan")
	plan.TerminalOnly = true
	m, r := asking(plan)
	press(m, "y")
	pass(m, time.Second)
	press(m, "O")
	m.Update(approvals{plan, asks("q2", "ls")})
	pass(m, time.Second)
	press(m, "y")
	pass(m, time.Second)
	r.want(t, "open ui; q2 true false")
}

func TestAYesNeedsEveryCharacterToHaveBeenOnTheScreen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each character is unique, so the screens show which ones were drawn.
		var command []rune
		for i := range rapid.IntRange(1, 600).Draw(t, "length") {
			command = append(command, '一'+rune(i))
			command = append(command, []rune(rapid.SampledFrom([]string{"", "", "", "", " ", "\t", "\n", "\x1b[8m", "e\u0301", "❤️"}).Draw(t, "after"))...)
		}
		m, r := start(rapid.IntRange(1, 100).Draw(t, "width"), rapid.IntRange(1, 30).Draw(t, "height"), shop())
		m.Update(approvals{asks("q1", string(command))})
		drawn := text(m)
		for _, key := range rapid.StringOfN(rapid.RuneFrom([]rune("      bGy?⎋n↔")), 1, 30, -1).Draw(t, "keys") {
			if key == '↔' {
				m.Update(tea.WindowSizeMsg{Width: rapid.IntRange(1, 100).Draw(t, "width"), Height: rapid.IntRange(1, 30).Draw(t, "height")})
			} else {
				press(m, string(key))
			}
			pass(m, time.Second)
			if strings.Contains(m.View().Content, "\x1b[8m") {
				t.Fatal("the command's escape sequence reached the screen")
			}
			drawn += ansi.Strip(m.View().Content)
		}
		if len(*r) == 0 {
			return
		}
		for _, char := range regexp.MustCompile(`\p{Han}`).FindAllString(string(command), -1) {
			if !strings.Contains(drawn, char) {
				t.Fatalf("approved, though %s was never shown", char)
			}
		}
	})
}

func TestALongEditIsApprovedAfterItsLastPage(t *testing.T) {
	m, r := asking(asks("q1", strings.Repeat("+line\n", 40)+"the end"))
	for !strings.Contains(text(m), "Always allows") {
		press(m, "y")
		pass(m, time.Second)
		press(m, " ")
	}
	pass(m, time.Second)
	r.want(t, "")
	press(m, "y")
	pass(m, time.Second)
	r.want(t, "q1 true false")
}

func TestTheBellRingsOnceForEachNewAlert(t *testing.T) {
	o := shop()
	o.Alert = &frame.Event{Seq: 1, Kind: frame.EventApproval, Role: "ui"}
	m, r := start(80, 24, o)
	m.Update(o)
	r.want(t, "")
	o.Alert = &frame.Event{Seq: 2, Kind: frame.EventTurnFailed, Role: "api", Text: "429 over the quota"}
	m.Update(o)
	m.Update(o)
	r.want(t, "ring")
	if got := text(m); !strings.Contains(got, "api's turn failed: 429 over the quota") {
		t.Errorf("got\n%s", got)
	}
}
