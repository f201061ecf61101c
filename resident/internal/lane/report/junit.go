package report

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
)

const (
	maxElement = 32 << 20 // encoding/xml holds a whole text in memory
	maxDepth   = 100
)

// A Testcase is one element of that name in a JUnit report.
type Testcase struct {
	Suite     string  `xml:"-"` // the name of the testsuite around it
	Name      string  `xml:"name,attr"`
	Classname string  `xml:"classname,attr"`
	File      string  `xml:"file,attr"`
	Line      string  `xml:"line,attr"`
	Time      string  `xml:"time,attr"`
	State     string  `xml:"status,attr"` // GoogleTest and CTest
	Failures  []Fault `xml:"failure"`
	Errors    []Fault `xml:"error"`
	Skipped   []Fault `xml:"skipped"`
	Flaky     []Fault `xml:"flakyFailure"` // Surefire's and nextest's failed tries of a test that passed
	Stdout    string  `xml:"system-out"`
	Stderr    string  `xml:"system-err"`
}

// A Fault is a failure, error or skipped element.
type Fault struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Status says how the test ended. A failure outranks whatever else the element says, unless the test is still to do.
func (t *Testcase) Status() frame.TestStatus {
	switch {
	case slices.ContainsFunc(t.Skipped, func(f Fault) bool { return strings.EqualFold(f.Type, "todo") }):
		return frame.TestSkipped
	case len(t.Failures)+len(t.Errors) > 0 || slices.Contains([]string{"fail", "failed", "error"}, t.State):
		return frame.TestFailed
	case len(t.Skipped) > 0 || slices.Contains([]string{"notrun", "disabled", "skipped"}, t.State):
		return frame.TestSkipped
	}
	return frame.TestPassed
}

var junitPlace = lazy.Regexp(`([^\s:()"']+\.[A-Za-z]\w*):\d+`)

// Detail says why the test failed. Its place is the first that the message
// gives in the test's own file, else where the test is declared, else any.
func (t *Testcase) Detail() Detail {
	var texts []string
	for _, f := range slices.Concat(t.Failures, t.Errors) {
		first, _, _ := strings.Cut(f.Message, "\n")
		if !strings.Contains(f.Text, first) {
			texts = append(texts, f.Message)
		}
		texts = append(texts, strings.TrimSpace(f.Text))
	}
	d := Detail{Message: ansi.Strip(strings.ReplaceAll(strings.Join(texts, "\n"), "\x7f", "\x1b"))}
	d.Output = strings.ReplaceAll(t.Stdout+t.Stderr, "\x7f", "\x1b")
	places := junitPlace().FindAllStringSubmatch(d.Message, 200)
	own := slices.IndexFunc(places, func(match []string) bool { return t.isIn(match[1]) })
	switch {
	case own >= 0:
		d.Place = places[own][0]
	case t.File != "" && t.Line != "":
		d.Place = t.File + ":" + t.Line
	case len(places) > 0:
		d.Place = places[0][0]
	default:
		d.Place = t.File
	}
	return d
}

func (t *Testcase) isIn(file string) bool {
	base := path.Base(file)
	stem := strings.TrimSuffix(base, path.Ext(base))
	return base == path.Base(cmp.Or(t.File, t.Classname)) || strings.HasSuffix("."+t.Classname, "."+stem)
}

// AddTestcase records a test of a runner about which nothing more is known.
// Runners differ in which attributes tell namesakes apart, so it uses all of them.
func (r *Report) AddTestcase(t *Testcase) {
	suite, name := r.relative(t.File), t.Name
	class := r.relative(t.Classname)
	switch {
	case suite != "" && class != suite && !strings.Contains(name, class):
		name = class + "." + name
	case suite != "":
	case class == "" || strings.Contains(class, t.Suite):
		suite = cmp.Or(class, r.relative(t.Suite))
	default:
		suite = r.relative(t.Suite) + " " + class
	}
	r.Add(suite, name, t.Status(), t.Detail)
	if len(t.Flaky) > 0 {
		r.markRetried(t.Status())
	}
}

