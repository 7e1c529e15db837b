package crawldb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"nuthatch/internal/wire"
	"nuthatch/storage"
)

// lockTimeout is far longer than any batch: only a stopped process holds a shard that long.
const lockTimeout = 5 * time.Minute

// shardFile is one reader's or editor's access to a shard's file.
type shardFile struct {
	db       *DB
	shard    int
	readOnly bool
	attempt  string

	path    string
	scratch bool // path is this editor's own copy
	bolt    *bolt.DB
	tx      *bolt.Tx
	unlock  func()
}

// LocalName returns the name of a shard in a crawl directory on local disk.
func (l Layout) LocalName(shard int) string {
	if name := l.Generations[shard].File; name != "" {
		return name
	}
	return fmt.Sprintf("%s/%04d-local.db", Folder, shard)
}

// ErrDamaged marks the error of a shard that is not as it was written, as against a failure of its storage.
var ErrDamaged = errors.New(`run "crawl repair"`)

func (f *shardFile) describe(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, wire.ErrDamaged) && !errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("%w; %w", err, ErrDamaged)
	}
	return fmt.Errorf("crawl database %s, shard %d: %w", f.db.fs.Location(), f.shard, err)
}

// begin starts a transaction, and first opens the file unless that is open still.
func (f *shardFile) begin(ctx context.Context) (_ *bolt.Tx, err error) {
	if f.bolt == nil {
		if err := f.open(ctx); err != nil {
			return nil, err
		}
	}
	if f.tx, err = f.bolt.Begin(!f.readOnly); err != nil {
		return nil, err
	}
	if info, err := os.Stat(f.path); err == nil && info.Size() < f.tx.Size() {
		return nil, fmt.Errorf("%w: the file is cut short", wire.ErrDamaged)
	}
	return f.tx, nil
}

func (f *shardFile) open(ctx context.Context) error {
	if f.path == "" {
		if err := f.locate(ctx); err != nil {
			return err
		}
	}
	if state := f.db.state(f.shard); f.readOnly {
		state.waiting.Add(1)
		state.use.RLock()
		state.waiting.Add(-1)
		f.unlock = state.use.RUnlock
	} else if !f.scratch {
		state.use.Lock()
		f.unlock = state.use.Unlock
	}
	// Whoever waits for the file holds the gate, so readers that come and go cannot starve the writer.
	// A reader that may not create the gate, as on a read-only disk, does without.
	gate := gateOf(f.path)
	if f.db.local != nil && gate.Lock() == nil {
		defer gate.Close()
		f.shareGate(gate)
	}
	var err error
	f.bolt, err = bolt.Open(f.path, 0o666, &bolt.Options{
		ReadOnly: f.readOnly, Timeout: lockTimeout, FreelistType: bolt.FreelistMapType, NoSync: f.scratch, NoStatistics: true,
	})
	if err != nil && !failsForNow(err) {
		return fmt.Errorf("%w: %w", wire.ErrDamaged, err)
	}
	return err
}

// gateOf returns the lock by which a process says that it waits for a shard's file.
func gateOf(path string) *flock.Flock { return flock.New(path+".gate", flock.SetPermissions(0o666)) }

// shareGate lets whoever may read an editor's file take its gate, whatever mode that was made with.
func (f *shardFile) shareGate(gate *flock.Flock) {
	if f.readOnly {
		return
	}
	shard, shardErr := os.Stat(f.path)
	if info, err := os.Lstat(gate.Path()); errors.Join(shardErr, err) == nil && info.Mode().IsRegular() {
		_ = os.Chmod(gate.Path(), shard.Mode()) // fails only for a gate that is another user's
	}
}

// awaited reports whether a reader, here or in another process, may be waiting for an editor's file.
func (f *shardFile) awaited() bool {
	if f.scratch {
		return false
	}
	gate := gateOf(f.path)
	defer gate.Close()
	free, _ := gate.TryLock()
	return !free || f.db.state(f.shard).waiting.Load() > 0
}

