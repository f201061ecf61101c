package hub

import (
	"fmt"

	"github.com/nats-io/nats.go"
	"golang.org/x/mod/semver"

	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// oldestServer is the first release that is known to keep its streams through a crash.
const oldestServer = "2.10.23"

// cluster is an existing NATS cluster, whose owner decides who may connect.
type cluster struct {
	own    *nats.Conn
	copies int
}

func joinCluster(options hubwire.Options, reconnected func()) (carrier, error) {
	login, err := hubwire.Credentials(options.Creds)
	if err != nil {
		return nil, err
	}
	own, err := nats.Connect(options.NATS, append(login, nats.Name("bedsit-hub"), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectBufSize(-1), nats.PingInterval(checkEvery), nats.ReconnectHandler(func(*nats.Conn) { reconnected() }))...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", options.NATS, err)
	}
	version := own.ConnectedServerVersion()
	if semver.Compare("v"+version, "v"+oldestServer) < 0 {
		own.Close()
		return nil, fmt.Errorf("the NATS server is %s, which can lose mail in a crash; it must be %s or later", version, oldestServer)
	}
	if own.ConnectedClusterName() == "" {
		return cluster{own, 1}, nil
	}
	return cluster{own, 3}, nil
}

func (c cluster) conn() *nats.Conn    { return c.own }
func (c cluster) replicas() int       { return c.copies }
func (cluster) connected(string) bool { return true }
func (cluster) disconnect(string)     {}
func (c cluster) broken() bool        { return c.own.IsClosed() }
func (c cluster) close()              { c.own.Close() }
