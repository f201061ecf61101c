package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// attachLine is a line that attach reads: a tool call, a session command, or neither for help.
type attachLine struct {
	ID   json.RawMessage `json:"id"`
	Tool string          `json:"tool"`
	Args any             `json:"-"`
	Raw  json.RawMessage `json:"args"`
	// Do is new, resume, fork or subagent.
	Do string `json:"do"`
	// Session is the one to resume.
	Session string `json:"session"`
}

const doSubagent = "subagent"

func parseAttachLine(text []byte, asJSON bool) (attachLine, error) {
	if asJSON {
		return parseAttachJSON(text)
	}
	return parseAttachWords(string(text))
}

func parseAttachJSON(text []byte) (line attachLine, err error) {
	err = json.Unmarshal(text, &line)
	switch {
	case err != nil:
	case (line.Tool == "") == (line.Do == ""):
		err = errors.New(`it must have either "tool" or "do"`)
	case line.Do != "" && line.Do != doSubagent && !frame.Reason(line.Do).IsReplacement():
		err = fmt.Errorf("it cannot do %q", safetext.Cut(line.Do, 40))
	}
	if err != nil {
		return line, frame.Errorf(frame.Invalid, `a line must be {"tool":NAME,"args":{…}} or {"do":"new|resume|fork|subagent"}: %v`, err)
	}
	line.Args = frame.Raw(line.Raw)
	return line, nil
}

func parseAttachWords(line string) (attachLine, error) {
	verb, rest := firstWord(line)
	to, text := firstWord(rest)
	switch verb {
	case "send", "note":
		return attachLine{Tool: frame.ToolSend, Args: frame.SendArgs{To: frame.Names(to), Text: text}}, nil
	case "task":
		return attachLine{Tool: frame.ToolSend, Args: frame.SendArgs{To: frame.Names(to), Text: text, Kind: frame.Task}}, nil
	case "handoff":
		return attachLine{Tool: verb, Args: frame.HandoffArgs{To: to, Text: text}}, nil
	case "done", "failed", "blocked", "cancelled":
		return attachLine{Tool: frame.ToolComplete, Args: frame.CompleteArgs{Outcome: frame.Outcome(verb), Summary: rest}}, nil
	case "who":
		return attachLine{Tool: verb}, nil
	case "read":
		return attachLine{Tool: verb, Args: frame.ReadArgs{ID: rest}}, nil
	case "wait":
		return attachLine{Tool: verb, Args: frame.WaitArgs{ID: rest}}, nil
	case "new", "fork", doSubagent:
		if rest != "" {
			return attachLine{}, frame.Errorf(frame.Invalid, "%s takes nothing after it", verb)
		}
		return attachLine{Do: verb}, nil
	case "resume":
		return attachLine{Do: verb, Session: rest}, nil
	case "help":
		return attachLine{}, nil
	}
	return attachLine{}, frame.Errorf(frame.Invalid, "there is no command %q; there are:\n%s", safetext.Cut(verb, 40), attachHelp)
}

func firstWord(text string) (word, rest string) {
	at := strings.IndexAny(text, " \t")
	if at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}