// AddJUnit records the tests of a report. pytest lists each try of a test, and its
// teardown, as a test of the same name, so those are held back and joined.
func (r *Report) AddJUnit(file io.Reader) error {
	var held []*Testcase
	byName := map[[2]string]*Testcase{}
	err := ReadJUnit(file, func(t *Testcase) {
		if t.Suite != "pytest" || len(held) == maxCases {
			r.AddTestcase(t)
			return
		}
		t.shorten(r)
		key := [2]string{t.Classname, t.Name}
		first := byName[key]
		switch {
		case first == nil:
			byName[key], held = t, append(held, t)
		case first.Status() == frame.TestFailed:
			first.Errors = append(first.Errors, t.Errors...)
		default:
			*first = *t
			first.Flaky = []Fault{{}}
		}
	})
	for _, t := range held {
		r.AddTestcase(t)
	}
	return err
}

// shorten drops the text that a result has no room for.
func (t *Testcase) shorten(r *Report) {
	if t.Status() != frame.TestFailed {
		t.Stdout, t.Stderr = "", ""
	}
	t.Stdout, t.Stderr = r.clean(t.Stdout), r.clean(t.Stderr)
	for _, faults := range [][]Fault{t.Failures, t.Errors, t.Skipped} {
		for i, f := range faults {
			faults[i].Message, faults[i].Text = r.clean(f.Message), r.clean(f.Text)
		}
	}
}

// ReadJUnit calls each for every test of a JUnit report, holding one in memory
// at a time. A report that is cut short, or that admits to a failure which no
// test carries, is an error.
func ReadJUnit(file io.Reader, each func(*Testcase)) error {
	limit := &io.LimitedReader{R: legalXML(file)}
	j := junitReader{decoder: xml.NewDecoder(limit), each: each}
	j.decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // it is UTF-8 by now
	for {
		limit.N = maxElement
		err := j.next()
		switch {
		case limit.N == 0:
			return fmt.Errorf("it holds a test or text of more than %d MiB, which is the limit", maxElement>>20)
		case errors.Is(err, io.EOF):
			return j.verdict()
		case err != nil:
			return err
		}
	}
}

type junitReader struct {
	decoder *xml.Decoder
	each    func(*Testcase)
	suites  []string // for each open element, the name of the nearest testsuite

	isJUnit, failed, admitsFailure bool
	suiteFault                     *Fault
}

func (j *junitReader) next() error {
	token, err := j.decoder.Token()
	switch token := token.(type) {
	case xml.StartElement:
		return j.element(token)
	case xml.EndElement:
		j.suites = j.suites[:len(j.suites)-1]
	}
	return err
}

func (j *junitReader) element(start xml.StartElement) error {
	var suite string
	if len(j.suites) > 0 {
		suite = j.suites[len(j.suites)-1]
	}
	switch start.Name.Local {
	case "testcase":
		t := Testcase{Suite: suite}
		if err := j.decoder.DecodeElement(&t, &start); err != nil {
			return err
		}
		j.failed = j.failed || t.Status() == frame.TestFailed || len(t.Failures) > 0
		j.each(&t)
		return nil
	case "failure", "error":
		j.suiteFault = &Fault{}
		return j.decoder.DecodeElement(j.suiteFault, &start)
	case "testsuite", "testsuites":
		j.isJUnit = true
		for _, attr := range start.Attr {
			name := attr.Name.Local
			if name == "name" && start.Name.Local == "testsuite" {
				suite = attr.Value
			} else if name == "failures" || name == "errors" {
				j.admitsFailure = j.admitsFailure || strings.ContainsAny(attr.Value, "123456789")
			}
		}
	}
	j.suites = append(j.suites, suite)
	if len(j.suites) > maxDepth {
		return fmt.Errorf("its elements nest more than %d deep", maxDepth)
	}
	return nil
}

func (j *junitReader) verdict() error {
	switch {
	case !j.isJUnit:
		return errors.New("it is empty, as after a crash, or else not JUnit XML")
	case j.suiteFault != nil:
		return fmt.Errorf("a suite failed outside its tests: %s %s", j.suiteFault.Message, j.suiteFault.Text)
	case j.admitsFailure && !j.failed:
		return errors.New("its totals count a failure that none of its tests shows")
	}
	return nil
}
