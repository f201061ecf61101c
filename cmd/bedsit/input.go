package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// untilDone runs what may block on standard input, which no context can interrupt.
func untilDone(ctx context.Context, do func() error) error {
	result := make(chan error, 1)
	go func() { result <- do() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// textOf joins the words, or reads standard input if they are a single dash.
func textOf(ctx context.Context, words []string) (string, error) {
	if !slices.Equal(words, []string{"-"}) {
		return strings.Join(words, " "), nil
	}
	var text []byte
	err := untilDone(ctx, func() (err error) {
		text, err = io.ReadAll(io.LimitReader(os.Stdin, frame.MaxText+1))
		return err
	})
	if err != nil {
		return "", err
	}
	if len(text) > frame.MaxText {
		return "", frame.Invalidf("text", "the text is over the limit of %d bytes (1 MiB); save it to a file and send the path", frame.MaxText)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}

// readToken reads one line from a terminal, and all of anything else.
func readToken(ctx context.Context) (string, error) {
	var token []byte
	err := untilDone(ctx, func() (err error) {
		input := io.LimitReader(os.Stdin, hubwire.MaxToken+1)
		if !isTerminal(os.Stdin) {
			token, err = io.ReadAll(input)
			return err
		}
		fmt.Fprint(os.Stderr, "Paste the token: ")
		token, _ = bufio.NewReader(input).ReadBytes('\n') // what has no end of line may still be whole
		return nil
	})
	if err != nil {
		return "", err
	}
	return string(token), nil
}

// askPerson puts a question to which the answer is no by default. It fails with [io.EOF] if input ends unanswered.
func askPerson(ctx context.Context, question string) (yes bool, err error) {
	fmt.Fprint(os.Stderr, fitTerminal(os.Stderr, question+" [y/N]"), " ")
	var line string
	err = untilDone(ctx, func() (err error) {
		line, err = bufio.NewReader(os.Stdin).ReadString('\n')
		return err
	})
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return false, err
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line))), nil
}
