package upkeep

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"syscall"

	"nuthatch/crawldb"
	"nuthatch/crawldir"
	"nuthatch/mapreduce"
	"nuthatch/segment"
	"nuthatch/storage"
)

const (
	verifyName    = "verify"
	damageProduct = "damage"
	countRecords  = "records"
	countPointers = "pointers"

	// maxFaults is how many of one file's faults are described.
	maxFaults = 5
)

// Damage is what is wrong with one file, and what to do about it.
type Damage struct {
	File   string   `json:"file"`
	Faults []string `json:"faults"`
	More   int      `json:"more_faults,omitempty"`
	Remedy string   `json:"remedy"`
}

func (d *Damage) add(format string, args ...any) {
	if len(d.Faults) < maxFaults {
		d.Faults = append(d.Faults, fmt.Sprintf(format, args...))
	} else {
		d.More++
	}
}

func (d *Damage) report(t *mapreduce.Task) error {
	if len(d.Faults) == 0 {
		return nil
	}
	return mapreduce.Produce(t, damageProduct, d)
}

const (
	restore        = "restore the crawl from a backup, or "
	salvage        = restore + `load its pages into a new crawl with "crawl import warc DIR/warc -dir NEW"`
	reparsePages   = restore + `run "crawl parse -all" and then "crawl compact", which make the pages again from the WARC files`
	rebuildIndexes = `run "crawl copy NEW", which builds them afresh, and use the copy`
	relist         = `run "crawl generate", which makes a new list`
)

// Findings is the result of Verify.
type Findings struct {
	Records int64    `json:"records"`
	Stored  int64    `json:"stored"` // pages and responses that records point to
	Damage  []Damage `json:"damage"`
	// Changed means that a writer committed meanwhile.
	Changed bool `json:"changed,omitempty"`
}

// Verify reads all that a crawl's manifest names, and checks it. It writes nothing there, and works during a crawl.
func Verify(ctx context.Context, dir *crawldir.Dir, engine mapreduce.Engine) (*Findings, error) {
	before := dir.Manifest()
	result, err := engine.Run(ctx, verifyJob(dir, max(min(len(before.Volumes), 4*before.DB.Shards), 1)))
	if err != nil {
		return nil, err
	}
	found, err := mapreduce.Products[Damage](result.Products, damageProduct)
	if err != nil {
		return nil, err
	}
	if err := dir.Reload(ctx); err != nil {
		return nil, err
	}
	// A running crawl removes the segments that it has applied.
	found = slices.DeleteFunc(found, func(d Damage) bool {
		return slices.Contains(entryFiles(before), d.File) && !slices.Contains(entryFiles(dir.Manifest()), d.File)
	})
	slices.SortStableFunc(found, func(a, b Damage) int { return cmp.Compare(a.File, b.File) })
	return &Findings{
		Records: result.Counters[countRecords], Stored: result.Counters[countPointers],
		Damage: append([]Damage{}, found...), Changed: dir.Manifest().Step != before.Step,
	}, nil
}

func entryFiles(m *crawldir.Manifest) []string {
	files := slices.Clone(m.FetchList)
	for _, waiting := range m.Segments {
		files = append(files, waiting.Files...)
	}
	return files
}

// A probe checks one part of a crawl, and passes on the pointers that it holds.
type probe func(t *mapreduce.Task, each func(pointer)) error

func probes(splits []string, of func(split string) probe) mapreduce.Input[probe] {
	return mapreduce.Input[probe]{
		Splits: func(context.Context) ([]string, error) { return splits, nil },
		Read:   func(_ *mapreduce.Task, split string, yield func(probe) error) error { return yield(of(split)) },
	}
}

// verifyJob checks shards and segments as it maps, and each volume, from start to end, as it reduces.
func verifyJob(dir *crawldir.Dir, reducers int) mapreduce.Runnable {
	m := dir.Manifest()
	return mapreduce.Job[probe, place, pointer, struct{}]{
		Spec: crawldir.Spec(dir, verifyName, reducers),
		Inputs: []mapreduce.Input[probe]{
			mapreduce.Convert(mapreduce.Numbers(0, m.DB.Shards), func(shard int) probe { return probeShard(dir, shard) }),
			probes(entryFiles(m), func(file string) probe { return probeEntries(dir, file) }),
			mapreduce.Convert(mapreduce.Numbers(0, 1), func(int) probe { return probeVolumes(m) }),
		},
		Map: func(t *mapreduce.Task, emit func(place, pointer)) (func(probe) error, error) {
			return func(check probe) error {
				return cmp.Or(check(t, func(p pointer) { emit(p.place(), p) }), t.Context().Err())
			}, nil
		},
		Key: places(), Value: pointers(), Reducers: reducers, SameGroup: sameVolume,
		// An id's bits hold a step, a task and a serial number, which a prime mixes.
		Partition: func(p place) int { return int(p.volume % 1_000_003 % uint64(reducers)) },
		Reduce: func(t *mapreduce.Task, _ func(struct{})) (func(place, iter.Seq[pointer]) error, error) {
			// A running crawl's records may point beyond what the manifest said at the start.
			return func(at place, all iter.Seq[pointer]) error {
				damage := checkVolume(t, dir, at.volume, all)
				return cmp.Or(t.Context().Err(), damage.report(t))
			}, dir.Reload(t.Context())
		},
	}
}

