package events

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestAReaderGetsEveryEventOrIsToldOfTheGap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := journal{start: 1_000_000}
		place := j.page(frame.EventsQuery{}).Next
		for _, burst := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, pageSize, pageSize + 1, kept - 1, kept, kept + 1}), 1, 4).Draw(t, "bursts") {
			for range burst {
				j.add(frame.Event{Seq: j.start + j.count + 1})
			}
			skipped := false
			for more := true; more; {
				page := j.page(frame.EventsQuery{After: place})
				for _, e := range page.Events {
					if e.Kind == frame.EventSkipped {
						skipped = true
					} else if e.Seq != place+1 {
						t.Fatalf("%d follows %d", e.Seq, place)
					}
					place = e.Seq
				}
				if more = page.More; page.Next != place {
					t.Fatalf("the next page is after %d, and the last event was %d", page.Next, place)
				}
			}
			if place != j.start+j.count || skipped != (burst > kept) {
				t.Fatalf("after %d events: read up to %d of %d, skipped %v", burst, place-j.start, j.count, skipped)
			}
		}
	})
}

func TestEachRoleNotifiesOnceAMinuteAndNoOpenQuestionIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notified := make(chan string, 10)
		l := newLimiter(func(e frame.Event) { notified <- e.ID })
		ask := func(role, id string) {
			l.consider(frame.Event{Kind: frame.EventApproval, Role: role, ID: id, NeedsYou: true})
		}
		answer := func(role, id string) { l.consider(frame.Event{Kind: frame.EventApprovalEnded, Role: role, ID: id}) }
		want := func(after time.Duration, ids string) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			var got []string
			for len(notified) > 0 {
				got = append(got, <-notified)
			}
			if strings.Join(got, " ") != ids {
				t.Fatalf("notified of %q, want %q", got, ids)
			}
		}
		ask("api", "1")
		ask("ui", "2")
		ask("api", "3")
		ask("api", "4")
		ask("ui", "5")
		l.consider(frame.Event{Kind: frame.EventNote, From: frame.Sidecar, ID: "api is blocked", NeedsYou: true})
		l.consider(frame.Event{Kind: frame.EventNote, From: "db", ID: "to another agent"})
		answer("api", "4")
		answer("ui", "5")
		want(quietTime-time.Second, "1 2")
		want(time.Second, "3")
		ask("ui", "6")
		ask("api", "7")
		want(0, "6")
		want(time.Hour, "7")
	})
}

func TestAgentsTextReachesTheDesktopAsText(t *testing.T) {
	e := frame.Event{Kind: frame.EventNote, From: "api", Role: frame.Operator, Text: `-e " & (do shell script "id") <a href="x">\n`}
	mac := desktopCommand("darwin", e)
	if i := slices.IndexFunc(mac, func(arg string) bool { return strings.Contains(arg, "shell script") }); i != len(mac)-1 || mac[i] != e.Text || mac[i-1] != "bedsit: api wrote to operator" {
		t.Errorf("on macOS: %q", mac)
	}
	want := []string{"--", "bedsit: api wrote to operator", `-e " &amp; (do shell script "id") &lt;a href="x"&gt;\\n`}
	if linux := desktopCommand("linux", e); !slices.Equal(linux[len(linux)-3:], want) {
		t.Errorf("on Linux: %q", linux)
	}
}
