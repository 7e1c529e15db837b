package crawldb

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"nuthatch/internal/trap"
	"nuthatch/internal/wire"
)

// These bound a transaction, and with it the memory used and the time that readers wait.
const (
	batchSize = 8000 // changes
	// batchPages counts for more in a large shard, where each change has a leaf to itself.
	batchPages = 1000
)

// Editor changes one shard, in a series of transactions. Changes should come in key order.
// The first fault sticks: later changes are dropped, and Checkpoint and Close report it.
type Editor struct {
	Tx
	// Marks is the shard's summary. What the caller changes in it is saved with the records.
	Marks Summary
	// Step is the commit that the changes follow.
	Step uint64

	ctx   context.Context
	file  *shardFile
	judge judge

	changes  int
	touched  map[HostKey]*touchedHost
	lastHost *touchedHost
	root     rootCount
	dueOps   []dueOp
	buffer   wire.Writer
	spare    *Record // of the last update
}

func (e *Editor) begin() error {
	tx, err := e.file.begin(e.ctx)
	if err != nil {
		return err
	}
	e.Tx, e.changes, e.touched, e.lastHost, e.dueOps = Tx{bolt: tx}, 0, map[HostKey]*touchedHost{}, nil, e.dueOps[:0]
	return createBuckets(tx)
}

// store puts what encode writes under a key, with its checksum.
func (e *Editor) store(b bucket, key string, encode func(*wire.Writer)) {
	e.buffer = e.buffer[:0]
	encode(&e.buffer)
	e.buffer = seal(b, key, e.buffer)
	e.put(b, key, bytes.Clone(e.buffer)) // bbolt keeps values until the commit
}

func (e *Editor) put(b bucket, key string, value []byte) {
	e.check(e.bucket(b).Put([]byte(key), value))
}
func (e *Editor) delete(b bucket, key string) { e.check(e.bucket(b).Delete([]byte(key))) }

// mark keeps a key in a bucket for as long as something holds.
func (e *Editor) mark(b bucket, key string, was, is bool) {
	if is && !was {
		e.put(b, key, []byte{})
	} else if was && !is {
		e.delete(b, key)
	}
}

// Update changes a URL's record, which starts out empty if there is none, and judges the result. It returns the record's Yield.
// change must not keep the pointer.
func (e *Editor) Update(key Key, change func(*Record)) trap.Yield {
	return e.update(key, false, change)
}

func (e *Editor) update(key Key, rejudge bool, change func(*Record)) trap.Yield {
	r := e.spare
	if r == nil { // the first update, or one within another
		r = new(Record)
	}
	*r, e.spare = Record{Key: key}, nil
	defer func() { e.spare = r }()
	stored := e.bucket(recordBucket).Get([]byte(key))
	if stored != nil {
		e.check(r.decodeStored(key, stored))
	}
	if e.err != nil {
		return trap.Fresh
	}
	e.changes++
	old := *r
	change(r)
	if r.Seed {
		r.Route.Handicap = handicap(r.Route.Limit, e.judge.policy.Deepest)
	}
	if old.Root != r.Root || old.Moved != r.Moved || old.WasPage != r.WasPage || old.Heads != r.Heads {
		e.moveRoot(key.Host(), old.rootKey(), r.rootKey())
	}
	if stored == nil || rejudge || old.Root != r.Root || old.Sitemap != r.Sitemap || old.Archived != r.Archived ||
		old.Asset != r.Asset || old.AssetOnly != r.AssetOnly || old.Seed != r.Seed {
		e.judge.admit(&e.Tx, r)
	}
	e.weighChange(&old, r, rejudge)
	e.judge.limit(&e.Tx, r)
	var filed dueEntry
	if stored != nil {
		filed = old.dueEntries()[0]
		e.noteHiding(&old, r)
	} else if r.Hidden() && r.Copy.Page.Valid() {
		e.Marks.Disturbed = e.Step // an imported page that the filter rejects has handed on its links
	}
	r.refile(filed)

	e.buffer = e.buffer[:0]
	r.Encode(&e.buffer)
	e.buffer = seal(recordBucket, string(key), e.buffer)
	if !bytes.Equal(e.buffer, stored) {
		e.put(recordBucket, string(key), bytes.Clone(e.buffer))
		e.index(&old, r, stored != nil)
	}
	if e.judge.policy.Sitemaps && r.Root && !r.Bar.Rejects() && (rejudge || !old.Root || old.Route.Allowance != r.Route.Allowance) {
		e.Update(Key(key.Host())+RobotsPath, func(robots *Record) {
			robots.Reach(&Arrival{Route: Route{Depth: 1, Via: key, Allowance: r.Route.Allowance}, Score: r.Score, Sitemap: true}, 0)
		})
	}
	return r.Yield
}

