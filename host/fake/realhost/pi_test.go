//go:build realhosts

package realhost

import (
	"strings"
	"testing"
)

func TestPiAndOmpFollowTheScript(t *testing.T) {
	for host, add := range map[string]func(*Home, *Model){"pi": (*Home).AddPi, "omp": (*Home).AddOmp} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			home, model := NewHome(t), NewModel(t)
			add(home, model)
			model.On("count", Use("bash", `{"command":"echo $((6*7))"}`), func(r Request) Reply {
				return Reply{Text: "I saw " + r.News().Text(Tool)}
			})
			if out := home.Run(host, "-p", "count"); !strings.Contains(out, "I saw 42") {
				t.Errorf("output: %q", out)
			}
		})
	}
}
