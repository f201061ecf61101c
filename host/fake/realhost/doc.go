// Package realhost runs real coding agents in tests. The agents are copies from npm, at the versions
// that their descriptors call tested, kept in the user's cache folder.
//
// Each runs in a temporary [Home] with an empty environment and its default settings, and talks to
// a scripted [Model] on loopback, so no test needs a key or touches the user's own settings.
//
// The package needs npm and tmux, and builds only with the tag realhosts. It serves bedsit's own
// tests, and may change with any release.
package realhost
