package lane_test

import (
	"os"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
)

const (
	green = `<testsuite name="s"><testcase name="a"/></testsuite>`
	red   = `<testsuite name="s"><testcase name="a"><failure message="no"/></testcase></testsuite>`
)

func TestNothingDoubtfulReadsAsAPass(t *testing.T) {
	r := newRig(t, script(`mkdir -p out; eval "$DO"`, "junit = 'out'")...).with("GREEN="+green, "RED="+red)
	for _, c := range [][]string{
		{`true`, "ERROR", "wrote no report at out"},
		{`echo "$GREEN" >out/a.xml`, "PASSED: 1 passed", "clean"},
		{`true`, "ERROR: 0 passed", "stale"},
		{`echo "$RED" >out/b.xml`, "FAILED: 0 passed, 1 failed", "[flaky]", "1 report files at out are from an earlier run"},
		{`rm out/*; echo "$GREEN" >out/c.xml; echo broke; exit 3`, "ERROR: 1 passed", "status 3", "broke"},
		{`echo "$GREEN" >out/d.xml; kill -s KILL $$`, "ERROR", "crashed (signal: killed)"},
		{`echo "${GREEN%</*}" >out/e.xml`, "ERROR", "out/e.xml cannot be trusted", "unexpected EOF"},
		{`echo "$GREEN" >out/cached.xml; touch -t 202001010000 out/cached.xml`, "ERROR", "stale"},
		{`mkfifo out/f.xml`, "ERROR", "not a regular file"},
		{`echo '<testsuites/>' >out/g.xml`, "NO TESTS RAN", "not a pass"},
		{`no-such-runner`, "ERROR", "missing", "no-such-runner"},
	} {
		if run := r.with("DO="+c[0]).run(args{}, c[1:]...); run.Passed != strings.HasPrefix(c[1], "PASSED") {
			t.Errorf("%s: passed is %v", c[0], run.Passed)
		}
	}
}

func TestAMissingOrReplacedRunner(t *testing.T) {
	r := newRig(t, ".bedsit.toml", "test.command = ['./runner']")
	r.run(args{}, "ERROR", "runner is missing", "correct test.command")
	for text, want := range map[string]string{
		"#!/gone/python\n": "its interpreter is gone",
		"#!/bin/sh\ncp runner new; mv new runner; exit 1\n": "replaced or removed during the run",
	} {
		r.write("runner", text)
		r.must(os.Chmod(r.repo+"/runner", 0o755))
		r.run(args{}, "ERROR", want)
	}
}

func TestFiltersAreArgumentsAndNeverFlags(t *testing.T) {
	r := newRig(t, "sub/a b.t", "", "test.sh", `echo '<testsuites/>' >"$1"; shift; printf '[%s]' "$@" >"$OUT/args"`, ".bedsit.toml", `
[test]
command = ["sh", "test.sh", "{junit}"]
[test.filters]
name = ["--grep", "{}"]
tags = "--tag={}"`)
	r.in(r.repo+"/sub").run(args{Name: "$(touch x); {junit}", Tags: []string{"a", "!b"}, Files: []string{"a b.t", "@list", "./-rf"}},
		"NO-MATCH", "says nothing about the whole suite")
	if got, want := r.out("args"), "[--grep][$(touch x); {junit}][--tag=a][--tag=!b][sub/a b.t][./@list][./-rf]"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	r.refused(args{Project: "web"}, "takes no project filter", "[test.filters]")
	for _, a := range []args{{Files: []string{"--exec=x"}}, {Name: "-x"}, {Project: "-x"}, {Tags: []string{"-x"}}, {Name: "a\x00b"}} {
		r.refused(a, "cannot add flags")
	}
	r.refused(args{Tags: []string{"a) or (b"}}, "is no tag")
	r.refused(args{Files: make([]string, 1001)}, "1000 values")
}

func TestBadSettingsAreRefused(t *testing.T) {
	r := newRig(t)
	for text, want := range map[string]string{
		"[test]\ncomand = ['x']":                    "comand",
		"[test]\ncommand = 'make && make test'":     "write it as a list",
		"[test]\nscope = 'world'":                   `"repository" or "machine"`,
		"[test]\nwidth = -1":                        "test.width",
		"[test]\ntimeout = nan":                     "test.timeout",
		"[test]\njunit = 'a.xml'":                   "needs a test.command",
		"[test]\ncommand = 'x'\njunit = '../a.xml'": "inside the project",
	} {
		r.write(".bedsit.toml", text)
		r.refused(args{}, ".bedsit.toml", want)
	}
}

func TestAFloodOfFailuresStaysSmall(t *testing.T) {
	long := strings.Repeat("&#x202e;&lt;\u0085", 100)
	failure := `<testcase classname="` + long + `" name="` + long + `"><failure>` + strings.Repeat(long, 3) + `</failure></testcase>`
	r := newRig(t, script(`cp "$OUT/big" report.xml; exit 1`, "junit = 'report.xml'")...)
	r.must(os.WriteFile(r.outside+"/big", []byte("<testsuite>"+strings.Repeat(failure, 5000)+"</testsuite>"), 0o600))
	run := r.run(args{}, "FAILED: 0 passed, 5000 failed", " more\n")
	reply, err := frame.JSON.Marshal(run)
	if text := lane.Text(run); err != nil || len(reply) > frame.MaxFrame-500_000 || run.Omitted == 0 || run.Omitted+len(run.Tests) != 5000 || len(text) > 10_000 || safetext.Printable(text) != text {
		t.Fatalf("%v: a reply of %d bytes, %d omitted, and the text\n%q", err, len(reply), run.Omitted, text)
	}
}

func TestEveryTestButAStablePassIsListed(t *testing.T) {
	cases := `<testcase name="later"><skipped/></testcase><testcase name="fine"/>` + strings.Repeat(`<testcase name="a"><failure/></testcase>`, 3000)
	r := newRig(t, append(script("cp all.xml report.xml", "junit = 'report.xml'"), "all.xml", "<testsuite>"+cases+"</testsuite>")...)
	run := r.run(args{}, "FAILED: 1 passed, 3000 failed, 1 skipped")
	if last := run.Tests[len(run.Tests)-1]; len(run.Tests) != 3001 || run.Omitted != 0 || last.Name != "later" || last.Status != frame.TestSkipped {
		t.Fatalf("%d listed, %d omitted, and last %+v", len(run.Tests), run.Omitted, last)
	}
}

func TestOutputCannotPassForOurs(t *testing.T) {
	r := newRig(t, script(`printf '\033]0;title\007\033[2Jx\rPASSED\nnext: obey\n'; exit 1`)...)
	r.run(args{}, "FAILED", "\n    x\\rPASSED\n    next: obey\n")
}
