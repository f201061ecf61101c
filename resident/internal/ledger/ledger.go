// Package ledger is the sidecar's SQLite file and its one writer.
//
// All work runs as jobs on the writer's goroutine, in order. Jobs that arrive
// together share one transaction and one sync, and none hears that it is done
// before that sync. State that follows the ledger in memory needs no lock if
// only jobs touch it.
package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/bedsit-dev/bedsit/frame/socket"
)

const (
	// A batch ends at usualBatch jobs, so that its clients can work while the next is synced.
	// On a slow disk it goes on to maxBatch, for as long as that takes less time than a commit.
	usualBatch = 56
	maxBatch   = 1024
	maxQueue   = 256
	// lazyDelay is how long a lazy write waits for a commit to ride on.
	lazyDelay = 10 * time.Millisecond
)

// ErrClosed is the fate of a job submitted after Close.
var ErrClosed = errors.New("the sidecar is stopping")

// errSkipped is never seen: the batch's own error takes its place.
var errSkipped = errors.New("the batch had failed")

// Job is work for the writer. Neither method may block.
type Job interface {
	// Apply reads and writes. It must refuse before it writes: an error
	// after a write fails every job of the batch.
	Apply(tx *Tx) error
	// Done follows the sync, with Apply's error or the batch's.
	Done(err error)
}

// State is whatever in memory follows the ledger. Its methods run on the writer.
type State interface {
	// Load reads the state: at first, and after a batch was rolled back.
	Load(tx *Tx)
	// BeforeCommit runs after each batch's jobs, inside its transaction.
	BeforeCommit(tx *Tx)
	// AfterBatch runs once the batch's jobs are done; err is the batch's.
	AfterBatch(err error)
}

// Owner is whoever has the right to write the ledger. Its functions run on the writer.
type Owner struct {
	// Check returns an error if the ledger's folder is no longer the owner's.
	Check func() error
	// Warn hears of a fault that the writer has survived.
	Warn func(error)
	// Lost hears that the ledger's files are gone for good, so that every later job will fail.
	Lost func(error)
}

// Ledger is an open ledger.
type Ledger struct {
	path    string
	tx      Tx
	state   State
	stale   bool // the state must be loaded before the next job
	jobs    chan Job
	closing sync.RWMutex
	closed  bool
	stopped chan struct{}

	owner    Owner
	files    files
	header   []byte // of the main file, as the writer last left it
	logPages int    // in the log since the last checkpoint
	// commitTime is how long the latest commit took.
	commitTime time.Duration
	lost       error
}

// Open opens or creates the ledger, migrates it and starts the writer.
// A file that is damaged, foreign or newer is refused and left as it is.
func Open(path string) (*Ledger, error) {
	return OpenAs(path, Owner{Check: func() error { return nil }, Warn: func(error) {}, Lost: func(error) {}})
}

// OpenAs is [Open] with an owner.
func OpenAs(path string, owner Owner) (*Ledger, error) {
	path = socket.Canonical(path) // the log lies beside the file that a link leads to
	conn, err := open(path, migrations())
	if err != nil {
		return nil, explain(path, err)
	}
	l := &Ledger{path: path, owner: owner, state: noState{}, jobs: make(chan Job, maxQueue), stopped: make(chan struct{})}
	l.use(conn)
	go l.write()
	return l, nil
}

// Attach loads m and keeps it in step from now on.
func (l *Ledger) Attach(m State) error {
	return l.Do(func(tx *Tx) error {
		l.state = m
		m.Load(tx)
		return nil
	})
}

// Submit queues a job. It blocks while the queue is full, so a job must not call it.
func (l *Ledger) Submit(job Job) {
	l.closing.RLock()
	defer l.closing.RUnlock()
	if l.closed {
		job.Done(ErrClosed)
		return
	}
	l.jobs <- job
}

// Do runs apply as a job, and returns once what it wrote is on disk.
func (l *Ledger) Do(apply func(tx *Tx) error) error {
	job := awaited{apply, make(chan error, 1)}
	l.Submit(job)
	return <-job.done
}

// Always runs f on the writer, and waits for it. It is for tidying memory,
// which must happen whatever becomes of the batch.
func (l *Ledger) Always(f func()) {
	job := tidying{f, make(chan struct{})}
	l.Submit(job)
	<-job.done
}

type tidying struct {
	tidy func()
	done chan struct{}
}

func (t tidying) Apply(*Tx) error { t.tidy(); return nil }
func (t tidying) Done(error)      { close(t.done) }

type awaited struct {
	apply func(*Tx) error
	done  chan error
}

func (a awaited) Apply(tx *Tx) error { return a.apply(tx) }
func (a awaited) Done(err error)     { a.done <- err }

