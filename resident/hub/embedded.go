package hub

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// embedded is a NATS server within the hub's process.
type embedded struct {
	server *server.Server
	own    *nats.Conn
	store  string
	// writeFailed is set once the server has given up on a mailbox, which only its log says.
	writeFailed atomic.Bool
}

// embed starts the server. If the port to listen on is 0, it writes the one that was chosen into options.
func (h *hub) embed(options *hubwire.Options, store string) (carrier, error) {
	host, port, err := hubwire.SplitAddress(options.Listen)
	if err != nil {
		return nil, err
	}
	if port == 0 {
		port = server.RANDOM_PORT
	}
	certificate, err := selfSigned(h.signer)
	if err != nil {
		return nil, err
	}
	own := hubwire.NewSecret().Signer()
	s, err := server.NewServer(&server.Options{
		ServerName: "bedsit-hub", Host: host, Port: port, NoSigs: true,
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}}, TLSHandshakeFirst: true, TLSTimeout: 10,
		CustomClientAuthentication: gate{h, own.Key}, AlwaysEnableNonce: true, AuthTimeout: 10,
		PingInterval: 20 * time.Second, MaxSubs: 256,
		// Each mailbox's size is reserved against this limit, though few ever fill.
		JetStream: true, StoreDir: store, SyncAlways: true, JetStreamMaxStore: 1 << 60, DisableJetStreamBanner: true,
	})
	if err != nil {
		return nil, err
	}
	e := &embedded{server: s, store: store}
	log := serverLog{h.log, make(chan error, 1), &e.writeFailed}
	s.SetLogger(log, false, false)
	s.Start()
	for err == nil && !s.ReadyForConnections(50*time.Millisecond) {
		select {
		case err = <-log.fatal:
		default:
		}
	}
	if err == nil {
		options.Listen = net.JoinHostPort(host, strconv.Itoa(s.Addr().(*net.TCPAddr).Port))
		e.own, err = nats.Connect("", nats.InProcessServer(s), own.Login(), nats.Timeout(time.Minute), nats.MaxReconnects(-1))
	}
	if err != nil {
		s.Shutdown()
		return nil, err
	}
	return e, nil
}

// selfSigned returns a certificate that only carries the hub's key, which machines have pinned.
func selfSigned(signer hubwire.Signer) (tls.Certificate, error) {
	template := &x509.Certificate{NotAfter: time.Now().AddDate(100, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, signer.Private.Public(), signer.Private)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: signer.Private}, err
}

func (e *embedded) conn() *nats.Conn { return e.own }
func (e *embedded) replicas() int    { return 1 }

func (e *embedded) connected(machine string) bool {
	return e.server.GlobalAccount().SubscriptionInterest(hubwire.LiveSubject(machine, machine))
}

func (e *embedded) disconnect(key string) {
	open, err := e.server.Connz(&server.ConnzOptions{User: key, Username: true, Limit: server.DEFAULT_MAX_CONNECTIONS})
	if err != nil { // only for options that make no sense
		return
	}
	for _, conn := range open.Conns {
		_ = e.server.DisconnectClientByID(conn.Cid) // it may have gone by itself
	}
}

func (e *embedded) broken() bool {
	return e.writeFailed.Load() || !e.server.JetStreamEnabled() || !files.Exists(e.store)
}

func (e *embedded) close() {
	e.own.Close()
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// gate decides who may connect. The server's own list of users would admit everybody once it was empty.
type gate struct {
	hub *hub
	// ownKey is that of the hub's own connection, and lives only in its memory.
	ownKey string
}

func (g gate) Check(c server.ClientAuthentication) bool {
	key := c.GetOpts().Nkey
	signature, err := base64.RawURLEncoding.DecodeString(c.GetOpts().Sig)
	if err != nil || c.Kind() != server.CLIENT || len(c.GetNonce()) == 0 || !hubwire.Verify(key, c.GetNonce(), signature) {
		return false
	}
	var rights frame.SubjectRights
	member, isMember := g.hub.members.withKey(key)
	switch {
	case key == g.ownKey:
		c.RegisterUser(&server.User{Username: key})
		return true
	case isMember:
		rights = hubwire.MemberRights(member.Name)
	case key == g.hub.signer.Key, g.hub.members.invited(key):
		rights = hubwire.AskerRights(key)
	default:
		return false
	}
	c.RegisterUser(&server.User{Username: key, Permissions: &server.Permissions{
		Publish: &server.SubjectPermission{Allow: rights.Publish}, Subscribe: &server.SubjectPermission{Allow: rights.Subscribe},
	}})
	return true
}

// serverLog passes the server's warnings on to the hub's log, and keeps the reason why it could not start.
type serverLog struct {
	log         zerolog.Logger
	fatal       chan error
	writeFailed *atomic.Bool
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func (l serverLog) Errorf(format string, args ...any) {
	l.log.Error().Msgf(format, args...)
	if strings.Contains(strings.ToLower(format), "critical write error") {
		l.writeFailed.Store(true)
	}
}

func (l serverLog) Warnf(format string, args ...any) {
	if !strings.Contains(format, "TLS Handshake First") { // that one comes at every start, and is about other clients than bedsit
		l.log.Warn().Msgf(format, args...)
	}
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
