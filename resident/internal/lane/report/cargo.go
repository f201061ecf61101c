package report

import (
	"cmp"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// CargoOutput is a writer that reads the output of cargo test, whose messages are JSON, as it comes.
type CargoOutput struct {
	Lines

	report *Report
	dir    string
	log    io.Writer
	// sources maps each test program's file name, and each library's name, to its source's path from dir.
	sources map[string]string

	text     *Clip // since the program or the build began
	building bool
	// open lists the test programs that have begun their tests and printed no totals. A test may run cargo, or its own program.
	open []string

	// These describe the test program that is running.
	suite    string
	ended    bool   // it has printed its totals
	crashed  bool   // it failed, though no test of it did
	started  string // a test whose result is on a later line
	failed   []string
	printed  map[string]*Clip
	printing *Clip
}

// NewCargoOutput returns a reader that adds to r the tests of the project in dir, and writes the plain output to log.
func NewCargoOutput(r *Report, dir string, log io.Writer) *CargoOutput {
	c := &CargoOutput{report: r, dir: dir, log: log, sources: map[string]string{}, text: newMessage(), building: true}
	c.Each = c.line
	return c
}

type cargoMessage struct {
	Reason, Executable string
	Target             struct {
		Name    string
		Source  string `json:"src_path"`
		Doctest bool
	}
}

var (
	cargoProgram = lazy.Regexp(`^ +(?:Running (?:unittests )?(\S+) \((.*)\)|Doc-tests (\S+))$`)
	cargoTest    = lazy.Regexp(`(?:^|\W)test (\S+|\S+ - .*?\(line \d+\))(?: - [a-z ]+)? \.\.\. (.*)$`)
	cargoBegin   = lazy.Regexp(`^running \d+ tests?$`)
	cargoPanic   = lazy.Regexp(`(?m)^thread '.* panicked at (\S+\.rs:\d+)?`)
)

func (c *CargoOutput) line(raw []byte) {
	var message cargoMessage
	if c.building && raw[0] == '{' && json.Unmarshal(raw, &message) == nil && message.Reason != "" {
		c.artifact(message)
		return
	}
	_, _ = c.log.Write(raw) // a log that cannot be written does not change a result
	line := strings.TrimSuffix(string(raw), "\n")
	match := cargoProgram().FindStringSubmatch(line)
	if match != nil && c.printing == nil {
		c.endProgram()
		c.building, c.suite = false, cmp.Or(c.sources[path.Base(match[2]+match[3])], match[1], match[3])
		return
	}
	if !strings.HasPrefix(line, "   Compiling ") {
		c.text.add(raw)
	}
	switch {
	case c.building && strings.HasPrefix(line, "error: could not compile"):
		c.report.Fail("Build failed: "+strings.TrimPrefix(line, "error: "), c.text.String())
		c.text = newMessage()
	case !c.building:
		c.programLine(line)
	}
}

func (c *CargoOutput) artifact(m cargoMessage) {
	source, err := filepath.Rel(c.dir, m.Target.Source)
	if err != nil {
		return
	}
	if m.Executable != "" {
		c.sources[path.Base(m.Executable)] = source
	}
	if m.Target.Doctest {
		c.sources[strings.ReplaceAll(m.Target.Name, "-", "_")] = source
	}
}

func (c *CargoOutput) programLine(line string) {
	name, isHeading := strings.CutPrefix(line, "---- ")
	switch {
	case strings.HasPrefix(line, "test result: "):
		c.ended, c.printing = true, nil
		c.open = c.open[:max(0, len(c.open)-1)]
	case c.printing == nil && cargoBegin().MatchString(line): // documentation tests come in two groups
		c.ended, c.open = false, slices.Compact(append(c.open, c.suite))
	case isHeading && strings.HasSuffix(name, " stdout ----"):
		c.printing = newMessage()
		if len(c.printed) < maxDetails {
			c.printed[strings.TrimSuffix(name, " stdout ----")] = c.printing
		}
	case line == "failures:":
		c.printing = nil
	case strings.HasPrefix(line, "error: ") && strings.Contains(line, "failed, to rerun pass"):
		c.printing = nil
		c.ended = c.ended && len(c.failed) > 0
		c.crashed = !c.ended
	case c.printing != nil:
		c.printing.add([]byte(line + "\n"))
	default:
		c.result(line)
	}
}

// result reads "test NAME ... ok". What a test's own child prints may come between the two parts.
func (c *CargoOutput) result(line string) {
	match := cargoTest().FindStringSubmatch(line)
	if match != nil {
		c.started, line = match[1], match[2]
	}
	switch {
	case c.started == "":
		return
	case strings.HasPrefix(line, "ignored"):
		c.report.Add(c.suite, c.started, frame.TestSkipped, nil)
	case strings.HasSuffix(line, "FAILED") && len(c.failed) < maxCases:
		c.failed = append(c.failed, c.started)
	case line == "ok":
		c.report.Add(c.suite, c.started, frame.TestPassed, nil)
	default:
		return
	}
	c.started = ""
}

// endProgram records the failures, whose output comes after all the results.
func (c *CargoOutput) endProgram() {
	for _, name := range c.failed {
		c.report.Add(c.suite, name, frame.TestFailed, func() Detail { return c.detail(textOf(c.printed[name])) })
	}
	if c.crashed {
		c.report.Fail("Failed outside its tests: "+c.suite, c.text.String())
		c.open = slices.DeleteFunc(c.open, func(suite string) bool { return suite == c.suite })
	}
	c.text, c.printed = newMessage(), map[string]*Clip{}
	c.suite, c.started, c.failed, c.printing, c.ended, c.crashed = "", "", nil, nil, false, false
}

func (c *CargoOutput) detail(text string) Detail {
	at := cargoPanic().FindStringSubmatchIndex(text)
	if at == nil {
		return Detail{Message: text}
	}
	d := Detail{Message: text[at[0]:], Output: text[:at[0]]}
	if at[2] >= 0 && text[at[2]] != '/' {
		d.Place = path.Join(c.report.Source.Folder, text[at[2]:at[3]])
	}
	return d
}

// Unfinished names the test program that is running.
func (c *CargoOutput) Unfinished() []string {
	if c.suite == "" || c.ended {
		return nil
	}
	return []string{c.suite}
}

// End reads what is left of the output.
func (c *CargoOutput) End() {
	c.Flush()
	c.endProgram()
	for _, suite := range c.open { // cargo is content with that
		c.report.Fail(suite+" exited before its last test, with status 0. Look for a test that reaches process::exit.", "")
	}
}
