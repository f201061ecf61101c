package mail

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// purpose is what a message is for. The values are stored.
type purpose string

const (
	forNote    purpose = "note"
	forTask    purpose = "task"
	forAgain   purpose = "again" // assigns an open task to a new session
	forResult  purpose = "result"
	forGone    purpose = "gone"    // tells a task's sender that the holder left
	forStalled purpose = "stalled" // tells it that the holder stopped working
	forBlocked purpose = "blocked" // tells it that the holder waits for the person
	forAnswer  purpose = "answer"  // tells a sender what the person said to its refused message
	forNotice  purpose = "notice"  // anything else from bedsit itself
)

// wake is whether a message starts a turn. The values are stored.
type wake string

const (
	wakeNow   wake = ""
	wakeNever wake = "quiet" // joins the conversation, and starts no turn
	wakeHeld  wake = "held"  // stays here until a person is involved again
)

type message struct {
	seq, ts  int64
	purpose  purpose
	from, to string
	task     string
	deliver  frame.Deliver
	wake     wake
	depth    int
	size     int
	mime     string
	// ceiling is its sender's modes, unless those were the broadest.
	ceiling string
	// letterID is the id that it has on the machine from which it came, and so its id here too.
	letterID string
	text     string
	image    *Image
	// report is what a new result says, and adopted is as in its draft. Neither is stored.
	report  *frame.ReportData
	adopted bool
}

func (m *message) kind() frame.MailKind {
	if m.purpose == forTask || m.purpose == forAgain {
		return frame.Task
	}
	return frame.Note
}

// countsAsUnread is false only for what the operator or another machine need not
// read: the result of its own cancellation, and for the operator advice that wakes nobody.
func (m *message) countsAsUnread() bool {
	if frame.IsRemote(m.to) {
		return !frame.IsRemote(m.from)
	}
	return m.to != frame.Operator || m.wake == wakeNow && (m.purpose != forResult || m.from != frame.Operator)
}

// subject returns up to limit bytes from the start of the message, as one line.
func (m *message) subject(limit int) string {
	line := safetext.Excerpt(m.text, limit)
	if line != "" || m.image == nil && m.mime == "" {
		return line
	}
	return "(an image)"
}

// A letter's id is stored as its op_id, which is indexed.
const headerColumns = `seq, ts, purpose, sender, recipient, task, deliver, wake, depth, size, image, ceiling, iif(instr(sender, '@'), op_id, NULL)`

// owedHeaders walks the short table, and looks up the long one.
const owedHeaders = `SELECT ` + headerColumns + ` FROM owed CROSS JOIN messages USING (seq)`

func scanHeader(row ledger.Row) message {
	return message{
		seq: row.Int64(0), ts: row.Int64(1), purpose: purpose(row.Text(2)), from: row.Text(3), to: row.Text(4), task: row.Text(5),
		deliver: frame.Deliver(row.Text(6)), wake: wake(row.Text(7)), depth: row.Int(8), size: row.Int(9), mime: row.Text(10), ceiling: row.Text(11),
		letterID: row.Text(12),
	}
}

func header(tx *ledger.Tx, seq int64) (m message, found bool) {
	for row := range tx.Rows(`SELECT `+headerColumns+` FROM messages WHERE seq = ?`, seq) {
		return scanHeader(row), true
	}
	return m, false
}

// whole is the limit for a text that is not to be cut.
const whole = 0

// withText returns a header with enough of its message's text to show limit bytes of it.
func withText(tx *ledger.Tx, m message, limit int) message {
	if limit > whole && limit < m.size-utf8.UTFMax {
		m.text = tx.Prefix("messages", "text", m.seq, limit+utf8.UTFMax)
	} else {
		m.text = tx.Text(`SELECT text FROM messages WHERE seq = ?`, m.seq)
	}
	return m
}

// withBody returns a header with its whole text and its image.
func withBody(tx *ledger.Tx, m message) message {
	m = withText(tx, m, whole)
	if m.mime != "" {
		for row := range tx.Rows(`SELECT name, data FROM images WHERE seq = ?`, m.seq) {
			m.image = &Image{mime: m.mime, name: row.Text(0), data: row.Blob(1)}
		}
	}
	return m
}

func (l *pending) body(tx *ledger.Tx) message {
	if l.loaded {
		return l.message
	}
	return withBody(tx, l.message)
}

// post stores a message and puts it in its recipient's box. It returns its seq.
func (s *Store) post(tx *ledger.Tx, m message) int64 {
	return s.postAnswering(tx, m, Retry{}, advice{})
}

// postAnswering is post for a request that may be repeated.
func (s *Store) postAnswering(tx *ledger.Tx, m message, r Retry, told advice) int64 {
	var answer frame.Raw
	if r.opID != "" {
		answer, _ = frame.JSON.Marshal(&told) // it always encodes
	}
	s.last++
	s.ids.prepare(tx, s.last)
	m.seq, m.ts, m.size = s.last, time.Now().UnixMilli(), len(m.text)
	if m.image != nil {
		m.mime = m.image.mime
		tx.Exec(`INSERT INTO images VALUES (?, ?, ?)`, m.seq, m.image.name, m.image.data)
	}
	tx.Exec(`INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		m.seq, m.ts, m.purpose, m.from, m.to, ledger.Optional(m.task), ledger.Optional(m.deliver), ledger.Optional(m.wake),
		m.depth, m.size, ledger.Optional(m.mime), ledger.Optional(m.ceiling), ledger.Optional(cmp.Or(m.letterID, r.opID)), r.digest, ledger.Optional(answer), m.text)
	s.noteUnindexed(m.seq, m.from, m.to)
	b := s.box(m.to)
	if m.countsAsUnread() {
		tx.Exec(`INSERT INTO owed VALUES (?)`, m.seq)
		l := &pending{message: m, loaded: true}
		b.owed, b.paused, s.fresh = append(b.owed, l), false, append(s.fresh, l)
		if frame.IsRemote(m.to) {
			s.carry(tx, b, &l.message)
		}
	} else {
		s.tellMachine(tx, &m, frame.Delivered)
	}
	for _, w := range b.waiters {
		s.consider(w, &m)
	}
	s.touch(b)
	return m.seq
}

// markDelivered takes a message off what a role is owed, and reports whether it was.
func (s *Store) markDelivered(tx *ledger.Tx, b *box, seq int64) bool {
	return s.takeOff(tx, b, seq, frame.Delivered)
}

func (s *Store) takeOff(tx *ledger.Tx, b *box, seq int64, end frame.Delivery) bool {
	at, owed := b.find(seq)
	if owed {
		s.tellMachine(tx, &b.owed[at].message, end)
		// A receipt lost in a crash only repeats a message under the same id.
		tx.ExecLazy(`DELETE FROM owed WHERE seq = ?`, seq)
		b.setTaker(b.owed[at], 0)
		if at > 0 || len(b.owed) == 1 {
			b.owed = slices.Delete(b.owed, at, at+1)
		} else { // the usual case, and no copy of a full inbox
			b.owed[0], b.owed = nil, b.owed[1:]
		}
		s.touch(b)
	}
	return owed
}

func timestamp(unixMilli int64) string { return frame.Timestamp(time.UnixMilli(unixMilli)) }
