package upkeep_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"nuthatch/crawldb"
	"nuthatch/indexer"
	"nuthatch/internal/testsite"
	"nuthatch/pipeline"
	"nuthatch/segment"
)

func TestReparseByTheSameRulesChangesNothing(t *testing.T) {
	t.Parallel()
	s, _ := aged(t)
	want := s.exports()
	counts, err := pipeline.Reparse(t.Context(), s.options())
	if must(t, err); s.exports() != want || counts[segment.CountPages] != 40 {
		t.Errorf("same exports: %v; counts %v", s.exports() == want, counts)
	}
}

func TestReparseTakesUpNewRulesAndFetchesNothing(t *testing.T) {
	t.Parallel()
	s, site := newSubject(t), testsite.New(t)
	site.Answer("/", 200, `<nav>Menu</nav><p>Story <a href="/old/a">more</a>`)
	s.crawl(site.URL, "crawl.depth=1")
	before, requests := s.record(site.URL+"/"), len(site.Log())
	must(t, os.WriteFile(filepath.Join(s.conf, "regex-normalize.xml"),
		[]byte(`<regex-normalize><regex><pattern>/old/</pattern><substitution>/new/</substitution></regex></regex-normalize>`), 0o666))
	_, err := pipeline.Reparse(t.Context(), s.options("parse.exclude=nav"))
	must(t, err)
	if s.wantSound(); len(site.Log()) > requests || strings.Contains(s.exports(), "Menu") || !strings.Contains(s.exports(), "Story") {
		t.Errorf("after %d requests: %s", len(site.Log())-requests, s.exports())
	}
	if r := s.record(site.URL + "/new/a"); r.Route.Depth != 2 {
		t.Errorf("the rewritten link has depth %d", r.Route.Depth)
	}
	after := s.record(site.URL + "/")
	if before.Copy, after.Copy = (crawldb.Copy{}), (crawldb.Copy{}); !reflect.DeepEqual(before, after) {
		t.Errorf("the record was %+v, and is %+v", before, after)
	}
}

// fieldIndex holds the fields of the last page that it was sent.
type fieldIndex struct{ fields map[string][]string }

func (x *fieldIndex) Write(_ context.Context, batch indexer.Batch) ([]indexer.Refusal, error) {
	for _, doc := range batch.Put {
		x.fields = doc.Fields
	}
	return nil, nil
}

func (*fieldIndex) Flush(context.Context) error { return nil }

func TestEachNewSelectorReachesTheIndex(t *testing.T) {
	t.Parallel()
	s, site, index := newSubject(t), testsite.New(t), new(fieldIndex)
	site.Answer("/", 200, `<p><b>bold</b> and <i>slanted</i>`)
	s.crawl(site.URL, "crawl.depth=1")
	for _, step := range []struct {
		selector, want string
		sent           int64
	}{{"b", "bold", 1}, {"i", "slanted", 1}, {"i", "slanted", 0}} {
		o := s.options("parse.fields.stress=" + step.selector)
		_, err := pipeline.Reparse(t.Context(), o)
		must(t, err)
		reports, err := pipeline.Index(t.Context(), o, pipeline.IndexOptions{To: []indexer.Destination{{Name: "fields", Writer: index}}})
		if must(t, err); !slices.Equal(index.fields["stress"], []string{step.want}) || reports[0].Sent != step.sent {
			t.Errorf("by %q the index has %v, with %d sent; want %q, with %d", step.selector, index.fields, reports[0].Sent, step.want, step.sent)
		}
	}
}
