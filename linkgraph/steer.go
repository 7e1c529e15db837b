package linkgraph

import (
	"context"
	"errors"

	"nuthatch/crawldb"
	"nuthatch/crawldir"
	"nuthatch/mapreduce"
)

const (
	steerName    = "rank-steer"
	countSteered = "steered"
)

// Steer sets the score of each unfetched URL to its rank, on the scale where the average is 1,
// and returns how many it set. Seeds keep theirs. The graph's directory must be open for writing.
func (g *Graph) Steer(ctx context.Context, engine mapreduce.Engine) (int64, error) {
	if g.Shape.Level != Pages {
		return 0, errors.New("only the ranks of pages can steer a crawl")
	}
	result, err := engine.Run(ctx, steerJob(g.dir, g.ranking))
	return result.Counters[countSteered], err
}

func steerJob(dir *crawldir.Dir, ranks ranking) mapreduce.MapJob[int, struct{}] {
	g := &Graph{ranking: ranks, dir: dir}
	return mapreduce.MapJob[int, struct{}]{
		Spec:   crawldir.Spec(dir, steerName, ranks),
		Inputs: []mapreduce.Input[int]{dir.Shards(func(s *crawldb.Summary) bool { return s.Status[crawldb.Unfetched] > 0 })},
		Map: func(t *mapreduce.Task, _ func(struct{})) (func(int) error, error) {
			return func(shard int) error { return g.steerShard(t, shard) }, nil
		},
		// Nothing is derived from scores, so the version of the records stays as it is.
		Output: dir.QuietEdits(),
	}
}

func (g *Graph) steerShard(t *mapreduce.Task, shard int) error {
	editor, err := g.dir.Edit(t, shard)
	if err != nil {
		return err
	}
	steered := t.Counter(countSteered)
	for n, err := range g.shardNodes(t.Context(), shard) {
		if err == nil && n.Status == crawldb.Unfetched && n.Depth > 0 {
			editor.Update(n.Key, func(r *crawldb.Record) {
				if !r.Seed {
					r.Score = g.relative(n)
					steered.Add(1)
				}
			})
			err = editor.Checkpoint()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
