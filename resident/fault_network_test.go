package resident_test

import (
	"net"
	"sync"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// cable is a relay on loopback through which one machine reaches its hub, and which can be cut.
type cable struct {
	listener net.Listener
	hub      string
	mu       sync.Mutex
	// dropping is true, for the way to the hub and the way back, while bytes vanish.
	dropping [2]bool
	open     []net.Conn
}

func newCable(t *testing.T, hub string) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	c := &cable{listener: listener, hub: hub}
	var relays sync.WaitGroup
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		for {
			machine, err := listener.Accept()
			if err != nil {
				return
			}
			c.connect(machine, &relays)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		<-accepting
		c.mend()
		relays.Wait()
	})
	return c
}

func (c *cable) address() string { return c.listener.Addr().String() }

func (c *cable) connect(machine net.Conn, relays *sync.WaitGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	hub, err := net.Dial("tcp", c.hub)
	if err != nil {
		machine.Close()
		return
	}
	c.open = append(c.open, machine, hub)
	relays.Go(func() { c.relay(0, machine, hub) })
	relays.Go(func() { c.relay(1, hub, machine) })
}

func (c *cable) relay(way int, from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		c.mu.Lock()
		dropping := c.dropping[way]
		c.mu.Unlock()
		if err == nil && !dropping {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

// cut makes bytes vanish, one way or both, and tells neither side.
func (c *cable) cut(toHub, back bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropping = [2]bool{toHub, back}
}

// mend ends the connections, which have lost bytes, and lets new ones through.
func (c *cable) mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.open {
		conn.Close()
	}
	c.open, c.dropping = nil, [2]bool{}
}
