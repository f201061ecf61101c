package hub_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

func writeSettings(t *testing.T, r *rig.Rig, text string) {
	t.Helper()
	rig.Must(t, os.WriteFile(r.Place.Config(), []byte(text), 0o600))
}

func TestTokens(t *testing.T) {
	t.Parallel()
	h, laptop, other := rig.NewHub(t, "box"), rig.Serving(t), rig.Serving(t)
	token := h.Invite("laptop")

	for _, malformed := range []string{"hello", token[:len(token)-9], "x" + token, strings.Repeat(token, 100)} {
		contains(t, refused(t, laptop, frame.InviteInvalid, "join", malformed), "not a whole token")
	}
	contains(t, refused(t, laptop, frame.InviteInvalid, "join", h.Invite("late", "--expires", "1ms")), "expired")
	withdrawn := h.Invite("unwanted", "--allow")
	h.OK("machines", "rm", "unwanted")
	if strings.Contains(h.OK("allow"), "unwanted") {
		t.Error("a name that was removed has kept its allowance, for whoever is invited under it next")
	}
	refused(t, laptop, frame.InviteInvalid, "join", withdrawn)
	forged := parse(t, token)
	forged.Hub.Key = hubwire.NewSecret().Signer().Key
	refused(t, laptop, frame.HubMismatch, "join", forged.Encode())
	refused(t, laptop, frame.Invalid, "join", token, "--allow", "Not a name")
	refused(t, laptop, frame.NotJoined, "leave")
	if laptop.Machines().Self != "" {
		t.Fatal("a refused join has joined")
	}

	// A token may come wrapped, on standard input, and the same join may be repeated.
	join := laptop.Command("join", "-")
	join.Stdin = strings.NewReader(token[:70] + "\n" + token[70:] + "\n")
	ran, err := fake.Capture(join)
	rig.Must(t, err)
	contains(t, ran.Stdout, "as laptop")
	if strings.Contains(ran.Stdout, "not connected") {
		t.Errorf("the join did not wait for its connection: %s", ran.Stdout)
	}
	first := keysOf(t, laptop)
	laptop.OK("join", token)
	contains(t, refused(t, other, frame.InviteInvalid, "join", token), "has been used")

	// As if the hub's answer had been lost: the keys are stored, and the machine does not know that it has joined.
	laptop.Signal(syscall.SIGTERM)
	path := filepath.Join(laptop.Place.Home, hubwire.MachineFile)
	content, err := os.ReadFile(path)
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(path, []byte(strings.Replace(string(content), `"joined"`, `"joining"`, 1)), 0o600))
	laptop.Serve()
	contains(t, laptop.OK("machines"), "has not joined")
	laptop.OK("join", token)
	if keysOf(t, laptop) != first || !laptop.Machines().Connected {
		t.Error("a repeated join did not keep its keys, or is not connected")
	}
	laptop.OK("join", "--hub", strings.Replace(h.Address, "127.0.0.1", "localhost", 1))
	if keysOf(t, laptop) != first || !strings.HasPrefix(laptop.Machines().Hub, "localhost:") || !laptop.Machines().Connected {
		t.Errorf("another address for the hub gave %+v", laptop.Machines())
	}

	// Keys that cannot be read stop no local work, and end no membership.
	laptop.Signal(syscall.SIGTERM)
	rig.Must(t, os.WriteFile(path, content[:len(content)/2], 0o600))
	laptop.Serve()
	contains(t, laptop.OK("machines"), "machine.json is damaged")
	rig.Must(t, os.WriteFile(path, content, 0o600))
	laptop.Crash()
	laptop.AwaitMachine("box", frame.MachineOnline)

	contains(t, refused(t, laptop, frame.Conflict, "join", h.Invite("second")), "bedsit leave")
	contains(t, refused(t, laptop, frame.Forbidden, "invite", "third"), "not the hub's machine")
	refused(t, laptop, frame.Forbidden, "machines", "rm", "box")
	contains(t, refused(t, h.Rig, frame.UnknownMachine, "machines", "rm", "lapto"), "nearest names are: laptop")

	// A numbered token never gives a name twice.
	workers := h.Invite("worker", "--uses", "2", "--allow")
	contains(t, other.OK("join", workers), "as worker-1")
	other.OK("leave")
	contains(t, other.OK("join", workers), "as worker-2")
	if h.Machine("worker-2").MayHere == nil || h.Machine("laptop").MayHere != nil {
		t.Errorf("the allowances are wrong: %+v", h.Machines())
	}
	other.OK("leave")
	refused(t, other, frame.InviteInvalid, "join", workers)

	// Not even once the hub has forgotten those who had them.
	h.StopHub(syscall.SIGTERM)
	roster := filepath.Join(h.Place.Home, "hub", "members.json")
	content, err = os.ReadFile(roster)
	rig.Must(t, err)
	// Without their last digits, the times are decades ago.
	aged := regexp.MustCompile(`("(?:joined|changed)":\d+)\d`).ReplaceAll(content, []byte("$1"))
	rig.Must(t, os.WriteFile(roster, aged, 0o600))
	h.StartHub()
	h.Eventually("the hub has forgotten the workers", func() bool {
		laptop.Machines()
		h.Machines()
		workers = h.Invite("worker", "--uses", "1")
		content, err = os.ReadFile(roster)
		return err == nil && !strings.Contains(string(content), "worker-")
	})
	contains(t, other.OK("join", workers), "as worker-3")

	agent := h.Resident("lead")
	for _, args := range [][]string{{"invite", "x"}, {"join", token}, {"leave"}, {"machines", "rm", "laptop"}, {"hub", "up"}, {"hub", "serve"}, {"hub", "down"}} {
		ran := agent.Shell(args...)
		if ran.Code != 1 || !strings.Contains(ran.Stderr, string(frame.Forbidden)) {
			t.Errorf("an agent ran %q: %+v", args[0], ran)
		}
	}
	contains(t, agent.Shell("machines").Stdout, "laptop")
}

