// Package synth writes a crawl directory whose pages are made up and not fetched, for tests and benchmarks of the link graph.
package synth

import (
	"context"
	"errors"
	"strconv"

	"nuthatch/crawldb"
	"nuthatch/crawldir"
	"nuthatch/mapreduce"
	"nuthatch/pipeline"
	"nuthatch/segment"
	"nuthatch/storage/remote"
)

// Write starts a crawl at location with a record for each of the canonical URLs, of which the first is its seed.
// pageOf returns the page at urls[i], or nil to leave it unfetched. It is called from several goroutines.
func Write(ctx context.Context, location string, shards int, urls []string, pageOf func(i int) *segment.Page) error {
	if _, err := pipeline.Inject(ctx, pipeline.Options{Dir: location, Overrides: []pipeline.Override{
		{Name: "crawl.scope", Value: "web"}, {Name: "engine.shards", Value: strconv.Itoa(shards)},
	}}, urls[0]); err != nil {
		return err
	}
	files, err := remote.Open(ctx, location)
	if err != nil {
		return err
	}
	dir, err := crawldir.OpenToWrite(ctx, files, 0)
	if err != nil {
		return err
	}
	_, err = mapreduce.Local{}.Run(ctx, mapreduce.MapJob[int, struct{}]{
		Inputs: []mapreduce.Input[int]{mapreduce.Numbers(0, shards)},
		Map: func(t *mapreduce.Task, _ func(struct{})) (func(int) error, error) {
			return func(shard int) error { return writeShard(t, dir, shard, urls, pageOf) }, nil
		},
		Output: dir.Edits(nil),
	})
	return errors.Join(err, dir.Close())
}

func writeShard(t *mapreduce.Task, dir *crawldir.Dir, shard int, urls []string, pageOf func(int) *segment.Page) error {
	editor, err := dir.Edit(t, shard)
	if err != nil {
		return err
	}
	var encoder segment.PageEncoder
	log, shardOf, manifest := dir.FreshLogs(t).Pages, dir.Partition(), dir.Manifest()
	for i, url := range urls {
		key := crawldb.KeyOf(url)
		if shardOf(key) != shard {
			continue
		}
		outcome := crawldb.Outcome{Kind: crawldb.Parsed, At: 1, HTTPStatus: 200}
		if page := pageOf(i); page != nil {
			outcome.Copy.Form = page.Form
			if outcome.Copy.Page, err = log.Append(encoder.Encode(url, page)); err != nil {
				return err
			}
		}
		editor.Update(key, func(r *crawldb.Record) {
			if r.Reach(&crawldb.Arrival{Route: crawldb.Route{Depth: 2}}, manifest.Run.Pass); outcome.Copy.Page.Valid() {
				r.Apply(&outcome, manifest.Settings.Recrawl, manifest.Run.Pass)
			}
		})
		if err := editor.Checkpoint(); err != nil {
			return err
		}
	}
	return nil
}
