package upkeep

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"nuthatch/crawldb"
	"nuthatch/crawldir"
	"nuthatch/mapreduce"
	"nuthatch/segment"
	"nuthatch/segment/warc"
	"nuthatch/storage"
)

const (
	measureName = "compact-measure"
	moveName    = "compact-move"
	repointName = "compact-repoint"
	shrinkName  = "compact-shrink"

	liveProduct = "live bytes"
)

// Compact drops the stored pages and responses that no record points to, merges small volumes, and shrinks the shards.
//
// What is kept is first copied to new volumes, and those are committed. Then the pointers move, and only
// then are the old volumes dropped. So wherever it stops, every pointer leads to a volume that counts.
func Compact(ctx context.Context, dir *crawldir.Dir, engine mapreduce.Engine) error {
	batches, err := plan(ctx, dir, engine)
	if err != nil {
		return err
	}
	if len(batches) > 0 {
		moved, err := engine.Run(ctx, moveJob(dir, batches))
		if err != nil {
			return fmt.Errorf(`%w; "crawl verify" checks the crawl`, err)
		}
		files, err := mapreduce.Products[string](moved.Products, mapreduce.FileProduct)
		if err == nil {
			_, err = engine.Run(ctx, repointJob(dir, repointParams{files, batches}))
		}
		if err != nil {
			return err
		}
	}
	if _, err := engine.Run(ctx, shrinkJob(dir, struct{}{})); err != nil {
		return err
	}
	return dir.Tidy(ctx)
}

// batches holds the ids of the volumes to replace, by the new volume that takes what is left of them.
type batches [][]uint64

func (b batches) byVolume() map[uint64]int {
	batchOf := map[uint64]int{}
	for i, batch := range b {
		for _, id := range batch {
			batchOf[id] = i
		}
	}
	return batchOf
}

// measureJob sums up, for each volume, the bytes that records point to.
func measureJob(dir *crawldir.Dir, params struct{}) mapreduce.Runnable {
	return mapreduce.MapJob[*crawldb.Record, struct{}]{
		Spec: crawldir.Spec(dir, measureName, params), Inputs: []mapreduce.Input[*crawldb.Record]{dir.Records()},
		Map: func(t *mapreduce.Task, _ func(struct{})) (func(*crawldb.Record) error, error) {
			live := map[uint64]int64{}
			t.Cleanup(func() error { return mapreduce.Produce(t, liveProduct, live) })
			return func(r *crawldb.Record) error {
				eachPointer(r, func(p pointer) { live[p.Volume] += int64(p.Length) })
				return nil
			}, nil
		},
	}
}

// plan chooses the volumes that hold anything superseded, and the small ones if there is something to join them to.
func plan(ctx context.Context, dir *crawldir.Dir, engine mapreduce.Engine) (all batches, err error) {
	measured, err := engine.Run(ctx, measureJob(dir, struct{}{}))
	if err != nil {
		return nil, err
	}
	shards, err := mapreduce.Products[map[uint64]int64](measured.Products, liveProduct)
	live := map[uint64]int64{}
	for _, sums := range shards {
		for id, size := range sums {
			live[id] += size
		}
	}
	for _, series := range [...]segment.Series{segment.Responses, segment.Pages} {
		var batch []uint64
		var size int64
		var wasteful bool
		finish := func() {
			if wasteful || len(batch) > 1 {
				all = append(all, batch)
			}
			batch, size, wasteful = nil, 0, false
		}
		for _, volume := range dir.Manifest().Volumes {
			if segment.SeriesOf(volume) != series {
				continue
			}
			superseded := live[volume.ID] == 0 || live[volume.ID]+preamble(ctx, dir.FS, volume) < volume.Size
			if !superseded && !volume.Small() {
				continue
			}
			if !segment.FitsVolume(size + live[volume.ID]) {
				finish()
			}
			batch, size, wasteful = append(batch, volume.ID), size+live[volume.ID], wasteful || superseded
		}
		finish()
	}
	return all, err
}

// preamble returns the length of the record that opens a WARC file. If that cannot be read, the file is best written again.
func preamble(ctx context.Context, files storage.FS, volume segment.Volume) int64 {
	if segment.SeriesOf(volume) != segment.Responses {
		return 0
	}
	file, err := segment.OpenVolume(ctx, files, volume)
	if err != nil {
		return 0
	}
	defer file.Close()
	records, err := warc.NewReader(storage.NewReader(file))
	if err != nil {
		return 0
	}
	info, _ := records.Next()
	return info.Length
}

