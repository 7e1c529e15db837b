package crawldb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"nuthatch/internal/wire"
	"nuthatch/storage"
	"nuthatch/urlfilter"
)

// Folder is where shards lie in a crawl directory.
const Folder = "crawldb"

// Layout says which files make up a database.
type Layout struct {
	Shards int `json:"shards"`
	// InPlace means that the shards were last changed on local disk, so only they have their summaries.
	InPlace bool `json:"inPlace,omitempty"`
	// Generations names the shards that have records. On shared storage a changed shard is a new file; local ones change in place.
	Generations map[int]Generation `json:"generations,omitempty"`
}

// Generation is one version of a shard.
type Generation struct {
	Shard   int     `json:"shard"`
	File    string  `json:"file"`
	Step    uint64  `json:"step,omitempty"` // of its Summary
	Summary Summary `json:"summary,omitzero"`
}

// DB is a crawl database. It holds no shard open between calls, so other processes can read too.
type DB struct {
	fs     storage.FS
	local  *storage.Local // nil on shared storage
	layout func() Layout
	// Reload, if set, makes layout give what a writer elsewhere has committed since.
	Reload func(context.Context) error

	mu     sync.Mutex
	shards map[int]*shardState
	copies string // the folder of downloaded shards
}

// shardState orders one process's own uses of a shard, sparing them bbolt's polling for the file lock.
type shardState struct {
	use     sync.RWMutex
	waiting atomic.Int32 // readers

	downloading sync.Mutex
	copyOf      string // the generation that is on local disk
}

// Open returns the database in a crawl directory. layout gives its current files.
func Open(dir storage.FS, layout func() Layout) *DB {
	local, _ := dir.(*storage.Local)
	return &DB{fs: dir, local: local, layout: layout, shards: map[int]*shardState{}}
}

// Close removes the local copies of shards on shared storage.
func (db *DB) Close() error { return os.RemoveAll(db.copies) }

// Shards returns the number of shards.
func (db *DB) Shards() int { return db.layout().Shards }

func (db *DB) state(shard int) *shardState {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.shards[shard] == nil {
		db.shards[shard] = new(shardState)
	}
	return db.shards[shard]
}

// View calls read on a shard, unless that has no records. Writers wait meanwhile, so read should be brief.
func (db *DB) View(ctx context.Context, shard int, read func(*Tx) error) (err error) {
	file := &shardFile{db: db, shard: shard, readOnly: true}
	defer file.end()
	// bbolt maps its file into memory, and panics on a damaged page.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = file.describe(fmt.Errorf("%w: %v", wire.ErrDamaged, fault))
		}
	}()
	btx, err := file.begin(ctx)
	if errors.Is(err, fs.ErrNotExist) && db.local == nil && db.Reload != nil && db.Reload(ctx) == nil {
		file.path = "" // that generation has been replaced
		btx, err = file.begin(ctx)
	}
	if errors.Is(err, errNoShard) {
		return nil
	} else if err != nil {
		return file.describe(err)
	}
	tx := &Tx{bolt: btx}
	if err := read(tx); tx.err == nil {
		return err
	}
	return file.describe(tx.err)
}

var errNoShard = errors.New("the shard has no records")

// Edit starts changing a shard. attempt makes the name of a new generation unique.
func (db *DB) Edit(ctx context.Context, shard int, attempt string, policy *Policy) (*Editor, error) {
	return newEditor(ctx, &shardFile{db: db, shard: shard, attempt: attempt}, policy)
}

func newEditor(ctx context.Context, file *shardFile, policy *Policy) (*Editor, error) {
	e := &Editor{ctx: ctx, file: file, judge: judge{policy: policy}}
	if err := e.begin(); err != nil {
		e.Abort()
		return nil, e.file.describe(err)
	}
	if e.Marks = e.Summary(); e.Marks.Total() == 0 {
		e.Marks.Policy = policy.Version
	}
	return e, nil
}

// Summaries returns each shard's summary.
func (db *DB) Summaries(ctx context.Context) ([]Summary, error) {
	layout := db.layout()
	summaries := make([]Summary, layout.Shards)
	for shard := range summaries {
		if db.local == nil {
			summaries[shard] = layout.Generations[shard].Summary
		} else if err := db.View(ctx, shard, func(tx *Tx) error {
			summaries[shard] = tx.Summary()
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

// Total sums up all shards: their counts, and the first time at which anything is due.
func (db *DB) Total(ctx context.Context) (total Summary, err error) {
	summaries, err := db.Summaries(ctx)
	for _, s := range summaries {
		total.Add(&s.Tally)
		total.Relinks, total.Doubts = total.Relinks || s.Relinks, total.Doubts || s.Doubts
		total.Disturbed = max(total.Disturbed, s.Disturbed)
		if s.HasWork && (!total.HasWork || s.WakeAt < total.WakeAt) {
			total.HasWork, total.WakeAt = true, s.WakeAt
		}
	}
	return total, err
}

// SeedsNear returns the authorities of the seeds whose site includes a host name.
func (db *DB) SeedsNear(ctx context.Context, name string) (authorities []string, err error) {
	err = db.View(ctx, shardOfDomain(urlfilter.Domain(name), db.Shards()), func(tx *Tx) error {
		authorities = tx.seedsNear(name)
		return nil
	})
	return authorities, err
}
