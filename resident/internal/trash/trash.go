// Package trash keeps the files that a removal could find nowhere else, until
// the operator restores or deletes them.
//
// An entry is a folder that holds entry.json and the files. It is not in the
// ledger, so it outlasts a ledger that is damaged or restored.
package trash

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

const (
	// largeBytes is the size from which users are told to empty the trash.
	largeBytes = 1 << 30
	// These keep an answer well inside a frame.
	maxListed = 1000
	maxNames  = 10
)

// Bin is the trash of one state folder.
type Bin struct {
	root string
	// mu is shared by those that add entries, and held alone to change existing ones.
	mu sync.RWMutex
}

// At returns the trash of the state folder home. Only one Bin may change it.
func At(home string) *Bin { return &Bin{root: filepath.Join(home, "trash")} }

// Origin says where an entry's files came from. Its fields are those of [frame.TrashEntry].
type Origin struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	From string `json:"from"`
}

// label is the content of entry.json.
type label struct {
	Origin
	Time time.Time `json:"time"`
	// Bytes is nil until the files have been moved and measured.
	Bytes *int64 `json:"bytes"`
}

func (b *Bin) files(id string) string     { return filepath.Join(b.root, id, "files") }
func (b *Bin) labelPath(id string) string { return filepath.Join(b.root, id, "entry.json") }

