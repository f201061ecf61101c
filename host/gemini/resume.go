package gemini

import (
	"path/filepath"
	"time"

	"github.com/bedsit-dev/bedsit/frame/files"
)

const (
	// resumePatience is less than the hook's timeout.
	resumePatience = 6 * time.Second
	// resumeSettles covers the step from writing the transcript to using its history.
	resumeSettles = 200 * time.Millisecond
)

// awaitResume waits until Gemini CLI has loaded the conversation that it resumes, and returns its transcript.
// It submits a prompt from its command line before that, and the model would get no history.
// Until then it names a stand-in transcript, which it removes.
func awaitResume(named, session string) string {
	pattern := filepath.Join(filepath.Dir(named), "session-*-"+session[:min(8, len(session))]+".jsonl")
	for deadline := time.Now().Add(resumePatience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		paths, _ := filepath.Glob(pattern) // a pattern that is no good finds nothing
		for _, path := range paths {
			if (path == named || !files.Exists(named)) && justResumed(path) {
				time.Sleep(resumeSettles)
				return path
			}
		}
	}
	return named
}

// justResumed reports whether a conversation has been loaded since the model's latest reply.
func justResumed(path string) bool {
	return last(path, func(r record) bool { return r.Set.SessionID != "" || r.isReply() }).Set.SessionID != ""
}
