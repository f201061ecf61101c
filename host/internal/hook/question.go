package hook

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
)

// Route is the way by which the operator's answer to a permission prompt reaches the host.
type Route string

// The routes of a [Question].
const (
	ByHook     Route = "hook"     // the hook waits for it
	ByServer   Route = "server"   // the watcher gives it to the host's server; see [PromptServer]
	ByAdapter  Route = "adapter"  // the watcher leaves it to a [PromptAnswerer]
	InTerminal Route = "terminal" // there is none: the watcher only lists the question
)

// Question is a host's permission prompt.
type Question struct {
	frame.Ask
	Route Route
	// Hidden is true if the host shows the prompt only once the hook has ended.
	Hidden bool `json:",omitempty"`
	// MustAnswer is true if the host would wait for ever on a prompt that the hook leaves to it. No answer is then a no.
	MustAnswer bool `json:",omitempty"`
	// Offer is what the adapter needs to pass an answer on, such as what [frame.Ask.Always] describes.
	Offer json.RawMessage `json:",omitempty"`
	// Session and Turn are filled in from the declaration.
	Session, Turn string
}

// A questionFile stands for a prompt that may still be open. A hook that cannot wait
// leaves it for the watcher, and whatever shows that the prompt is over removes it.
type questionFile string

func (f questionFile) exists() bool {
	_, err := os.Stat(string(f))
	return err == nil
}

func (f questionFile) remove() { _ = os.Remove(string(f)) } // it may be gone already

func (s store) questionsDir() string { return filepath.Join(s.dir, "questions") }

// questionPrefix starts the names of the files of a session's questions or, given its id too, of one agent's.
func questionPrefix(ids ...string) (prefix string) {
	for _, id := range ids {
		sum := sha256.Sum256([]byte(id))
		prefix += fmt.Sprintf("%x-", sum[:8])
	}
	return prefix
}

func (s store) addQuestion(q Question) (questionFile, error) {
	if q.Route == ByHook {
		q.Text = "" // nobody else needs it
	}
	data, err := json.Marshal(q)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(s.questionsDir(), 0o700); err != nil {
		return "", err
	}
	name := questionPrefix(q.Session, q.Subagent) + rand.Text()
	draft, path := filepath.Join(s.dir, name), filepath.Join(s.questionsDir(), name)
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return "", err
	}
	return questionFile(path), os.Rename(draft, path)
}

func (s store) questions(prefix string) (files []questionFile) {
	entries, _ := os.ReadDir(s.questionsDir()) // no folder, no questions
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			files = append(files, questionFile(filepath.Join(s.questionsDir(), entry.Name())))
		}
	}
	return files
}

// endQuestions removes the questions that must be over by the time of d.
func (s store) endQuestions(d Declaration) {
	var agent string
	if d.Agent.IsSub() {
		agent = d.Agent.ID
	}
	switch d.Kind {
	case ToolsDone, TurnEnd, Interrupted, Halted:
		s.removeQuestions(questionPrefix(d.Session, agent))
	case Prompt, Unloaded:
		if agent == "" { // a person who types a prompt has no dialog open, not even a subagent's
			s.removeQuestions(questionPrefix(d.Session))
		}
	}
}

func (s store) removeQuestions(prefix string) {
	for _, file := range s.questions(prefix) {
		file.remove()
	}
}

// watchQuestions brings the questions that hooks leave to the queue, until ctx ends.
func (l *Link) watchQuestions(ctx context.Context) error {
	if err := os.MkdirAll(l.store.questionsDir(), 0o700); err != nil {
		return err
	}
	var taken sync.Map
	return peer.WatchFolders(ctx, []string{l.store.questionsDir()}, func() bool {
		for _, file := range l.store.questions("") {
			if _, known := taken.LoadOrStore(file, nil); !known {
				go func() {
					defer taken.Delete(file)
					l.takeOver(ctx, file)
				}()
			}
		}
		return true
	})
}

// takeOver keeps a question in the queue for as long as its prompt is open.
func (l *Link) takeOver(ctx context.Context, file questionFile) {
	var q Question
	data, err := os.ReadFile(string(file))
	if err != nil || json.Unmarshal(data, &q) != nil || q.Route == ByHook {
		return
	}
	defer file.remove()
	if server, ok := l.adapter.(PromptServer); ok && q.Route == ByServer && server.ServePrompts(ctx, l, q) == nil {
		return
	}
	if !l.awaitDialog(ctx, file, false, patience) {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		l.awaitDialogsEnd(ctx, file)
	}()
	if answerer, ok := l.adapter.(PromptAnswerer); ok && q.Route == ByAdapter && answerer.AnswerPrompt(ctx, l, q) == nil {
		l.answered(Declaration{Session: q.Session})
		return
	}
	q.TerminalOnly, q.Always = true, ""
	_, _ = l.Ask(ctx, q.Session, q.Ask) // whatever comes of it, the terminal has the prompt
}