// Put moves the named files and folders below folder into a new entry, and
// returns its id. Without names there is no entry. Whenever it stops, each file
// is whole in one of the two places.
func (b *Bin) Put(origin Origin, folder string, names []string) (id string, err error) {
	if len(names) == 0 {
		return "", nil
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	l := label{Origin: origin, Time: time.Now()}
	id = l.Time.Format("20060102-") + strings.ToLower(rand.Text()[:8])
	err = os.MkdirAll(b.files(id), 0o700)
	if err == nil {
		err = b.writeLabel(id, l)
	}
	for _, name := range names {
		if err != nil {
			break
		}
		to := filepath.Join(b.files(id), name)
		if err = os.MkdirAll(filepath.Dir(to), 0o700); err == nil {
			err = move(filepath.Join(folder, name), to, filepath.Join(b.root, unfinishedPrefix+id))
		}
	}
	b.update(id, l)
	return id, err
}

// PutFolder moves all that is in a folder into a new entry, and removes the folder.
func (b *Bin) PutFolder(origin Origin, folder string) (id string, err error) {
	MakeWritable(folder)
	entries, err := os.ReadDir(folder)
	if os.IsNotExist(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	if id, err = b.Put(origin, folder, names); err != nil {
		return id, err
	}
	return id, os.Remove(folder)
}

func (b *Bin) writeLabel(id string, l label) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return renameio.WriteFile(b.labelPath(id), data, 0o600, renameio.WithTempDir(filepath.Join(b.root, id)))
}

// update stores an entry's size, or removes the entry if it holds nothing.
// A failure does no harm: a listing measures an entry that has no size.
func (b *Bin) update(id string, l label) {
	if err := os.Remove(b.files(id)); err == nil || os.IsNotExist(err) {
		_ = os.RemoveAll(filepath.Join(b.root, id))
		return
	}
	l.Bytes = new(Measure(b.files(id)).Bytes)
	_ = b.writeLabel(id, l)
}

// readLabel leaves out what it cannot read, so that the files are listed all the same.
func (b *Bin) readLabel(id string) (l label) {
	if data, err := os.ReadFile(b.labelPath(id)); err == nil {
		_ = json.Unmarshal(data, &l)
	}
	return l
}

type datedEntry struct {
	frame.TrashEntry
	made time.Time
}

// entries returns every entry, the newest first.
func (b *Bin) entries() ([]datedEntry, error) {
	folders, err := os.ReadDir(b.root)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	var list []datedEntry
	for _, folder := range folders {
		id := folder.Name()
		if strings.HasPrefix(id, unfinishedPrefix) || !files.Exists(b.files(id)) {
			continue
		}
		l := b.readLabel(id)
		if l.Bytes == nil {
			l.Bytes = new(Measure(b.files(id)).Bytes)
		}
		list = append(list, datedEntry{frame.TrashEntry{
			ID: id, Kind: l.Kind, Name: l.Name, From: l.From, Path: b.files(id), TS: l.Time.UTC().Format(time.RFC3339), Bytes: *l.Bytes,
		}, l.Time})
	}
	slices.SortStableFunc(list, func(a, b datedEntry) int { return b.made.Compare(a.made) })
	return list, nil
}

func summarize(list []datedEntry) frame.Trash {
	t := frame.Trash{Count: len(list), Entries: []frame.TrashEntry{}}
	for _, entry := range list {
		t.Bytes += entry.Bytes
	}
	for _, entry := range list[:min(len(list), maxListed)] {
		top, _ := os.ReadDir(entry.Path) // the names are only a hint
		entry.Files = []string{}
		for _, file := range top[:min(len(top), maxNames)] {
			entry.Files = append(entry.Files, DisplayName("", file))
		}
		t.Entries = append(t.Entries, entry.TrashEntry)
	}
	return t
}

// List describes the trash.
func (b *Bin) List() (frame.Trash, error) {
	list, err := b.entries()
	return summarize(list), err
}

// Warning is a sentence for the user if the trash has grown large, and else "".
func (b *Bin) Warning() string {
	list, _ := b.entries() // a trash that cannot be read fails the next removal
	var bytes int64
	for _, entry := range list {
		bytes += entry.Bytes
	}
	if bytes < largeBytes {
		return ""
	}
	return fmt.Sprintf("The trash holds %.1f GiB, and nothing in it goes by itself; the operator can look with `bedsit trash ls` and free it with `bedsit trash empty`.", float64(bytes)/(1<<30))
}

// check refuses an id that names no entry, and so any that would lead out of the trash.
func (b *Bin) check(id string) error {
	if strings.HasPrefix(id, ".") || strings.ContainsAny(id, "/\x00") || id == "" || !files.Exists(b.files(id)) {
		return frame.Invalidf("id", "the trash has no entry %q", safetext.Cut(id, 80)).WithFix("list them with `bedsit trash ls`")
	}
	return nil
}

// Restore moves an entry's files into the folder to, by default the one that
// they came from. A file whose name is taken there stays in the trash.
func (b *Bin) Restore(id, to string) (frame.TrashRestored, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.check(id); err != nil {
		return frame.TrashRestored{}, err
	}
	l := b.readLabel(id)
	to = cmp.Or(to, l.From)
	if !filepath.IsAbs(to) {
		return frame.TrashRestored{}, frame.Invalidf("to", "name the folder to restore %s to with --to; on the wire it is an absolute path", id)
	}
	if isAtOrBelow(to, b.root) {
		return frame.TrashRestored{}, frame.Invalidf("to", "%s is in the trash", to).WithFix("restore to a folder outside it")
	}
	var kept []string
	err := os.MkdirAll(to, 0o700)
	if err == nil {
		kept, err = moveContents(b.files(id), to, "")
	}
	b.update(id, l)
	if err != nil {
		err = frame.Errorf(frame.Conflict, "%s was not wholly restored, and the rest of it is still in %s: %v", id, b.files(id), err)
	}
	return frame.TrashRestored{ID: id, To: to, Kept: kept[:min(len(kept), maxListed)]}, err
}

// Empty deletes the entries that args selects, and describes them.
func (b *Bin) Empty(args frame.TrashEmpty) (frame.Trash, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range args.IDs {
		if err := b.check(id); err != nil {
			return frame.Trash{}, err
		}
	}
	list, err := b.entries()
	list = slices.DeleteFunc(list, func(entry datedEntry) bool {
		tooNew := args.OlderThan > 0 && time.Since(entry.made).Seconds() < args.OlderThan
		return tooNew || len(args.IDs) > 0 && !slices.Contains(args.IDs, entry.ID)
	})
	deleted := summarize(list)
	if err != nil || args.DryRun {
		return deleted, err
	}
	for _, entry := range list {
		// The files go before their label, so that what cannot be deleted is still listed properly.
		l := b.readLabel(entry.ID)
		err = errors.Join(err, RemoveAll(entry.Path))
		b.update(entry.ID, l)
	}
	if err != nil {
		err = frame.Errorf(frame.Conflict, "some files could not be deleted; fix that and run this again: %s", safetext.Excerpt(err.Error(), 2000))
	}
	return deleted, err
}

// RemoveUnfinished deletes the copies that a kill interrupted, whose originals
// were never removed, and the entries that it left empty.
func (b *Bin) RemoveUnfinished() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	entries, _ := os.ReadDir(b.root) // there is no folder before the first entry
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), unfinishedPrefix) {
			err = errors.Join(err, RemoveAll(filepath.Join(b.root, entry.Name())))
		} else if os.Remove(b.files(entry.Name())) == nil {
			err = errors.Join(err, RemoveAll(filepath.Join(b.root, entry.Name())))
		}
	}
	return err
}
