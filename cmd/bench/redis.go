package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
)

// redis is a stream and a consumer group for each recipient.
type redis struct {
	process int
	socket  string
	admin   *redisConn
	streams []string
}

const redisGroup = "g"

func startRedis(s *stage) (broker, error) {
	dir, err := s.folder()
	if err != nil {
		return nil, err
	}
	r := &redis{socket: filepath.Join(dir, "sock")}
	// Snapshots and rewrites are off: they would slow Redis, and add nothing to what an answer promises.
	cmd := s.command("redis-server", "--port", "0", "--unixsocket", r.socket, "--dir", dir,
		"--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0")
	if err := s.launch(cmd, func() (err error) { r.admin, err = r.dial(); return err }); err != nil {
		return nil, err
	}
	r.process = cmd.Process.Pid
	return r, nil
}

func (r *redis) pid() int { return r.process }

func (r *redis) connect(pair int, got func(string)) (func(string) error, error) {
	stream := receiverOf(pair)
	r.streams = append(r.streams, stream)
	if _, err := r.admin.do("XGROUP", "CREATE", stream, redisGroup, "$", "MKSTREAM"); err != nil {
		return nil, err
	}
	receiver, err := r.dial()
	if err != nil {
		return nil, err
	}
	go receiver.consume(stream, got)
	sender, err := r.dial()
	return func(text string) error {
		_, err := sender.do("XADD", stream, "*", "text", text)
		return err
	}, err
}

func (r *redis) unacknowledged() (owed int, err error) {
	for _, stream := range r.streams {
		summary, err := r.admin.do("XPENDING", stream, redisGroup)
		if err != nil {
			return 0, err
		}
		pending, err := strconv.Atoi(summary[0])
		if err != nil {
			return 0, err
		}
		owed += pending
	}
	return owed, nil
}

// redisConn is as little of a client as will do, so that none of its cost counts against Redis.
type redisConn struct {
	socket net.Conn
	in     *bufio.Reader
	out    []byte
	queued int
	values []string
}

func (r *redis) dial() (*redisConn, error) {
	socket, err := net.Dial("unix", r.socket)
	return &redisConn{socket: socket, in: bufio.NewReader(socket)}, err
}

// consume reads a stream until the connection ends. Each receipt shares a write with the next read.
func (c *redisConn) consume(stream string, got func(string)) {
	const id, text = 1, 3 // the answer is the stream, the id, the field and its value
	for {
		entry, err := c.do("XREADGROUP", "GROUP", redisGroup, "c", "COUNT", "1", "BLOCK", "0", "STREAMS", stream, ">")
		if err != nil || len(entry) <= text {
			return
		}
		got(entry[text])
		c.queue("XACK", stream, redisGroup, entry[id])
	}
}

func (c *redisConn) queue(words ...string) {
	header := func(kind byte, n int) {
		c.out = append(strconv.AppendInt(append(c.out, kind), int64(n), 10), "\r\n"...)
	}
	header('*', len(words))
	for _, word := range words {
		header('$', len(word))
		c.out = append(append(c.out, word...), "\r\n"...)
	}
	c.queued++
}

// do sends a command after the queued ones, and returns its answer, flattened.
func (c *redisConn) do(words ...string) ([]string, error) {
	c.queue(words...)
	_, err := c.socket.Write(c.out)
	for c.out = c.out[:0]; c.queued > 0 && err == nil; c.queued-- {
		c.values = c.values[:0]
		err = c.read()
	}
	return c.values, err
}

func (c *redisConn) read() error {
	line, err := c.in.ReadSlice('\n')
	if err != nil {
		return err
	}
	kind, rest := line[0], bytes.TrimSpace(line[1:])
	if kind == '-' {
		return fmt.Errorf("redis: %s", rest)
	}
	if kind != '*' && kind != '$' {
		c.values = append(c.values, string(rest))
		return nil
	}
	n, err := strconv.Atoi(string(rest))
	if kind == '*' || n < 0 {
		for ; n > 0 && err == nil; n-- {
			err = c.read()
		}
		return err
	}
	bulk, err := c.in.Peek(n + len("\r\n"))
	if err == nil {
		c.values = append(c.values, string(bulk[:n]))
		_, err = c.in.Discard(len(bulk))
	}
	return err
}
