package report

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/segmentio/encoding/json"

	"github.com/bedsit-dev/bedsit/frame"
)

// An Event is one line of the report that the lane's plugins write from inside a runner.
type Event struct {
	File string `json:"file"`
	Name string `json:"name"`
	// Status is set for a test, Error for what went wrong outside one, and Coverage for the figures.
	Status   frame.TestStatus    `json:"status"`
	Error    string              `json:"error"`
	Coverage *frame.TestCoverage `json:"coverage"`

	Retried bool   `json:"retried"`
	Message string `json:"message"`
	Output  string `json:"output"`
	// End is true on the line which shows that the runner got to its end.
	End bool `json:"end"`
}

// ReadEvents calls each for every event. A report that is cut short is an error.
func ReadEvents(file io.Reader, each func(*Event)) error {
	lines, whole := bufio.NewScanner(file), false
	lines.Buffer(nil, maxElement)
	for lines.Scan() {
		var e Event
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			return err
		}
		if e.End {
			whole = true
		} else {
			each(&e)
		}
	}
	if !whole {
		return cmp.Or(lines.Err(), errors.New("it is cut short, as after a crash"))
	}
	return lines.Err()
}

// AddEvent records a test or an error. Suite is its file's path from the project's folder.
func (r *Report) AddEvent(suite string, e *Event) {
	if e.Error != "" {
		message := e.Error
		where := strings.TrimSpace(suite + " " + e.Name)
		if where != "" {
			message += ": " + where
		}
		r.Fail(message, strings.TrimSpace(e.Message+"\n"+e.Output))
		return
	}
	r.Add(suite, e.Name, e.Status, func() Detail {
		return Detail{Place: r.placeIn(suite, e.Message), Message: e.Message, Output: e.Output}
	})
	if e.Retried {
		r.markRetried(e.Status)
	}
}

// placeIn returns a file of the running project as a path from the root, with the first line of it that the message names.
func (r *Report) placeIn(file, message string) string {
	place := path.Join(r.Source.Folder, file)
	name := regexp.QuoteMeta(strings.ToValidUTF8(path.Base(file), "?"))
	match := regexp.MustCompile(`(?:^|[\s/(])` + name + `(?::|", line )(\d+)`).FindStringSubmatch(ansi.Strip(message))
	if match != nil {
		place += ":" + match[1]
	}
	return place
}

func parsePercent(text string) *float64 {
	if percent, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && percent >= 0 && percent <= 100 {
		return &percent
	}
	return nil
}