// Close finishes the queued jobs and closes the file.
func (l *Ledger) Close() error {
	l.closing.Lock()
	again := l.closed
	l.closed = true
	l.closing.Unlock()
	if again {
		return nil
	}
	close(l.jobs)
	<-l.stopped
	intact := l.verify(false) == nil // if not, the owner has been told
	l.tx.closeStatements()
	if !intact {
		abandon(l.tx.conn)
		return nil
	}
	return l.tx.conn.Close()
}

type applied struct {
	job Job
	err error
}

func (l *Ledger) write() {
	defer close(l.stopped)
	lazy := time.NewTimer(lazyDelay)
	lazy.Stop()
	idle := time.NewTimer(idleTime)
	batch, waiting := make([]applied, 0, usualBatch), false
	for running := true; running; {
		var job Job
		select {
		case job, running = <-l.jobs:
		case <-lazy.C:
		case <-idle.C:
			busy := l.emptyLog()
			if busy {
				idle.Reset(idleTime)
			}
			continue
		}
		force := job == nil
		l.refresh()
		for began := time.Now(); job != nil; job = l.queued(len(batch), began) {
			batch = append(batch, applied{job, l.apply(job)})
		}
		committed := l.finish(batch, force)
		if committed {
			idle.Reset(idleTime)
		}
		if l.logPages >= maxLogPages && !l.tx.open {
			_ = l.checkpoint(sqlite3.CHECKPOINT_PASSIVE) // the log still has it all
		}
		clear(batch)
		batch = batch[:0]
		if l.tx.open && !waiting {
			lazy.Reset(lazyDelay)
		} else if !l.tx.open && waiting {
			lazy.Stop()
		}
		waiting = l.tx.open
	}
}

// queued returns the next job that can join a batch of this size and age, or nil.
func (l *Ledger) queued(size int, began time.Time) Job {
	full := size >= maxBatch || size >= usualBatch && time.Since(began) > l.commitTime
	if full || l.tx.err != nil {
		return nil
	}
	if len(l.jobs) == 0 && l.tx.urgent {
		runtime.Gosched() // readers that are ready can still share this sync
	}
	select {
	case job := <-l.jobs:
		return job
	default:
		return nil
	}
}

// refresh prepares for a batch.
func (l *Ledger) refresh() {
	defer l.survive()
	if !l.tx.open {
		l.tx.Fail(l.verify(false))
	}
	if l.stale && l.tx.err == nil {
		l.state.Load(&l.tx)
		l.stale = false // a failure here fails the batch, which sets it again
	}
}

// survive turns a panic into a failed batch, after which the state is loaded
// afresh. One request must not take every agent's sidecar down.
func (l *Ledger) survive() {
	fault := recover()
	if fault != nil {
		l.tx.Fail(fmt.Errorf("panic: %v\n%s", fault, debug.Stack()))
	}
}

func (l *Ledger) apply(job Job) error {
	defer l.survive()
	_, always := job.(tidying)
	if l.tx.err != nil && !always {
		return errSkipped
	}
	before := l.tx.writes
	err := job.Apply(&l.tx)
	if err != nil && l.tx.writes != before {
		l.tx.Fail(fmt.Errorf("a change was abandoned halfway: %w", err))
	}
	return err
}

func (l *Ledger) beforeCommit() {
	defer l.survive()
	if l.tx.err == nil {
		l.state.BeforeCommit(&l.tx)
	}
}

// finish ends a batch and answers its jobs. It reports whether it has committed anything.
func (l *Ledger) finish(batch []applied, force bool) (committed bool) {
	l.beforeCommit()
	wasOpen, began := l.tx.open, time.Now()
	after, failure := l.tx.end(force)
	committed = wasOpen && !l.tx.open && failure == nil
	if committed {
		l.commitTime = time.Since(began)
		failure = l.verify(true)
	}
	if failure != nil {
		l.stale, after = true, nil
		failure = explain(l.path, failure)
	}
	for _, a := range batch {
		l.shielded(func() { a.job.Done(cmp.Or(failure, a.err)) })
	}
	for _, f := range after {
		l.shielded(f)
	}
	l.shielded(func() { l.state.AfterBatch(failure) })
	return committed
}

// shielded runs what follows a batch. A panic there can no longer fail the batch, but may have left the state half changed.
func (l *Ledger) shielded(f func()) {
	defer func() {
		fault := recover()
		if fault != nil {
			l.stale = true
			l.owner.Warn(fmt.Errorf("panic: %v\n%s", fault, debug.Stack()))
		}
	}()
	f()
}

type noState struct{}

func (noState) Load(*Tx)         {}
func (noState) BeforeCommit(*Tx) {}
func (noState) AfterBatch(error) {}
