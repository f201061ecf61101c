package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json" // a large suite has millions of events

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// GoTest is a writer that reads the output of go test -json as it comes.
type GoTest struct {
	Lines
	// Depth is how many slashes the name filter has. A test with fewer runs
	// only for the sake of some of its subtests, so its pass does not count.
	Depth int

	report   *Report
	text     io.Writer
	packages map[string]*goPackage
	builds   map[string]*Clip
	stray    *Clip // lines that are not events
}

type goPackage struct {
	output   *Clip
	running  map[string]*Clip // nil for a test that has printed nothing
	failed   bool
	panicked bool
	// began is true once its TestMain has run the tests, even if there were none.
	began bool
}

type goEvent struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
}

// recoverEnd mends what go test does when a test's last output fills its buffer
// without ending the line: it passes on the marked line of the result as output.
func (e *goEvent) recoverEnd() {
	if line, marked := strings.CutPrefix(e.Output, "\x16--- "); marked {
		words := strings.Fields(line)
		if len(words) == 3 {
			e.Action, e.Test = strings.ToLower(strings.TrimSuffix(words[0], ":")), words[1]
		}
	}
}

// NewGoTest returns a reader that adds to r, and writes the output to text as go test -v would print it.
func NewGoTest(r *Report, text io.Writer) *GoTest {
	g := &GoTest{report: r, text: text, packages: map[string]*goPackage{}, builds: map[string]*Clip{}, stray: newMessage()}
	g.Each = g.line
	return g
}

// Unfinished names the packages that have not ended, with the tests that are under way in them.
func (g *GoTest) Unfinished() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(g.packages)) {
		list = append(list, name+g.packages[name].underWay())
	}
	return list
}

func (g *GoTest) line(line []byte) {
	var e goEvent
	if line[0] != '{' || json.Unmarshal(line, &e) != nil || e.Action == "" {
		g.strayLine(line)
		return
	}
	_, _ = io.WriteString(g.text, e.Output) // a log that cannot be written does not change a result
	e.recoverEnd()
	switch {
	case e.Action == "build-output":
		addTo(g.builds, e.ImportPath, e.Output)
	case e.Action == "build-fail":
		g.report.Fail("Build failed: "+e.ImportPath, textOf(g.builds[e.ImportPath]))
		delete(g.builds, e.ImportPath)
	case e.Action == "output":
		g.noteCoverage(e)
		g.pkg(e.Package).print(e.Test, e.Output)
	case e.Test != "":
		g.testEvent(e)
	case e.Action == "start":
		g.pkg(e.Package)
	case e.Action == "pass" || e.Action == "fail" || e.Action == "skip":
		g.endPackage(e)
	}
}

// noteCoverage reads the figure that a package prints under -cover.
func (g *GoTest) noteCoverage(e goEvent) {
	if rest, ok := strings.CutPrefix(e.Output, "coverage: "); ok && e.Test == "" {
		figure, _, _ := strings.Cut(rest, "% of statements")
		percent := parsePercent(figure)
		if percent != nil {
			g.report.AddCoverage(frame.TestCoverage{Of: e.Package, Statements: percent})
		}
	}
}

// strayLine takes the go command's own errors, which before Go 1.24 include those of the build.
func (g *GoTest) strayLine(line []byte) {
	_, _ = g.text.Write(line) // as above
	g.stray.add(line)
	if bytes.HasPrefix(line, []byte("FAIL\t")) && bytes.HasSuffix(line, []byte(" failed]\n")) {
		g.report.Fail("Build failed: "+string(line[len("FAIL\t"):]), g.stray.String())
		g.stray = newMessage()
	}
}

func (g *GoTest) pkg(name string) *goPackage {
	if g.packages[name] == nil {
		g.packages[name] = &goPackage{output: newMessage(), running: map[string]*Clip{}}
	}
	return g.packages[name]
}

func (g *GoTest) testEvent(e goEvent) {
	p := g.pkg(e.Package)
	var status frame.TestStatus
	switch e.Action {
	case "run":
		p.running[e.Test] = nil
		return
	case "pass":
		status = frame.TestPassed
	case "skip":
		status = frame.TestSkipped
	case "fail":
		status, p.failed = frame.TestFailed, true
	default:
		return
	}
	if status != frame.TestPassed || strings.Count(e.Test, "/") >= g.Depth {
		g.report.Add(e.Package, e.Test, status, func() Detail { return goDetail(textOf(p.running[e.Test]), g.report.Root) })
	}
	delete(p.running, e.Test)
}

func (g *GoTest) endPackage(e goEvent) {
	p := g.pkg(e.Package)
	delete(g.packages, e.Package)
	switch {
	case len(p.running) > 0:
		output := newMessage()
		for _, test := range slices.Sorted(maps.Keys(p.running)) {
			output.add([]byte(textOf(p.running[test])))
		}
		output.add([]byte(p.output.String()))
		g.report.Fail("Crashed: "+e.Package+p.underWay(), output.String())
	case e.FailedBuild != "" && g.report.ErrorCount > 0: // its build error says it all
	case e.Action == "fail" && !p.failed:
		g.report.Fail("Failed outside its tests: "+e.Package, p.output.String())
	case e.Action == "pass" && !p.began && !strings.HasPrefix(p.output.String(), "\t"): // under -cover, a package without tests passes with only that line
		g.report.Add(e.Package, "TestMain", frame.TestSkipped, nil)
		g.report.Note("TestMain of " + e.Package + " exited with status 0 before it ran any test.")
	case p.failed && p.panicked:
		g.report.Note("A panic ended " + e.Package + ", so its later tests did not run.")
	}
}

func (p *goPackage) print(test, text string) {
	p.began = p.began || test != "" || text == "PASS\n"
	p.panicked = p.panicked || strings.HasPrefix(text, "panic: ")
	if _, running := p.running[test]; !running {
		p.output.add([]byte(text))
	} else if !isFraming(text) {
		addTo(p.running, test, text)
	}
}

func (p *goPackage) underWay() string {
	if len(p.running) == 0 {
		return ""
	}
	tests := slices.Sorted(maps.Keys(p.running))
	if len(tests) > 5 {
		tests = append(tests[:5], fmt.Sprintf("%d more", len(tests)-5))
	}
	return " during " + strings.Join(tests, ", ")
}

func isFraming(text string) bool {
	text = strings.TrimLeft(text, " ")
	return slices.ContainsFunc([]string{"=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME ", "--- FAIL: ", "--- PASS: ", "--- SKIP: "},
		func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func addTo(clips map[string]*Clip, key, text string) {
	if clips[key] == nil {
		clips[key] = newMessage()
	}
	clips[key].add([]byte(text))
}

func textOf(c *Clip) string {
	if c == nil {
		return ""
	}
	return c.String()
}

// goPlace matches the start of a line of t.Log, or of a stack trace.
var goPlace = lazy.Regexp(`(?m)^( +|\t)(\S.*?\.go:\d+)(?::| |$)`)

// goDetail takes as the place the innermost frame of a panic that is in the
// project, else the last line logged, since t.Log and t.Fatal look alike.
func goDetail(output, root string) Detail {
	d := Detail{Message: strings.ReplaceAll("\n"+output, "\n    ", "\n")}
	for _, match := range goPlace().FindAllStringSubmatch(output, -1) {
		if match[1] != "\t" && !strings.Contains(match[2], "\t") {
			d.Place = match[2]
		} else if match[1] == "\t" && strings.HasPrefix(match[2], root+"/") {
			d.Place = match[2]
			break
		}
	}
	return d
}
