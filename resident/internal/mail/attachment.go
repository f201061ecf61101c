package mail

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// An attachment is a message's image as a file, for routes that take only
// text. The writer only names the file. The functions here touch the disk, so
// they run in the caller's goroutine, and ask the writer for what they need.

// Answer is a tool's result, with the attachments that must be saved before it leaves.
type Answer[Data any] struct {
	frame.Result[Data]
	Attachments []string
}

func (s *Store) attachmentPath(m *message) string {
	return filepath.Join(s.attachments, s.ids.of(m.seq)+"."+strings.TrimPrefix(m.mime, "image/"))
}

// attachmentSeq returns the message that a file is named after, or 0. It runs on the writer.
func (s *Store) attachmentSeq(path string) int64 {
	id, _, _ := strings.Cut(filepath.Base(path), ".")
	return s.ids.seq(id)
}

// SaveAttachments writes the files that a text names. It returns the text, which
// explains any that could not be written: a bad attachment costs only itself.
func (s *Store) SaveAttachments(l *ledger.Ledger, text string, paths []string) (explained string, saved []string) {
	for _, path := range paths {
		if err := s.saveAttachment(l, path); err != nil {
			text = strings.Replace(text, imageLine(path), imageLine("(it could not be saved: "+err.Error()+"; read this message again later)"), 1)
		} else {
			saved = append(saved, path)
		}
	}
	return text, saved
}

func (s *Store) saveAttachment(l *ledger.Ledger, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	var data []byte
	err := l.Do(func(tx *ledger.Tx) error {
		for row := range tx.Rows(`SELECT data FROM images WHERE seq = ?`, s.attachmentSeq(path)) {
			data = row.Blob(0)
			return nil
		}
		return errors.New("its message has been deleted")
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.attachments, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600)
}

// PruneAttachments deletes the files whose messages have been pruned. A file that
// this ledger knows nothing of, as after a restore, goes by its age.
func (s *Store) PruneAttachments(l *ledger.Ledger, p *Pruning) error {
	files, err := os.ReadDir(s.attachments)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		var known, kept bool
		if err := l.Do(func(tx *ledger.Tx) error {
			seq := s.attachmentSeq(file.Name())
			_, kept = header(tx, seq)
			known = seq != 0 && seq <= s.last
			return nil
		}); err != nil {
			return err
		}
		if !kept && file.Type().IsRegular() && (known || p.Role == "" && changedBefore(file, p.Before)) {
			err = errors.Join(err, os.Remove(filepath.Join(s.attachments, file.Name())))
		}
	}
	return err
}

func changedBefore(file fs.DirEntry, t time.Time) bool {
	info, err := file.Info()
	return err == nil && info.ModTime().Before(t)
}