// noteHiding remembers which edit hid a URL, and that routes must be worked out again.
func (e *Editor) noteHiding(old, r *Record) {
	if r.disturbsRoutes(old) {
		e.Marks.Disturbed = e.Step
	}
	if !r.Hidden() {
		r.HiddenBy = 0
	} else if !old.Hidden() || r.Route.Lost && !old.Route.Lost {
		r.HiddenBy = e.judge.policy.Version
	}
}

// index brings the counts and indexes in line with a changed record.
func (e *Editor) index(old, r *Record, known bool) {
	host := e.host(r.Key.Host())
	host.Seeded = host.Seeded || r.Seed
	host.lostSeed = host.lostSeed || old.Seed && !r.Seed
	if was, is := old.facts(), r.facts(); !known || was != is {
		if known {
			e.Marks.count(was, -1)
			host.count(was, -1)
		}
		e.Marks.count(is, 1)
		host.count(is, 1)
	}
	var was [2]dueEntry
	if known {
		was = old.dueEntries()
	}
	e.moveDue(host, was, r.dueEntries())
	e.mark(relinkBucket, string(r.Key), old.needsRelink(), r.needsRelink())
	e.mark(reviveBucket, string(r.Key), old.NextRun, r.NextRun)
	if old.Doubted && !r.Doubted {
		e.delete(doubtBucket, string(r.Key))
	}
}

// Checkpoint commits if the transaction has grown large, and lets readers in.
func (e *Editor) Checkpoint() error {
	if e.err == nil && e.batchIsFull() {
		e.check(errors.Join(e.commit(), e.ctx.Err()))
		if e.err != nil || e.file.awaited() {
			e.file.end()
		}
		if e.err == nil {
			e.check(e.begin())
		}
	}
	return e.file.describe(e.err)
}

func (e *Editor) batchIsFull() bool {
	stats := e.bolt.Stats()
	return e.changes >= batchSize || stats.GetNodeCount() >= batchPages
}

func (e *Editor) commit() error {
	e.saveRoot()
	e.saveDue()
	first := e.first(wakeBucket, nil)
	if e.Marks.HasWork = first != nil; e.Marks.HasWork {
		e.Marks.WakeAt, _ = readRank(first)
	}
	e.Marks.Relinks = e.first(relinkBucket, nil) != nil
	e.Marks.Revivals = e.first(reviveBucket, nil) != nil
	e.Marks.Rescans = e.first(rescanBucket, nil) != nil
	e.Marks.Doubts = e.first(doubtBucket, nil) != nil
	e.Marks.Step = e.Step
	summary, err := json.Marshal(e.Marks)
	e.check(err)
	if e.put(metaBucket, summaryKey, seal(metaBucket, summaryKey, summary)); e.err != nil {
		return e.err
	}
	return e.bolt.Commit()
}

// Close finishes any judging that the changes call for, commits, and returns what now stands for the shard.
func (e *Editor) Close() (Generation, error) {
	defer e.Abort()
	if err := e.rescan(); err != nil {
		return Generation{}, err
	}
	if err := e.commit(); err != nil {
		return Generation{}, e.file.describe(err)
	}
	e.file.end()
	name, err := e.file.publish(e.ctx)
	return Generation{Shard: e.file.shard, File: name, Step: e.Step, Summary: e.Marks}, e.file.describe(err)
}

// Abort drops the changes since the last commit. It can be deferred.
func (e *Editor) Abort() { e.file.discard() }
