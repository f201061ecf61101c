// Package realhost runs real coding agents in tests. The agents are pinned copies from npm, kept in
// the user's cache folder. Each runs in a temporary [Home] with an empty environment and talks to a
// scripted [Model] on loopback, so no test needs a key or touches the user's own settings.
//
// The package needs npm and tmux, and builds only with the tag realhosts.
package realhost
