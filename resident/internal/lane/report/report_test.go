package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

func outline(r *report.Report) string {
	var lines []string
	for _, c := range r.Cases {
		line := fmt.Sprintf("%s %s/%s", c.Status, c.Suite, c.Name)
		if c.Detail != nil {
			line += fmt.Sprintf(" at %s: %s", c.Detail.Place, c.Detail.Message)
		}
		lines = append(lines, line)
	}
	for _, e := range r.Errors {
		lines = append(lines, e.Message+": "+e.Output)
	}
	return strings.Join(lines, "\n")
}

func readJUnit(text string) (*report.Report, error) {
	r := &report.Report{Root: "/src"}
	return r, report.ReadJUnit(strings.NewReader(text), r.AddTestcase)
}

const sample = `<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="shop.CartTest" failures="1">
    <testcase classname="shop.CartTest" name="café"/>
    <testcase classname="shop.CartTest" name="later"><skipped/></testcase>
    <testcase classname="shop.CartTest" name="total"><failure message="1 != 2"><![CDATA[at fail(Assert.java:9)
at total(CartTest.java:31)]]></failure><system-out>noise</system-out></testcase>
  </testsuite>
</testsuites>
`

func TestJUnitReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := "passed shop.CartTest/café\nfailed shop.CartTest/total at CartTest.java:31: 1 != 2\nat fail(Assert.java:9)\nat total(CartTest.java:31)"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(sample, "UTF-8", "UTF-16", 1))
	latin, _ := charmap.ISO8859_1.NewEncoder().String(strings.Replace(sample, "UTF-8", "ISO-8859-1", 1))
	for name, text := range map[string]string{
		"plain": sample, "BOM": "\uFEFF" + sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "UTF-16": wide, "Latin-1": latin,
	} {
		if r, err := readJUnit(text); err != nil || outline(r) != want || r.Summary().Skipped != 1 {
			t.Errorf("%s: %v\n%s", name, err, outline(r))
		}
	}
}

func TestJUnitDialects(t *testing.T) {
	for text, want := range map[string]string{
		`<testsuites><testcase name="a" classname="test"/></testsuites>`:                                                     "passed test/a",
		`<testsuite name="out"><testsuite name="in"/><testcase name="a" classname="test"/></testsuite>`:                      "passed out test/a",
		`<testsuite><testcase name="a"><error message="m"/><skipped/></testcase></testsuite>`:                                "failed /a at : m",
		`<testsuite><testcase name="a" status="fail"/><testcase name="b" status="notrun"/></testsuite>`:                      "failed /a at : ",
		`<testsuite><testcase name="a"><flakyFailure message="m"/></testcase></testsuite>`:                                   "passed /a",
		`<testsuite><testcase name="a" classname="C" file="/src/c.php" line="7"><failure>m</failure></testcase></testsuite>`: "failed c.php/C.a at c.php:7: m",
		"<testsuite><testcase name=\"a\"><failure>\x1b[31mred\x1b[0m</failure></testcase></testsuite>":                       "failed /a at : red",
	} {
		if r, err := readJUnit(text); err != nil || outline(r) != want {
			t.Errorf("%s: %v\n got %q\nwant %q", text, err, outline(r), want)
		}
	}
}

func TestADoubtfulJUnitReportIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "not JUnit",
		"<html></html>":         "not JUnit",
		sample[:len(sample)-20]: "unexpected EOF",
		`<testsuite errors="1"><testcase name="a"/></testsuite>`:          "count a failure",
		`<testsuite><testcase name="a"/><error>setup</error></testsuite>`: "setup",
		strings.Repeat("<a>", 200):                                        "nest",
		"<testsuite>" + strings.Repeat("x", 33<<20):                       "32 MiB",
	} {
		if _, err := readJUnit(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", text, err, want)
		}
	}
}

// events writes lines of "action test output" as go test -json would for a package p.
func events(lines ...string) []byte {
	var b bytes.Buffer
	for _, line := range lines {
		parts := append(strings.SplitN(line, " ", 3), "", "")
		_ = json.NewEncoder(&b).Encode(struct{ Action, Package, Test, Output string }{parts[0], "p", parts[1], parts[2]})
	}
	return b.Bytes()
}

