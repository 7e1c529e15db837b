package upkeep

import (
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"nuthatch/crawldb"
	"nuthatch/crawldir"
	"nuthatch/extractor"
	"nuthatch/mapreduce"
	"nuthatch/segment"
)

const reparseName = "reparse"

// NotStored counts the pages that a ReparseJob leaves as they are, since their responses were not kept.
const NotStored = "pages with no stored response"

// ReparseJob returns the job that parses every stored response again, into a segment for updatedb.
// A response that can no longer be parsed counts as an error, and keeps the page that it had.
func ReparseJob(dir *crawldir.Dir) mapreduce.Runnable {
	// This is no fetch's reading, so the next fetch parses the page too. It follows the selectors, so indexes get new fields.
	reading := uint32(xxhash.Sum64String(fmt.Sprintf("reparsed %q", dir.Manifest().Settings.Parse)))
	return mapreduce.MapJob[*crawldb.Record, segment.Entry]{
		Spec: crawldir.Spec(dir, reparseName, struct{}{}), Inputs: []mapreduce.Input[*crawldb.Record]{dir.Records()},
		Map: func(t *mapreduce.Task, emit func(segment.Entry)) (func(*crawldb.Record) error, error) {
			parser, err := extractor.For(dir)
			// New volumes, in case it is damage to the old ones that is being mended.
			reader, logs := dir.TaskReader(t), dir.FreshLogs(t)
			return func(r *crawldb.Record) error {
				if !r.Copy.Raw.Valid() {
					if r.IsPage() {
						t.Counter(NotStored).Add(1)
					}
					return nil
				}
				stored, err := reader.Response(r.Copy.Raw)
				if err != nil {
					return fmt.Errorf(`%w; see "crawl verify"`, err)
				}
				outcome := &crawldb.Outcome{Copy: r.Copy}
				if !strings.HasPrefix(r.Reason, "redirects to ") {
					outcome.Reason = r.Reason
				}
				// What was read as a sitemap is one still, whether or not this run looks for them.
				as := *r
				as.Sitemap = r.Sitemap || r.Copy.Form == crawldb.FormListing
				entry := segment.Entry{Record: &as, Outcome: outcome}
				if err := parser.Parse(t.Context(), logs.Pages, entry, &stored.Response); err != nil {
					return err
				}
				if segment.Count(t, entry); outcome.Kind == crawldb.Parsed {
					outcome.Kind, outcome.Copy.Reading, outcome.Signature = crawldb.Reparsed, reading, 0
					emit(segment.Entry{Record: r, Outcome: outcome})
				}
				return nil
			}, err
		},
		Output: crawldir.Files(dir, crawldir.SegmentFolder+"/reparsed", segment.Entries(), func(m *crawldir.Manifest, files []string) {
			if len(files) > 0 {
				m.Segments = append(m.Segments, crawldir.Segment{Step: m.Step, Files: files, Parsed: true})
			}
		}),
	}
}
