package main

import (
	"errors"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

// ringSize is the size of the relay's log, which it overwrites: that syncs faster than appending.
const ringSize = 4 << 20

// relay is the floor: a process that writes a batch, syncs it once, answers with
// a byte and passes each message on. It decodes nothing and could recover nothing.
// It takes connections two at a time: a receiver, then its sender.
type relay struct {
	process int
	socket  string
	owed    atomic.Int64
}

func startRelay(s *stage) (broker, error) {
	dir, err := s.folder()
	if err != nil {
		return nil, err
	}
	r, cmd := &relay{socket: filepath.Join(dir, "sock")}, s.command(s.self, "relay", dir)
	return r, s.launch(cmd, func() error {
		r.process = cmd.Process.Pid
		_, err := os.Stat(filepath.Join(dir, "ready"))
		return err
	})
}

func (r *relay) pid() int { return r.process }

func (r *relay) unacknowledged() (int, error) { return int(r.owed.Load()), nil }

func (r *relay) connect(_ int, got func(string)) (func(string) error, error) {
	receiver, err := net.Dial("unix", r.socket)
	if err != nil {
		return nil, err
	}
	go func() {
		for message := make([]byte, messageSize); readFull(receiver, message) == nil; {
			got(string(message))
			if _, err := receiver.Write(message[:1]); err == nil {
				r.owed.Add(-1)
			}
		}
	}()
	sender, err := net.Dial("unix", r.socket)
	answer := make([]byte, 1)
	return func(text string) error {
		r.owed.Add(1)
		if _, err := io.WriteString(sender, text); err != nil {
			return err
		}
		return readFull(sender, answer)
	}, err
}

func readFull(from io.Reader, into []byte) error {
	_, err := io.ReadFull(from, into)
	return err
}

type relayMessage struct {
	sender, receiver net.Conn
	message          [messageSize]byte
}

// runRelay is the relay's process.
func runRelay(dir string) error {
	ring, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	// Page by page: one large write would leave large folios in the cache, and those are slow to sync.
	for page, at := make([]byte, os.Getpagesize()), 0; at < ringSize && err == nil; at += len(page) {
		_, err = ring.Write(page)
	}
	listener, listenErr := net.Listen("unix", filepath.Join(dir, "sock"))
	if err := errors.Join(err, listenErr, ring.Sync(), os.WriteFile(filepath.Join(dir, "ready"), nil, 0o600)); err != nil {
		return err
	}
	relayed := make(chan relayMessage, manyPairs)
	go func() { log.Fatal(commitBatches(ring, relayed)) }()
	for {
		var p relayMessage
		if p.receiver, err = listener.Accept(); err != nil {
			return err
		}
		if p.sender, err = listener.Accept(); err != nil {
			return err
		}
		go func() { _, _ = io.Copy(io.Discard, p.receiver) }() // its receipts
		go func() {
			for readFull(p.sender, p.message[:]) == nil {
				relayed <- p
			}
		}()
	}
}

func commitBatches(ring *os.File, relayed <-chan relayMessage) error {
	var batch []relayMessage
	var bytes []byte
	for offset := 0; ; offset += len(bytes) {
		batch, bytes = batch[:0], bytes[:0]
		for len(batch) == 0 || len(relayed) > 0 {
			p := <-relayed
			batch, bytes = append(batch, p), append(bytes, p.message[:]...)
		}
		if offset+len(bytes) > ringSize {
			offset = 0
		}
		if _, err := ring.WriteAt(bytes, int64(offset)); err != nil {
			return err
		}
		if err := syscall.Fdatasync(int(ring.Fd())); err != nil {
			return err
		}
		for i := range batch {
			p := &batch[i]
			_, pushErr := p.receiver.Write(p.message[:])
			if _, err := p.sender.Write(p.message[:1]); err != nil || pushErr != nil {
				return errors.Join(err, pushErr)
			}
		}
	}
}
