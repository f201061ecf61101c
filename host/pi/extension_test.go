package pi

import (
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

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