func readGo(stream []byte, chunk int) *report.Report {
	r := &report.Report{Root: "/src"}
	g := report.NewGoTest(r, io.Discard)
	for len(stream) > 0 {
		n, _ := g.Write(stream[:min(chunk, len(stream))])
		stream = stream[n:]
	}
	g.Flush()
	return r
}

func TestGoStreams(t *testing.T) {
	for want, stream := range map[string][]byte{
		"passed p/B\nfailed p/A at a_test.go:9: a_test.go:3: log\na_test.go:9: red\\a": events("start", "run A", "run B",
			"output A === RUN   A\n", "output A     /src/a_test.go:3: log\n", "output B other\n",
			"output A     /src/a_test.go:9: \x1b[31mred\a\n", "pass B", "fail A", "fail"),
		"passed p/A":                                                          events("run A", "output A no line feed", "output A \x16--- PASS: A (0.02s)\n", "pass"),
		"passed p/A\nCrashed: p during B: bye":                                events("run A", "pass A", "run B", "output B bye\n", "pass"),
		"passed p/A\nFailed outside its tests: p: leak found":                 events("run A", "pass A", "output  leak found\n", "fail"),
		"Build failed: p [build failed]: a.go:1: bad\nFAIL\tp [build failed]": []byte("a.go:1: bad\nFAIL\tp [build failed]\n"),
	} {
		if got := outline(readGo(stream, 7)); got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func TestLongNamesStayApart(t *testing.T) {
	var r report.Report
	for _, end := range []string{"a", "b"} {
		r.Add("suite", strings.Repeat("é", 5000)+end, frame.TestPassed, nil)
	}
	if a, b := r.Cases[0].Name, r.Cases[1].Name; a == b || len(a) > 300 || !utf8.ValidString(a) {
		t.Fatalf("got %q and %q", a, b)
	}
}

func TestAClipKeepsBothEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clip := report.Clip{Head: rapid.IntRange(0, 9).Draw(t, "head"), Tail: rapid.IntRange(0, 9).Draw(t, "tail")}
		var all strings.Builder
		for _, text := range rapid.SliceOf(rapid.String()).Draw(t, "writes") {
			fmt.Fprint(io.MultiWriter(&clip, &all), text)
		}
		want := all.String()
		if gap := len(want) - clip.Head - clip.Tail; gap > 0 {
			want = fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", want[:clip.Head], gap, want[len(want)-clip.Tail:])
		}
		if clip.String() != want {
			t.Fatalf("got %q, want %q", clip.String(), want)
		}
	})
}

// checkSafe holds for whatever a runner says: the counts agree with the cases, and the text is short and printable.
func checkSafe(t *testing.T, r *report.Report) {
	if s := r.Summary(); s.Passed+s.Failed != len(r.Cases) {
		t.Fatalf("%+v for %d cases", s, len(r.Cases))
	}
	texts := r.Notes
	for _, c := range r.Cases {
		if c.Detail != nil {
			texts = append(texts, c.Detail.Place, c.Detail.Message)
		}
	}
	for _, e := range r.Errors {
		texts = append(texts, e.Message, e.Output)
	}
	for _, text := range texts {
		if len(text) > 10_000 || safetext.Printable(text) != text {
			t.Fatalf("unsafe text %q", text)
		}
	}
}

func FuzzGoTest(f *testing.F) {
	f.Add(events("start", "run A", "output A     a_test.go:1: \x1b]0;x\a\n", "output A panic: x\n", "fail A", "run B", "fail"), uint8(3))
	f.Add([]byte(`{"Action":"build-output","ImportPath":"p","Output":"x"}`+"\n"+`{"Action":"build-fail","ImportPath":"p"}`), uint8(0))
	f.Fuzz(func(t *testing.T, stream []byte, chunk uint8) {
		r := readGo(stream, int(chunk)+1)
		checkSafe(t, r)
		if whole := readGo(stream, len(stream)); len(stream) < 100_000 && !reflect.DeepEqual(whole, r) {
			t.Fatalf("in one write:\n%s\nin pieces:\n%s", outline(whole), outline(r))
		}
	})
}

func FuzzJUnit(f *testing.F) {
	f.Add(sample)
	f.Add(`<testsuite errors="1"><testcase file="a" line="&#x202e;"><error>&#13;</error></testcase></testsuite>`)
	f.Fuzz(func(t *testing.T, text string) {
		r, _ := readJUnit(text)
		checkSafe(t, r)
	})
}
