package upkeep

import (
	"cmp"
	"slices"

	"nuthatch/crawldb"
	"nuthatch/crawldir"
	"nuthatch/mapreduce"
	"nuthatch/segment"
)

const retireName = "retire"

// Retired counts the seeds and other roots that a RetireJob has retired.
const Retired = "roots retired"

// RetireParams says what to retire: one seed, or every root in the site of its host.
type RetireParams struct {
	Key  crawldb.Key
	Site bool
}

// RetireJob returns the job that takes roots away, and judges their sites' URLs afresh. No record is removed.
func RetireJob(dir *crawldir.Dir, params RetireParams) mapreduce.Runnable {
	host := params.Key.Host()
	home := host.Shard(dir.DB.Shards())
	return mapreduce.MapJob[int, struct{}]{
		Spec: crawldir.Spec(dir, retireName, params), Inputs: []mapreduce.Input[int]{mapreduce.Numbers(home, home+1)},
		Map: func(t *mapreduce.Task, _ func(struct{})) (func(int) error, error) {
			return func(shard int) error {
				editor, err := dir.Edit(t, shard)
				if err != nil {
					return err
				}
				var roots int64
				if params.Site {
					roots, err = editor.RetireSite(host)
				} else {
					roots, err = retireSeed(editor, dir.TaskReader(t), params.Key)
				}
				t.Counter(Retired).Add(roots)
				return err
			}, nil
		},
		Output: dir.Edits(nil),
	}
}

// retireSeed also retires the roots that the seed has moved to, unless another seed has moved there too.
func retireSeed(editor *crawldb.Editor, reader *segment.Reader, key crawldb.Key) (roots int64, err error) {
	seed := editor.Get(key)
	if seed == nil || !seed.Root {
		return 0, nil
	}
	leaving, err := heirs(editor, reader, seed)
	if err != nil {
		return 0, err
	}
	leaving = append(leaving, key)
	for other := range editor.MovedSeeds(key.Host()) {
		if other.Key == key {
			continue
		}
		staying, err := heirs(editor, reader, other)
		if err != nil {
			return 0, err
		}
		leaving = slices.DeleteFunc(leaving, func(k crawldb.Key) bool { return k != key && slices.Contains(staying, k) })
	}
	for _, root := range leaving {
		editor.Retire(root)
	}
	return int64(len(leaving)), nil
}

// heirs returns the roots that a root's redirects lead to, up to the next seed.
func heirs(editor *crawldb.Editor, reader *segment.Reader, r *crawldb.Record) (keys []crawldb.Key, err error) {
	for r.Moved && r.Copy.Page.Valid() {
		target, err := reader.RedirectTarget(r)
		if err != nil {
			return nil, err
		}
		next := cmp.Or(target, r.Key)
		if r = editor.Get(next); r == nil || !r.Root || r.Seed || slices.Contains(keys, next) {
			break
		}
		keys = append(keys, next)
	}
	return keys, nil
}
