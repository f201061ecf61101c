package mail

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Retry recognises a request that has been made before. It is stored with the
// messages that the request made, and lasts as long as they do. The zero value recognises none.
type Retry struct {
	opID   string
	digest int64
	// letterID is set instead if the request is a letter from another machine.
	letterID string
}

// NewRetry ties an op_id, which may be empty, to the content of its request.
func NewRetry(opID string, content ...string) (Retry, error) {
	if opID == "" {
		return Retry{}, nil
	}
	if len(opID) > frame.MaxOpID {
		return Retry{}, frame.Invalidf("op_id", "the op_id has %d bytes, over the limit of %d", len(opID), frame.MaxOpID)
	}
	all := make([]byte, 0, 512)
	for _, part := range content {
		all = append(binary.AppendUvarint(all, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(all)
	return Retry{opID: opID, digest: int64(binary.BigEndian.Uint64(sum[:]))}, nil
}

// Identify ties an op_id to the draft's content, and to the task that it comes from.
func (d *Draft) Identify(opID, parent string) (err error) {
	var picture []byte
	if d.Image != nil && opID != "" {
		picture = d.Image.data
	}
	d.Retry, err = NewRetry(opID, string(d.Kind), strings.Join(d.To, ","), string(d.Deliver), parent, d.Text, string(picture))
	return err
}

// advice is the part of an answer that the message itself does not give.
type advice struct {
	State  frame.State `json:"state,omitempty"`
	Queued bool        `json:"queued,omitempty"`
	Remark string      `json:"remark,omitempty"`
}

// repeated returns the first answers if the role has made this request before, and nil if it has not.
func (s *Store) repeated(tx *ledger.Tx, role string, r Retry) (first []frame.Sent, err error) {
	if r.opID == "" {
		return nil, nil
	}
	for row := range tx.Rows(`SELECT digest, answer, seq, recipient, task FROM messages WHERE op_id = ? AND sender = ? ORDER BY seq`, r.opID, role) {
		if row.Int64(0) != r.digest {
			return nil, frame.Errorf(frame.Conflict, "op_id %q was used for different content", r.opID).WithFix("use a new one")
		}
		var told advice
		tx.Fail(frame.JSON.Unmarshal(row.Blob(1), &told))
		sent := frame.Sent{MsgID: s.ids.of(row.Int64(2)), To: row.Text(3), TaskID: row.Text(4), State: told.State, Queued: told.Queued, Remark: told.Remark}
		t := s.task(tx, sent.TaskID)
		if t != nil {
			sent.Hop = t.hop
		}
		first = append(first, sent)
	}
	return first, nil
}
