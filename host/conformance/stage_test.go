//go:build realhosts

package conformance

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

var binary = flag.String("bedsit", "", "test this binary, not one built from the checkout")

// A stage is a person's home with a git project, a real host and bedsit, and the host's model.
// No sidecar runs until something starts one.
type stage struct {
	route
	t     *sharedTest
	home  *realhost.Home
	model *realhost.Model
	rig   *rig.Rig
	texts *int
}

// newStage returns a stage on which bedsit install has run.
func newStage(t testing.TB, r route) *stage {
	t.Helper()
	s := newBareStage(t, r)
	s.bedsit("install", r.host)
	return s
}

func newBareStage(t testing.TB, r route) *stage {
	t.Helper()
	shared := &sharedTest{t, t}
	t = shared
	s := &stage{route: r, t: shared, model: realhost.NewModel(t), home: realhost.NewHome(t), texts: new(int)}
	t.Cleanup(s.awaitLastProcess)
	s.rig = rig.New(t)
	place, err := socket.At(s.home.State)
	rig.Must(t, err)
	s.rig.Place, s.rig.Dir = place, s.home.Project
	if *binary != "" {
		s.rig.Binary = *binary
	}
	bin := filepath.Join(s.home.Dir, "bin")
	rig.Must(t, os.Mkdir(bin, 0o700))
	rig.Must(t, os.Symlink(s.rig.Binary, filepath.Join(bin, "bedsit")))
	s.home.AddPath(bin)
	s.home.WriteFile(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	s.home.Run("sh", "-c", "git init --quiet --initial-branch=main && git commit --quiet --allow-empty --message=Start")
	s.home.Add(r.host, s.model)
	if r.setUp != nil {
		r.setUp(s)
	}
	t.Cleanup(s.cleanUp)
	return s
}

// beside adds another host to the stage, and returns the stage as that host's.
func (s *stage) beside(name string) *stage {
	other := *s
	other.route = routeNamed(s.t, name)
	s.home.Add(other.host, s.model)
	s.bedsit("install", other.host)
	return &other
}

// cleanUp stops the launched agents, which would outlive the sidecar.
func (s *stage) cleanUp() {
	if s.t.Failed() {
		view, _ := json.Marshal(s.overview()) // it came as JSON
		s.t.Logf("the sidecar's view: %s", view)
	}
	for _, role := range s.overview().Roles {
		if role.LaunchedBy != "" {
			s.rig.Run("stop", role.Role)
		}
	}
}

// awaitLastProcess waits until nothing runs on the stage, since a host that is still ending
// would make its home again once that is removed.
func (s *stage) awaitLastProcess() {
	s.await("the end of every process on the stage", func() bool {
		processes, err := peer.List()
		rig.Must(s.t, err)
		return !slices.ContainsFunc(processes, func(p peer.Info) bool {
			return strings.HasPrefix(peer.Cwd(p.PID)+"/", filepath.Dir(s.home.Dir)+"/")
		})
	})
}

// earlierInstalls returns the releases whose install of the host is kept in testdata.
func (r route) earlierInstalls(t testing.TB) (releases []string) {
	files, err := filepath.Glob(filepath.Join("testdata", "*", r.host+".txtar"))
	rig.Must(t, err)
	for _, file := range files {
		releases = append(releases, filepath.Base(filepath.Dir(file)))
	}
	return releases
}

// installAsOf adds to the host's files what bedsit install added in an earlier release.
func (s *stage) installAsOf(release string) {
	archive, err := txtar.ParseFile(filepath.Join("testdata", release, s.host+".txtar"))
	rig.Must(s.t, err)
	for _, file := range archive.Files {
		added := strings.ReplaceAll(string(file.Data), "$BEDSIT", filepath.Join(s.home.Dir, "bin", "bedsit"))
		before, _ := os.ReadFile(filepath.Join(s.home.Dir, file.Name)) // it need not exist
		text := string(before) + added
		if len(before) > 0 && filepath.Ext(file.Name) == ".json" {
			var members map[string]json.RawMessage
			rig.Must(s.t, json.Unmarshal(before, &members))
			rig.Must(s.t, json.Unmarshal([]byte(added), &members))
			merged, err := json.Marshal(members)
			rig.Must(s.t, err)
			text = string(merged)
		}
		s.home.WriteFile(file.Name, text)
	}
}

// bedsit runs a command that must succeed, as the person in the project's folder.
func (s *stage) bedsit(args ...string) string {
	s.t.Helper()
	return s.home.Run(append([]string{"bedsit"}, args...)...)
}

// program returns the host's path, which a login shell would not find by itself.
func (s *stage) program() string {
	return strings.TrimSpace(s.home.Run("sh", "-c", "command -v "+s.host))
}

// unique returns a text that is part of no other on this stage.
func (s *stage) unique(prefix string) string {
	*s.texts++
	return fmt.Sprintf("%s%dx", prefix, *s.texts)
}

// overview is empty while no sidecar runs. It never starts one.
func (s *stage) overview() (overview frame.Overview) {
	_ = s.rig.Ask(frame.OpOverview, frame.OverviewQuery{All: true, Recent: 20}, &overview)
	return overview
}

func (s *stage) roleInfo(name string) frame.RoleInfo {
	for _, role := range s.overview().Roles {
		if role.Role == name {
			return role
		}
	}
	return frame.RoleInfo{}
}

func (s *stage) roleNames() (names []string) {
	for _, role := range s.overview().Roles {
		names = append(names, role.Role)
	}
	return names
}

// newRole waits for a role that is none of the known ones.
func (s *stage) newRole(known []string) (name string) {
	s.t.Helper()
	s.await("a new role", func() bool {
		names := slices.DeleteFunc(s.roleNames(), func(name string) bool { return slices.Contains(known, name) })
		name = strings.Join(names, " and ")
		return len(names) > 0
	})
	return name
}

func (s *stage) history(query frame.LogQuery) []frame.Entry {
	s.t.Helper()
	var page frame.Page
	rig.Must(s.t, s.rig.Ask(frame.OpLog, query, &page))
	return page.Entries
}

// A mail is a message that a scenario has sent.
type mail struct{ id, taskID, text string }

// send runs bedsit send.
func (s *stage) send(to, text string, flags ...string) mail {
	s.t.Helper()
	var sent frame.Sent
	rig.Must(s.t, json.Unmarshal([]byte(s.bedsit(slices.Concat([]string{"send", "--json", to}, flags, []string{text})...)), &sent))
	return mail{sent.MsgID, sent.TaskID, text}
}

func (s *stage) delivery(m mail) frame.Delivery {
	s.t.Helper()
	return s.history(frame.LogQuery{ID: m.id})[0].Delivery
}

// resultAfter waits for the result of the first tool call that follows cue.
func (s *stage) resultAfter(cue string) (result string) {
	s.t.Helper()
	s.await("a tool's result after "+cue, func() (found bool) {
		result, found = s.findResultAfter(cue)
		return found
	})
	return result
}

func (s *stage) findResultAfter(cue string) (result string, found bool) {
	for _, request := range s.model.Requests() {
		cued := false
		for _, m := range request.Messages {
			if cued && m.From == realhost.Tool {
				return m.Text, true
			}
			cued = cued || m.From == realhost.User && strings.Contains(m.Text, cue)
		}
	}
	return "", false
}

func (s *stage) await(what string, done func() bool) {
	s.t.Helper()
	realhost.Eventually(s.t, what, done)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantIn(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("want %q in:\n%s", part, text[max(len(text)-3000, 0):])
	}
}

func wantCount(t testing.TB, text, part string, want int) {
	t.Helper()
	if got := strings.Count(text, part); got != want {
		t.Fatalf("want %q %d times, got it %d times in:\n%s", part, want, got, text[max(len(text)-3000, 0):])
	}
}
