package crawldir

import (
	"context"
	"encoding/json"
	"slices"

	"nuthatch/crawldb"
	"nuthatch/mapreduce"
)

// ShardGroups is the input of the shards whose summaries are wanted. Each split has one record: up to size of their numbers.
func (d *Dir) ShardGroups(size int, wanted func(*crawldb.Summary) bool) mapreduce.Input[[]int] {
	return mapreduce.Input[[]int]{
		Splits: func(ctx context.Context) (splits []string, err error) {
			summaries, err := d.DB.Summaries(ctx)
			var shards []int
			for shard := range summaries {
				if summaries[shard].Total() > 0 && wanted(&summaries[shard]) {
					shards = append(shards, shard)
				}
			}
			for group := range slices.Chunk(shards, size) {
				split, _ := json.Marshal(group) // numbers only
				splits = append(splits, string(split))
			}
			return splits, err
		},
		Read: func(_ *mapreduce.Task, split string, yield func([]int) error) error {
			var shards []int
			if err := json.Unmarshal([]byte(split), &shards); err != nil {
				return err
			}
			return yield(shards)
		},
	}
}

// Shards is the input with one record, its number, for each shard whose summary is wanted.
func (d *Dir) Shards(wanted func(*crawldb.Summary) bool) mapreduce.Input[int] {
	groups := d.ShardGroups(1, wanted)
	return mapreduce.Input[int]{
		Splits: groups.Splits,
		Read: func(t *mapreduce.Task, split string, yield func(int) error) error {
			return groups.Read(t, split, func(shards []int) error { return yield(shards[0]) })
		},
	}
}

// AllShards is the input of the numbers of the shards that hold records.
func (d *Dir) AllShards() mapreduce.Input[int] {
	return d.Shards(func(*crawldb.Summary) bool { return true })
}

// Records is the input of all records, a split for each shard, each in key order.
func (d *Dir) Records() mapreduce.Input[*crawldb.Record] {
	shards := d.AllShards()
	return mapreduce.Input[*crawldb.Record]{
		Splits: shards.Splits,
		Read: func(t *mapreduce.Task, split string, yield func(*crawldb.Record) error) error {
			return shards.Read(t, split, func(shard int) error {
				for record, err := range d.DB.ShardRecords(t.Context(), shard) {
					if err == nil {
						err = yield(record)
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}