// The commands of the manual's first section, with the hub in the background.
func TestHubUpAndDownAndWhereKeysAre(t *testing.T) {
	t.Parallel()
	box, laptop := rig.Serving(t), rig.Serving(t)
	if os.Getenv(rig.EnvBinary) == "" {
		box.Env = append(box.Env, "PATH=")
		contains(t, box.Run("hub", "up", "--listen", "127.0.0.1:0").Stderr, "bedsit-hub", "release archive", "go install")
	}
	box.FindHub()
	for complaint, flags := range map[string][]string{
		"no default address": nil, "not HOST:PORT": {"--listen", "7422"}, "add --advertise": {"--listen", ":0"}, "must not hold a password": {"--nats", "nats://me:secret@127.0.0.1:1"},
	} {
		contains(t, box.Run(append([]string{"hub", "up"}, flags...)...).Stderr, complaint)
	}
	t.Cleanup(func() { box.Run("hub", "down") })
	address := decode[frame.Joined](t, box.OK("hub", "up", "--listen", "127.0.0.1:0", "--name", "box", "--json")).Hub
	contains(t, box.Run("hub", "serve").Stderr, "running in this state folder already")
	laptop.FindHub()
	contains(t, laptop.Run("hub", "up", "--listen", address).Stderr, "address already in use")
	token := strings.TrimSpace(box.OK("invite", "laptop", "--allow"))
	laptop.OK("join", token)

	contains(t, box.OK("hub", "down"), "has stopped")
	contains(t, box.OK("hub", "down"), "No hub")
	contains(t, refused(t, box, frame.CodeMachineUnreachable, "invite", "x"), "bedsit hub up")
	awaitProblem(laptop, frame.CodeMachineUnreachable)
	laptop.OK("send", "operator@box", "the secret plan")
	contains(t, laptop.OK("ls"), "not connected", "box: unreachable", "1 waiting")
	contains(t, laptop.Run("doctor").Stdout, "fail hub", "1 waiting")
	contains(t, box.OK("hub", "up"), address, "is box")
	awaitNote(box, "the secret plan")
	laptop.AwaitMachine("box", frame.MachineOnline)
	contains(t, laptop.Run("doctor").Stdout, "ok hub", "a probe came back")

	// Mail that waits on the hub is sealed.
	laptop.Signal(syscall.SIGTERM)
	box.OK("send", "operator@laptop", "the secret answer")
	contains(t, box.OK("leave"), "hub has the only copy")

	folder := hubwire.FolderIn(box.Place.Home)
	setup, _, err := folder.ReadSetup()
	rig.Must(t, err)
	hubSecret, _ := setup.Secret.MarshalText()
	tokenSecret, _ := parse(t, token).Secret.MarshalText()
	own := keysOf(t, laptop).Joined
	secrets := []string{string(hubSecret), string(tokenSecret), token, own.Secret, own.BoxSecret}
	pid, err := folder.PID()
	rig.Must(t, err)
	elsewhere := strings.Join(append(peer.Args(pid), peer.Environ(pid)...), " ") + box.Log() + laptop.Log()
	for _, home := range []string{box.Place.Home, laptop.Place.Home} {
		rig.Must(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, _ := os.ReadFile(path) // the hub may have deleted it since
			info, err := entry.Info()
			switch {
			case entry.Name() != hubwire.SetupFile && entry.Name() != hubwire.MachineFile:
				elsewhere += string(content)
			case err != nil || info.Mode().Perm() != 0o600:
				t.Errorf("%s is not 0600: %v %v", path, info, err)
			}
			if strings.HasPrefix(path, string(folder)) && strings.Contains(string(content), "the secret") {
				t.Errorf("%s holds the text of mail", path)
			}
			return nil
		}))
	}
	for i, secret := range secrets {
		if strings.Contains(elsewhere, secret) {
			t.Errorf("secret %d is in a log, a ledger or the hub's command line", i)
		}
	}

	// What a machine sent before it left still counts, and only then is it gone.
	laptop.Serve()
	laptop.AwaitMachine("box", frame.MachineLeft)
	awaitNote(laptop, "the secret answer")
	contains(t, refused(t, laptop, frame.UnknownMachine, "send", "operator@box", "hello?"), "box has left")
}

