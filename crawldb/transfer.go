package crawldb

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	bolt "go.etcd.io/bbolt"

	"nuthatch/urlfilter"
)

// Item names something that a shard holds and that cannot be worked out from the rest: a bucket, and a key in it.
type Item string

func (i Item) split() (bucket, string) { return bucket(i[0]), string(i[1:]) }

// Shard returns which of so many shards holds the item.
func (i Item) Shard(shards int) int {
	b, key := i.split()
	if b == cookieBucket {
		return shardOfDomain(key, shards)
	}
	name, _, _ := strings.Cut(key, " ")
	return shardOfDomain(urlfilter.Domain(reversed(strings.TrimSuffix(name, "."))), shards)
}

// Items passes on all that Editor.Restore needs to build the shard again. A value is valid only during the call.
func (tx *Tx) Items(each func(item Item, value []byte) error) error {
	for _, b := range [...]bucket{
		recordBucket, hostBucket, rescanBucket, robotsBucket, cookieBucket, suspectBucket, doubtBucket, answerBucket, phraseBucket,
	} {
		for key, value := range tx.entries(b, nil, nil) {
			if err := each(Item([]byte{byte(b)})+Item(key), value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Restore adds an item of another database as it is, and builds its indexes and counts afresh. It keeps value.
func (e *Editor) Restore(item Item, value []byte) {
	e.changes++
	switch b, key := item.split(); b {
	case recordBucket:
		if r := e.record(Key(key), value); e.err == nil {
			e.put(b, key, value)
			e.countRoot(r.rootKey(), 1)
			e.index(&Record{Key: r.Key}, r, false)
		}
	case hostBucket:
		var stored Host
		e.decode(b, key, value, stored.decode)
		host := e.host(HostKey(key))
		host.Refresh, host.Standing, host.recent = stored.Refresh, stored.Standing, stored.recent
		e.setPoliteness(host, stored.Politeness)
	default:
		e.put(b, key, value)
	}
}

// Shrink writes a shard again without its free pages, by way of a temporary folder. No Editor may have it open.
func (db *DB) Shrink(ctx context.Context, shard int, attempt, temp string) (Generation, error) {
	file, result := &shardFile{db: db, shard: shard}, Generation{Shard: shard}
	packed, err := bolt.Open(filepath.Join(temp, "packed.db"), 0o666, &bolt.Options{NoSync: true})
	if err != nil {
		return result, file.describe(err)
	}
	defer packed.Close()
	if err := db.View(ctx, shard, func(tx *Tx) error {
		const transactionBytes = 8 << 20
		result.Summary = tx.Summary()
		return file.describe(bolt.Compact(packed, tx.bolt.DB(), transactionBytes))
	}); err != nil || result.Summary.Total() == 0 {
		return result, err
	}
	name := db.FileOf(shard)
	if db.local == nil {
		name = fmt.Sprintf("%s/%04d-%s.db", Folder, shard, attempt)
		result.File = name
	} else {
		// Windows cannot replace an open file, so keep new readers out and wait for the others.
		gate := gateOf(db.local.Path(name))
		if err := gate.Lock(); err != nil {
			return result, file.describe(err)
		}
		defer gate.Close()
		old, err := bolt.Open(db.local.Path(name), 0o666, &bolt.Options{Timeout: lockTimeout})
		if err == nil {
			err = old.Close()
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return result, file.describe(err)
		}
	}
	return result, file.describe(packed.View(func(tx *bolt.Tx) error { return (&Tx{bolt: tx}).CopyTo(ctx, db.fs, name) }))
}
