package pi

import (
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestExtensionNamesItsBinary(t *testing.T) {
	for _, binary := range []string{"/usr/bin/bedsit", `/home/zoë/my "tools"/$&\bedsit`, "/a\nb\u2028c"} {
		extension := Extension(binary)
		if got, ok := binaryOf(extension); !ok || got != binary {
			t.Errorf("binaryOf(Extension(%q)) = %q, %v", binary, got, ok)
		}
		if got, want := strings.Count(string(extension), "\n"), strings.Count(string(Extension("bedsit")), "\n"); got != want {
			t.Errorf("the path %q changed the number of lines from %d to %d", binary, want, got)
		}
	}
	if binary, ok := binaryOf([]byte(`"use strict"; export default () => {}`)); ok {
		t.Errorf("a stranger's file names %q", binary)
	}
}

func TestExtensionPathFollowsTheHostsVariables(t *testing.T) {
	for _, c := range []struct {
		host      Host
		env, want string
	}{
		{Pi, "", "/h/.pi/agent"},
		{Pi, "PI_CODING_AGENT_DIR=/moved", "/moved"},
		{Pi, "PI_CODING_AGENT_DIR=~/moved", "/h/moved"},
		{Pi, "PI_CONFIG_DIR=.other PI_PROFILE=work", "/h/.pi/agent"},
		{Omp, "", "/h/.omp/agent"},
		{Omp, "PI_CODING_AGENT_DIR=/moved", "/moved"},
		{Omp, "PI_CONFIG_DIR=.other", "/h/.other/agent"},
		{Omp, "OMP_PROFILE=work PI_PROFILE=play PI_CODING_AGENT_DIR=/moved", "/h/.omp/profiles/work/agent"},
		{Omp, "PI_PROFILE=play", "/h/.omp/profiles/play/agent"},
		{Omp, "OMP_PROFILE=default", "/h/.omp/agent"},
	} {
		t.Run(string(c.host)+" "+c.env, func(t *testing.T) {
			env := map[string]string{"HOME": "/h"}
			for variable := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(variable, "=")
				env[name] = value
			}
			if got := c.host.ExtensionPath(func(name string) string { return env[name] }); got != c.want+"/extensions/bedsit.js" {
				t.Errorf("got %q, want it in %s", got, c.want)
			}
		})
	}
}

func TestExtensionReadsLimitsAsGoClientsDo(t *testing.T) {
	if !strings.Contains(bundle, frame.LimitsScript) {
		t.Error("the script in jsclient/environment.js differs from frame.LimitsScript")
	}
}
