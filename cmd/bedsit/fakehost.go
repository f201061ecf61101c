package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/host/fake"
)

const fakeHostHelp = `Be a coding agent with no model, to test against the real sidecar. Each line in is a JSON
command, and each line out is an answer or a push. It ends when its input does.

It uses the sidecar of $BEDSIT_HOME and does not start one. A command's "do" is one of:

  start    say hello as "session", asking for "role"; also "reason", "origin" and "mail"
  switch   replace the session by "next" on its connection; "reason" is new, resume or fork
  restart  the same, but detach and say hello again
  detach   say goodbye
  drop     close the connection without a goodbye
  call     call "tool" with "args"
  request  send "op" with "args"
  run      run "argv" as the agent's shell would
  child    start "argv", another fake host, as "next"; send it commands with "in":["NAME"]
  hold     read no more, and live until killed

An answer has "data" or "error", and the command's "id" if it had one. A call, request or run
with an id does not hold up the next command. A push has its op in "push".

docs/fake-host.md has every field, and the Go package host/fake/rig.`

const fakeHostExample = `  export BEDSIT_HOME=$(mktemp -d) && bedsit up
  echo '
  {"do":"start","role":"lead","session":"S1"}
  {"do":"start","session":"S1-sub","origin":{"agent":{"kind":"sub"}}}
  {"do":"switch","next":"S2","reason":"new"}
  {"do":"call","tool":"who"}' | bedsit fake-host
  bedsit down`

func fakeHostCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "fake-host",
		Short:   "Be a scripted agent for tests: JSON commands in, events out",
		Long:    fakeHostHelp,
		Example: fakeHostExample,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return untilDone(cmd.Context(), func() error { return fake.Run(cmd.Context(), os.Stdin, os.Stdout) })
		},
	}
}