// failsForNow reports whether bbolt could not open a file for a reason other than what it holds.
func failsForNow(err error) bool {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return errno != syscall.EBADF // a reader's try at setting up an empty file
	}
	return errors.Is(err, bolterrors.ErrTimeout)
}

// end lets go of the file, dropping what was not committed.
func (f *shardFile) end() {
	if f.tx != nil {
		_ = f.tx.Rollback() // fails only if it has been committed
	}
	if f.bolt != nil {
		_ = f.bolt.Close() // a commit has already synced
	}
	if f.unlock != nil {
		f.unlock()
	}
	f.tx, f.bolt, f.unlock = nil, nil, nil
}

func (f *shardFile) discard() {
	if f.end(); f.scratch {
		_ = os.Remove(f.path) // its folder goes when the database is closed
	}
}

// locate sets path to a local file that holds the shard.
func (f *shardFile) locate(ctx context.Context) error {
	layout := f.db.layout()
	if f.db.local != nil {
		f.path = f.db.local.Path(layout.LocalName(f.shard))
		if _, err := os.Stat(f.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if _, known := layout.Generations[f.shard]; known {
			return fmt.Errorf("%s: %w; %w", layout.LocalName(f.shard), fs.ErrNotExist, ErrDamaged)
		}
		return f.create()
	}
	folder, err := f.db.copyFolder()
	if err != nil {
		return err
	}
	generation := layout.Generations[f.shard].File
	f.path, f.scratch = filepath.Join(folder, fmt.Sprint(f.shard, f.attempt)), !f.readOnly
	if generation == "" {
		return f.create()
	}
	if f.scratch {
		return download(ctx, f.db.fs, generation, f.path)
	}
	state := f.db.state(f.shard)
	state.downloading.Lock()
	defer state.downloading.Unlock()
	if state.copyOf != generation {
		if err := download(ctx, f.db.fs, generation, f.path); err != nil {
			return err
		}
		state.copyOf = generation
	}
	return nil
}

func (db *DB) copyFolder() (_ string, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.copies == "" {
		db.copies, err = os.MkdirTemp("", "nuthatch-shards-")
	}
	return db.copies, err
}

// create makes an empty shard, which appears whole or not at all.
func (f *shardFile) create() error {
	if f.readOnly {
		return errNoShard
	}
	draft := f.path + ".new"
	if err := errors.Join(os.MkdirAll(filepath.Dir(draft), 0o777), os.RemoveAll(draft)); err != nil {
		return err
	}
	db, err := bolt.Open(draft, 0o666, &bolt.Options{Timeout: lockTimeout})
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(createBuckets), db.Close()); err != nil {
		return err
	}
	return os.Rename(draft, f.path)
}

func download(ctx context.Context, from storage.FS, name, path string) error {
	source, err := from.Open(ctx, name)
	if err != nil {
		return err
	}
	defer source.Close()
	draft, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, storage.NewReader(source))
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// publish uploads an editor's copy under a new name. It counts for nothing until the Layout names it.
func (f *shardFile) publish(ctx context.Context) (string, error) {
	if !f.scratch {
		return f.db.layout().LocalName(f.shard), nil
	}
	source, err := bolt.Open(f.path, 0o666, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		return "", err
	}
	defer source.Close()
	name := fmt.Sprintf("%s/%04d-%s.db", Folder, f.shard, f.attempt)
	return name, source.View(func(tx *bolt.Tx) error { return (&Tx{bolt: tx}).CopyTo(ctx, f.db.fs, name) })
}

// CopyTo writes the whole shard to a file.
func (tx *Tx) CopyTo(ctx context.Context, to storage.FS, name string) error {
	file, err := to.Create(ctx, name)
	if err != nil {
		return err
	}
	defer file.Abort()
	if _, err := tx.bolt.WriteTo(file); err != nil {
		return err
	}
	return file.Commit()
}
