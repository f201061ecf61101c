package top

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	beatTime = 100 * time.Millisecond
	// readBeats is how long new text is on the screen before a key can answer it.
	// A key that comes sooner was meant for whatever was there before.
	readBeats = 5
	// repeatBeats is longer than a keyboard waits before it repeats a held key.
	repeatBeats = 10
	// motionBeats follow a key that only moves.
	motionBeats = 2
	// loneTime is how long after a key no other may come, if it is to be an answer and not the start of some text.
	loneTime = 60 * time.Millisecond
)

type (
	beat struct{}
	// lone follows the key with this number after loneTime.
	lone int
)

// A guard keeps a key from answering anything that the person has not had time to see.
//
// It counts beats and reads no clock. Each beat waits for the screen to be
// drawn, so no time counts while the terminal is stuck or given to another program.
type guard struct {
	beats   int // left until a key may answer
	beating bool
	// keys counts what has been typed or pasted.
	keys int
}

func (g *guard) ready() bool { return g.beats == 0 }

// hold lets no key answer for at least this many beats.
func (g *guard) hold(beats int) { g.beats = max(g.beats, beats) }

func (g *guard) typed(beats int) {
	g.keys++
	g.hold(beats)
}

func (g *guard) beat() { g.beats, g.beating = max(g.beats-1, 0), false }

// nextBeat returns nil unless a beat is needed and none is on its way.
func (g *guard) nextBeat() tea.Cmd {
	if g.ready() || g.beating {
		return nil
	}
	g.beating = true
	return tea.Tick(beatTime, func(time.Time) tea.Msg { return beat{} })
}

// awaitLone follows the latest key with a lone message.
func (g *guard) awaitLone() tea.Cmd {
	key := lone(g.keys)
	return tea.Tick(loneTime, func(time.Time) tea.Msg { return key })
}

// isLone reports whether nothing has been typed since that key.
func (g *guard) isLone(key lone) bool { return int(key) == g.keys }
