package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// progressLine rewrites one line of a terminal. Elsewhere it tells only of waits.
type progressLine struct {
	mu    sync.Mutex // progress may still arrive after an interrupt
	shown string
	done  bool
}

func (p *progressLine) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text = safetext.Excerpt(text, 1000)
	if text == p.shown || p.done {
		return
	}
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil {
		fmt.Fprint(os.Stderr, eraseLine, ansi.Truncate(text, cmp.Or(width, usualWidth)-1, "…"))
	} else if !strings.HasPrefix(text, frame.RunningTests) {
		fmt.Fprintln(os.Stderr, text)
	}
	p.shown = text
}

func (p *progressLine) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done = true
	if p.shown != "" && isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, eraseLine)
	}
}

const eraseLine = "\r" + ansi.EraseLineRight
