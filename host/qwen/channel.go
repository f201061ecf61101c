package qwen

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// The flags that name the files of a [channel].
const (
	eventsFlag  = "--json-file"
	answersFlag = "--input-file"
)

const (
	// eventsName tells our channel from one that the person has set up for another program.
	eventsName = "bedsit-events.jsonl"
	// maxEvents is how much disk the events may take before an idle session's are discarded.
	maxEvents = 1 << 20
)

// channel is Qwen Code's "dual output": a file in which it lists its events, and one from which it reads answers.
type channel struct{ events, answers string }

// channel is empty unless [run] has started the process.
func (a *Adapter) channel() channel {
	events := a.process.Option(eventsFlag)
	if filepath.Base(events) != eventsName {
		return channel{}
	}
	return channel{events, a.process.Option(answersFlag)}
}

// write gives Qwen Code one command. It looks for them twice a second.
func (c channel) write(command any) error {
	file, err := os.OpenFile(c.answers, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(command), file.Close())
}

// submit has Qwen Code take text as if it were typed.
func (c channel) submit(text string) error {
	return c.write(struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}{"submit", text})
}

// confirm answers the permission prompt with this id.
func (c channel) confirm(id string, allowed bool) error {
	return c.write(struct {
		Type    string `json:"type"`
		ID      string `json:"request_id"`
		Allowed bool   `json:"allowed"`
	}{"confirmation_response", id, allowed})
}

// discardEvents frees the file's space. Its length stays, since Qwen Code goes on writing where it was.
func (c channel) discardEvents() {
	var info syscall.Stat_t
	if syscall.Stat(c.events, &info) == nil && info.Blocks*512 > maxEvents && os.Truncate(c.events, 0) == nil {
		_ = os.Truncate(c.events, info.Size) // the next event has the same effect
	}
}
