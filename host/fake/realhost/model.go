//go:build realhosts

package realhost

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// DefaultReply is what the model says when no script applies or a script has run out.
const DefaultReply = "Nothing more to do."

// A Model is a scripted language model on loopback. It records every request.
type Model struct {
	URL string // without a path

	t   testing.TB
	mux *http.ServeMux

	mu       sync.Mutex
	served   map[string]bool
	scripts  []script
	requests []Request
	calls    int
	sideGate <-chan struct{}
}

// An API translates one vendor's HTTP interface to and from the model's terms.
type API struct {
	Pattern string // for [http.ServeMux]
	Decode  func(body []byte) (Request, error)
	Encode  func(w http.ResponseWriter, request Request, reply Reply)
}

// NewModel starts a model that stops when the test ends.
func NewModel(t testing.TB) *Model {
	m := &Model{t: t, mux: http.NewServeMux(), served: map[string]bool{}}
	server := httptest.NewServer(m.mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		if t.Failed() {
			t.Logf("the model got:\n%s", m.transcript())
		}
	})
	m.URL = server.URL
	return m
}

// Serve makes the model answer on api. Serving the same one again does nothing.
func (m *Model) Serve(api API) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.served[api.Pattern] {
		m.served[api.Pattern] = true
		m.mux.HandleFunc(api.Pattern, func(w http.ResponseWriter, r *http.Request) { m.answer(api, w, r) })
	}
}

func (m *Model) answer(api API, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the host was interrupted or killed
	}
	arrived := time.Now()
	request, err := api.Decode(body)
	if err != nil {
		m.t.Errorf("the model cannot read a request to %s: %v", r.URL.Path, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request.Path, request.Body, request.Time = r.URL.Path, body, arrived
	reply := m.reply(request)
	if reply.Gate != nil {
		select {
		case <-reply.Gate:
		case <-r.Context().Done():
			return
		case <-m.t.Context().Done():
			return
		}
	}
	if reply.Status != 0 {
		refuse(w, reply)
		return
	}
	api.Encode(w, request, reply)
}

// refuse writes an error that every vendor's client reads, and asks it not to wait before it gives up.
func refuse(w http.ResponseWriter, reply Reply) {
	kind := "permission_error"
	if reply.Status == http.StatusTooManyRequests {
		kind = "insufficient_quota"
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", "false")
	w.Header().Set("Retry-After-Ms", "1")
	w.WriteHeader(reply.Status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%[1]q,"code":%[1]q,"message":%s}}`, kind, jsonString(reply.Text))
}

func (m *Model) reply(request Request) Reply {
	m.mu.Lock()
	m.requests = append(m.requests, request)
	step, sideGate := nextStep(m.scripts, request), m.sideGate
	m.mu.Unlock()
	// Titles and summaries quote the conversation, cues included, and offer no tools.
	if len(request.Tools) == 0 {
		return Reply{Text: DefaultReply, Gate: sideGate}
	}
	reply := step(request)

	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range reply.Calls {
		m.calls++
		reply.Calls[i].ID = fmt.Sprintf("call_%d", m.calls)
	}
	return reply
}

// On scripts the replies, one step each, that follow a user message containing cue. In each
// conversation the latest cue rules.
func (m *Model) On(cue string, steps ...Step) { m.add(script{User, cue, steps}) }

// OnResult is On for a cue in a tool's result.
func (m *Model) OnResult(cue string, steps ...Step) { m.add(script{Tool, cue, steps}) }

func (m *Model) add(s script) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts = append(m.scripts, s)
}

// HoldSideRequests holds back the answers to requests that offer no tools, such as for a summary, until gate is closed.
func (m *Model) HoldSideRequests(gate <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sideGate = gate
}

// Requests returns all requests so far, oldest first.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Wait returns the first request, past or future, that matches. what names it in a failure.
func (m *Model) Wait(what string, match func(Request) bool) Request {
	m.t.Helper()
	var found Request
	if !poll(func() bool {
		requests := m.Requests()
		i := slices.IndexFunc(requests, match)
		if i >= 0 {
			found = requests[i]
		}
		return i >= 0
	}) {
		m.t.Fatalf("the model never got %s", what)
	}
	return found
}

// WaitFor returns the first request of an agent's turn in which the user or a tool says text.
func (m *Model) WaitFor(text string) Request {
	m.t.Helper()
	return m.Wait(fmt.Sprintf("%q", text), func(r Request) bool {
		return len(r.Tools) > 0 && strings.Contains(r.Text(User, Tool), text)
	})
}

// transcript lists what was new in each request of an agent's turn.
func (m *Model) transcript() string {
	var b strings.Builder
	for i, r := range m.Requests() {
		for _, message := range r.News().Messages {
			if message.From != System && len(r.Tools) > 0 {
				fmt.Fprintf(&b, "%d %s: %.300q\n", i+1, message.From, message.Text)
			}
		}
	}
	return b.String()
}

// writeEvent writes one server-sent event. name may be empty.
func writeEvent(w http.ResponseWriter, name string, data []byte) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", data)
}