func probeShard(dir *crawldir.Dir, shard int) probe {
	return func(t *mapreduce.Task, each func(pointer)) error {
		temp, err := t.TempDir()
		if err != nil {
			return err
		}
		records, damage := t.Counter(countRecords), Damage{File: dir.DB.FileOf(shard), Remedy: salvage}
		err = dir.DB.Audit(t.Context(), shard, temp, func(r *crawldb.Record) {
			records.Add(1)
			eachPointer(r, each)
		})
		if errors.Is(err, syscall.ENOSPC) {
			return fmt.Errorf("%w; point TMPDIR at a folder with room for a shard", err)
		} else if errors.Is(err, crawldb.ErrIndexes) {
			damage.Remedy = rebuildIndexes
		}
		if err != nil {
			damage.add("%s", fault(err))
		}
		return damage.report(t)
	}
}

func probeEntries(dir *crawldir.Dir, file string) probe {
	return func(t *mapreduce.Task, _ func(pointer)) error {
		damage := Damage{File: file, Remedy: salvage}
		if slices.Contains(dir.Manifest().FetchList, file) {
			damage.Remedy = relist
		}
		if err := mapreduce.ReadRecords(t.Context(), dir.FS, file, segment.Entries(), func(segment.Entry) error { return nil }); err != nil {
			damage.add("%s", fault(err))
		}
		return damage.report(t)
	}
}

// probeVolumes gives every volume an empty pointer, so that those with no other are checked too.
func probeVolumes(m *crawldir.Manifest) probe {
	return func(_ *mapreduce.Task, each func(pointer)) error {
		for _, volume := range m.Volumes {
			each(pointer{Ref: crawldb.Ref{Volume: volume.ID}})
		}
		return nil
	}
}

func fault(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "it is missing"
	}
	return err.Error()
}

// checkVolume reads what each pointer names, and the superseded records between them.
func checkVolume(t *mapreduce.Task, dir *crawldir.Dir, id uint64, all iter.Seq[pointer]) *Damage {
	volume, named := dir.Manifest().Volume(id)
	series, damage := segment.SeriesOf(volume), &Damage{File: volume.Name, Remedy: salvage}
	if !named {
		damage.File = "crawl.json"
		damage.add("records point into volume %016x, which it does not name", id)
		return damage
	}
	if series == segment.Pages {
		damage.Remedy = reparsePages
	}
	file, err := segment.OpenVolume(t.Context(), dir.FS, volume)
	if err != nil {
		damage.add("%s", fault(err))
		return damage
	}
	defer file.Close()
	if file.Size() < volume.Size {
		damage.add("it is cut short: %d bytes of %d", file.Size(), volume.Size)
	}
	reader, count := dir.Reader(t.Context()), t.Counter(countPointers)
	defer reader.Close()
	var checked int64
	for p := range all {
		if !p.Valid() {
			continue
		}
		count.Add(1)
		end := p.Offset + int64(p.Length)
		if p.Offset < checked || end > volume.Size || end < p.Offset || p.Raw != (series == segment.Responses) {
			damage.add("the record of %s points to no entry of its own, at byte %d", p.Key.URL(), p.Offset)
			continue
		}
		checkStretch(damage, series, file, checked, p.Offset)
		if err := checkStored(reader, p); err != nil {
			damage.add("%s, at byte %d: %v", p.Key.URL(), p.Offset, cmp.Or(errors.Unwrap(err), err))
		}
		checked = end
	}
	checkStretch(damage, series, file, checked, volume.Size)
	return damage
}

func checkStretch(damage *Damage, series segment.Series, file storage.File, from, to int64) {
	if from == to {
		return
	}
	if err := series.Check(bufio.NewReaderSize(io.NewSectionReader(file, from, to-from), int(min(to-from, 1<<20)))); err != nil {
		damage.add(`bytes %d to %d, which no page needs and "crawl compact" drops: %v`, from, to, err)
	}
}

func checkStored(reader *segment.Reader, p pointer) error {
	if !p.Raw {
		_, err := reader.Content(p.Key.URL(), p.Ref)
		return err
	}
	record, err := reader.Response(p.Ref)
	if err != nil {
		return err
	}
	if record.URL != p.Key.URL() {
		return fmt.Errorf("the response there is that of %q", record.URL)
	}
	return record.Verify()
}