// moveJob copies what records point to into new volumes, in the order in which it lay, and writes the new pointers.
func moveJob(dir *crawldir.Dir, params batches) mapreduce.Runnable {
	batchOf := params.byVolume()
	return mapreduce.Job[*crawldb.Record, place, pointer, pointer]{
		Spec: crawldir.Spec(dir, moveName, params), Inputs: []mapreduce.Input[*crawldb.Record]{dir.Records()},
		Map: func(_ *mapreduce.Task, emit func(place, pointer)) (func(*crawldb.Record) error, error) {
			return func(r *crawldb.Record) error {
				eachPointer(r, func(p pointer) {
					if _, moves := batchOf[p.Volume]; moves {
						emit(p.place(), p)
					}
				})
				return nil
			}, nil
		},
		Key: places(), Value: pointers(), SameGroup: sameVolume,
		Reducers: len(params), Partition: func(p place) int { return batchOf[p.volume] },
		Reduce: func(t *mapreduce.Task, emit func(pointer)) (func(place, iter.Seq[pointer]) error, error) {
			reader, logs := dir.TaskReader(t), dir.FreshLogs(t)
			return func(_ place, all iter.Seq[pointer]) error {
				for p := range all {
					log := logs.Pages
					if p.Raw {
						log = logs.Responses
					}
					// If the pointer is what is damaged, dropping the volume would lose a sound record.
					if err := checkStored(reader, p); err != nil {
						return err
					}
					stored, err := reader.Stored(p.Ref)
					if err == nil {
						p.Ref, err = log.Append(stored)
					}
					if err != nil {
						return err
					}
					emit(p)
				}
				return nil
			}, nil
		},
		Output: crawldir.Files(dir, crawldir.ScratchFolder+"/moves", pointers(), func(*crawldir.Manifest, []string) {}),
	}
}

type repointParams struct {
	Files   []string // of new pointers
	Batches batches
}

// repointJob puts the new pointers into the records, and then drops the old volumes.
func repointJob(dir *crawldir.Dir, params repointParams) mapreduce.Runnable {
	return mapreduce.Job[pointer, crawldb.Key, pointer, struct{}]{
		Spec: crawldir.Spec(dir, repointName, params), Inputs: []mapreduce.Input[pointer]{mapreduce.FileInput(dir.FS, params.Files, pointers())},
		Map: func(_ *mapreduce.Task, emit func(crawldb.Key, pointer)) (func(pointer) error, error) {
			return func(p pointer) error {
				emit(p.Key, pointer{Raw: p.Raw, Ref: p.Ref})
				return nil
			}, nil
		},
		Key: crawldir.Keys(), Value: pointers(), Reducers: dir.DB.Shards(), Partition: dir.Partition(),
		Reduce: func(t *mapreduce.Task, _ func(struct{})) (func(crawldb.Key, iter.Seq[pointer]) error, error) {
			editor, err := dir.Edit(t, t.Number)
			return func(key crawldb.Key, moved iter.Seq[pointer]) error {
				editor.Update(key, func(r *crawldb.Record) {
					for p := range moved {
						if p.Raw {
							r.Copy.Raw = p.Ref
						} else {
							r.Copy.Page = p.Ref
						}
					}
				})
				return editor.Checkpoint()
			}, err
		},
		Output: dir.Edits(func(m *crawldir.Manifest) {
			replaced := params.Batches.byVolume()
			m.Volumes = slices.DeleteFunc(m.Volumes, func(v segment.Volume) bool {
				_, gone := replaced[v.ID]
				return gone
			})
		}),
	}
}

func shrinkJob(dir *crawldir.Dir, params struct{}) mapreduce.Runnable {
	return mapreduce.MapJob[int, struct{}]{
		Spec:   crawldir.Spec(dir, shrinkName, params),
		Inputs: []mapreduce.Input[int]{dir.AllShards()},
		Map: func(t *mapreduce.Task, _ func(struct{})) (func(int) error, error) {
			return func(shard int) error { return dir.Shrink(t, shard) }, nil
		},
		// The records are as they were, so what is derived from them stays fresh.
		Output: dir.QuietEdits(),
	}
}

// Size returns the bytes of a crawl's shards and volumes.
func Size(ctx context.Context, dir *crawldir.Dir) (size int64, err error) {
	for _, volume := range dir.Manifest().Volumes {
		size += volume.Size
	}
	shards, err := dir.FS.List(ctx, crawldb.Folder)
	for _, shard := range shards {
		size += shard.Size
	}
	return size, err
}
