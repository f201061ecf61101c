//go:build realhosts

package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// natsUser is an entry of a NATS server's configuration.
type natsUser struct {
	Nkey        string               `json:"nkey"`
	Permissions *frame.SubjectRights `json:"permissions,omitempty"`
}

// cluster is three real nats-server processes on loopback.
type cluster struct {
	t     *testing.T
	dir   string
	users []natsUser
	// clients, routes and monitors are each server's three addresses.
	clients, routes, monitors []string
	servers                   map[string]*exec.Cmd
	// owner is the path of credentials that may do anything, and js uses them.
	owner string
	js    jetstream.JetStream
}

func freeAddresses(t *testing.T, count int) (addresses []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		rig.Must(t, err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// addUser does what the cluster's owner would, and returns the path of the user's credentials.
func (c *cluster) addUser(rights *frame.SubjectRights) string {
	pair, err := nkeys.CreateUser()
	rig.Must(c.t, err)
	public, _ := pair.PublicKey()
	seed, _ := pair.Seed()
	path := filepath.Join(c.dir, public+".nk")
	rig.Must(c.t, os.WriteFile(path, seed, 0o600))
	c.users = append(c.users, natsUser{public, rights})
	for i := range c.clients {
		users, _ := json.Marshal(c.users)
		text := fmt.Sprintf("server_name: n%d\nlisten: %q\nhttp: %q\njetstream { store_dir: %q, max_file_store: 10GB }\nauthorization { timeout: 10, users: %s }\n"+
			"cluster { name: test, listen: %q, routes: [\"nats://%s\"] }\n", i, c.clients[i], c.monitors[i], filepath.Join(c.dir, fmt.Sprint("store", i)),
			strings.ReplaceAll(string(users), `\u003e`, ">"), c.routes[i], strings.Join(c.routes, `", "nats://`))
		rig.Must(c.t, os.WriteFile(c.config(i), []byte(text), 0o600))
	}
	for _, server := range c.servers {
		rig.Must(c.t, server.Process.Signal(syscall.SIGHUP))
	}
	return path
}

func (c *cluster) config(i int) string { return filepath.Join(c.dir, fmt.Sprint(i, ".conf")) }
func (c *cluster) url() string         { return "nats://" + strings.Join(c.clients, ",nats://") }

func (c *cluster) start() {
	binary := filepath.Join(c.dir, "nats-server")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "github.com/nats-io/nats-server/v2")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as the hub is built, so that the server is compiled once
	if output, err := build.CombinedOutput(); err != nil {
		c.t.Fatalf("build nats-server: %v\n%s", err, output)
	}
	for i := range c.clients {
		server := exec.Command(binary, "--config", c.config(i))
		rig.Must(c.t, server.Start())
		c.t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
		c.servers[fmt.Sprint("n", i)] = server
	}
}

// admits reports whether every server takes these credentials.
func (c *cluster) admits(creds string) bool {
	login, err := hubwire.Credentials(creds)
	rig.Must(c.t, err)
	for _, address := range c.clients {
		conn, err := nats.Connect(address, login...)
		if err != nil {
			return false
		}
		conn.Close()
	}
	return true
}

// newCluster returns once the cluster can keep three copies of a stream.
func newCluster(t *testing.T, box *rig.Rig) *cluster {
	addresses := freeAddresses(t, 9)
	c := &cluster{t: t, dir: t.TempDir(), clients: addresses[:3], routes: addresses[3:6], monitors: addresses[6:], servers: map[string]*exec.Cmd{}}
	c.owner = c.addUser(nil)
	c.start()
	box.Eventually("the servers are up", func() bool { return c.admits(c.owner) })
	login, _ := hubwire.Credentials(c.owner)
	conn, err := nats.Connect(c.url(), login...)
	rig.Must(t, err)
	t.Cleanup(conn.Close)
	c.js, _ = jetstream.New(conn)
	box.Eventually("the cluster can keep three copies", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := c.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{Name: "somebody-elses", Replicas: 3})
		return err == nil
	})
	return c
}

// leader returns the server that answers for the whole cluster.
func (c *cluster) leader() *exec.Cmd {
	response, err := http.Get("http://" + c.monitors[0] + "/jsz")
	rig.Must(c.t, err)
	defer response.Body.Close()
	var state struct {
		Meta struct{ Leader string } `json:"meta_cluster"`
	}
	rig.Must(c.t, json.NewDecoder(response.Body).Decode(&state))
	return c.servers[state.Meta.Leader]
}

func TestTheHubStartsWhileItsClusterElectsALeader(t *testing.T) {
	t.Parallel()
	box := rig.Serving(t)
	c := newCluster(t, box)
	h := box.ServeHub("box", "--nats", c.url(), "--creds", c.owner)
	h.StopHub(syscall.SIGKILL)
	rig.Must(t, c.leader().Process.Kill())
	h.StartHub()
	h.Invite("laptop")
}

func TestAnExistingClusterCarriesTheMail(t *testing.T) {
	t.Parallel()
	box, laptop := rig.Serving(t), rig.Serving(t)
	c := newCluster(t, box)
	h := box.ServeHub("box", "--nats", c.url(), "--creds", c.owner)
	invitation := decode[frame.Invitation](t, h.OK("invite", "laptop", "--allow", "--json"))
	contains(t, laptop.Run("join", invitation.Token).Stderr, "--creds")
	creds := c.addUser(invitation.Permissions)
	box.Eventually("the new user is admitted", func() bool { return c.admits(creds) })
	laptop.OK("join", invitation.Token, "--creds", creds)

	worker, lead := box.Resident("worker"), laptop.Resident("lead")
	laptop.AwaitState("worker@box", frame.Idle)
	lead.Send(frame.Task, "worker@box", "count the sheep")
	contains(t, fmt.Sprint(worker.Mail()), "count the sheep")

	// Mail for a machine that is away outlives the server that led its mailbox, and needs no hub while it waits.
	laptop.Signal(syscall.SIGTERM)
	h.OK("send", "operator@laptop", "before the failure")
	h.StopHub(syscall.SIGKILL)
	stream, err := c.js.Stream(t.Context(), hubwire.Stream("laptop"))
	rig.Must(t, err)
	info := stream.CachedInfo()
	if info.Config.Replicas != 3 {
		t.Errorf("a mailbox has %d copies", info.Config.Replicas)
	}
	rig.Must(t, c.servers[info.Cluster.Leader].Process.Kill())
	h.OK("send", "operator@laptop", "after the failure")
	h.StartHub()
	laptop.Serve()
	awaitNote(laptop, "before the failure")
	awaitNote(laptop, "after the failure")
	laptop.AwaitMachine("box", frame.MachineOnline)

	// The cluster still admits a removed machine's user, but the hub and the members do not.
	h.OK("machines", "rm", "laptop")
	awaitProblem(laptop, frame.Unauthorized)
	h.AwaitMachine("laptop", frame.MachineRemoved)
}