func TestCopiesNewKeysAndANewHub(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t, "box")
	laptop := h.Join("laptop")

	// Two holders of one name come and go while the hub's sidecar is away.
	tokens := []string{h.Invite("job"), h.Invite("job")}
	h.Signal(syscall.SIGTERM)
	job := rig.Serving(t)
	for i, text := range []string{"from the first", "from the second"} {
		job.OK("join", tokens[i])
		job.OK("send", "operator@box", text)
		job.OK("leave")
	}
	h.Serve()
	awaitNote(h.Rig, "from the first")
	awaitNote(h.Rig, "from the second")
	h.AwaitMachine("job", frame.MachineLeft)

	// A copy of a state folder stays out, and its leave does not take the original along.
	clone := rig.New(t)
	laptop.Signal(syscall.SIGTERM)
	rig.Must(t, exec.Command("cp", "-R", laptop.Place.Home, clone.Place.Home).Run())
	laptop.Serve()
	laptop.AwaitMachine("box", frame.MachineOnline)
	clone.Serve()
	awaitProblem(clone, frame.MachineInUse)
	contains(t, clone.OK("leave"), "hub was not told")
	laptop.OK("send", "operator@box", "still here")
	awaitNote(h.Rig, "still here")

	// A new invitation for a name cuts its holder off.
	old := keysOf(t, laptop)
	contains(t, h.Run("invite", "laptop").Stderr, "takes its place")
	clone.OK("join", h.Invite("laptop"))
	awaitProblem(laptop, frame.Unauthorized)
	contains(t, refused(t, laptop, frame.NotJoined, "send", "operator@box", "could never arrive"), "no longer admits")
	laptop.OK("join", h.Invite("laptop"))
	renewed := keysOf(t, laptop)
	if renewed == old {
		t.Error("a machine that was replaced has joined with its old keys")
	}
	job.OK("join", h.Invite("spare"))
	laptop.AwaitMachine("spare", frame.MachineOnline)
	h.AwaitMachine("spare", frame.MachineOnline)

	// When the hub's key is lost, machines keep theirs, so that mail that was waiting arrives.
	h.StopHub(syscall.SIGKILL)
	laptop.OK("send", "operator@box", "across two hubs")
	laptop.Eventually("a leave says why the mail is still here", func() bool {
		return strings.Contains(refused(t, laptop, frame.CodeMachineUnreachable, "leave", "--timeout", "1ms"), "cannot reach the hub")
	})
	h.AwaitMachine("spare", frame.MachineUnreachable)
	rig.Must(t, os.RemoveAll(filepath.Dir(h.Store())))
	h.StartHub("--listen", h.Address)
	awaitProblem(laptop, frame.HubMismatch)
	h.AwaitMachine("laptop", frame.MachineUnreachable)
	h.Eventually("the hub's machine has joined", func() bool { return h.Machines().Connected })
	laptop.OK("join", h.Invite("laptop"))
	awaitNote(h.Rig, "across two hubs")
	if keysOf(t, laptop) != renewed || laptop.Machine("spare").State != frame.MachineUnreachable {
		t.Errorf("a new hub has changed keys or members: %+v", laptop.Machines())
	}
	h.OK("machines", "rm", "spare")
	laptop.AwaitMachine("spare", frame.MachineRemoved)
}

func TestRolesOfOtherMachinesAreListed(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t, "box")
	laptop := h.Join("laptop")
	h.OK("allow", "--machine", "laptop")
	writeSettings(t, h.Rig, "[machines]\nshare = [\"app\"]\n")
	h.Resident("reviewer")
	app := h.Dir
	h.Dir = filepath.Join(filepath.Dir(app), "private")
	rig.Must(t, os.Mkdir(h.Dir, 0o700))
	h.Resident("diarist")

	h.Dir = app
	h.Resident("tester")
	laptop.AwaitState("tester@box", frame.Idle)

	lead := laptop.Resident("lead")
	lead.Send(frame.Task, "reviewer@box", "Review the parser")
	who := rig.Call[frame.Who](lead, frame.ToolWho, frame.WhoArgs{}).Text
	contains(t, who, "reviewer@box", "Review the parser", "This machine is laptop", "machine box: online", "you may give tasks there")
	listed := laptop.OK("ls", "--project", "app")
	contains(t, listed, "lead", "reviewer@box", "This machine is laptop")
	everything := who + listed + laptop.OK("top", "--json", "--all")
	if strings.Contains(everything, "diarist") || strings.Contains(everything, "private") {
		t.Errorf("a project that is not shared shows:\n%s", everything)
	}

	thaw := h.Freeze(h.HubPID())
	contains(t, laptop.OK("ls"), "reviewer@box", "may be out of date")
	thaw()

	h.Signal(syscall.SIGKILL)
	laptop.AwaitMachine("box", frame.MachineUnreachable)
	lead.Send(frame.Note, "tester@box", "for later")
	contains(t, rig.Call[frame.Who](lead, frame.ToolWho, frame.WhoArgs{}).Text, "as last seen", "box: unreachable", "waiting")
	if laptop.Role("tester@box").LastSeen == "" {
		t.Error("the role of an unreachable machine is shown as if it were live")
	}
}
