package extractor

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"nuthatch/crawldb"
	"nuthatch/crawldir/crawltest"
	"nuthatch/segment"
	"nuthatch/segment/warc"
)

func TestJobCompletesEachOutcome(t *testing.T) {
	for _, tc := range []struct {
		name, store, body string
		status            int
		kind              crawldb.OutcomeKind
		want              string // the form, the text, the number of links, and whether it is a login
	}{
		{"a page", "all", "<p>Wren<a href=/a></a>", 200, crawldb.Parsed, `0 "Wren" 1 false`},
		{"its links alone", "links", "<p>Wren<a href=/a></a>", 200, crawldb.Parsed, `0 "" 1 false`},
		{"a stub", "all", `<meta http-equiv=refresh content="0;url=/b">`, 200, crawldb.Parsed, `1 "" 1 false`},
		{"a login", "all", `<input name=password type="password">`, 200, crawldb.Parsed, `0 "" 0 true`},
		{"a long page with a login", "links", strings.Repeat("<p>Wren", 600) + "<input type=password>", 200, crawldb.Parsed, `0 "" 0 false`},
		{"a page on passwords", "all", `<p>Write type="password"`, 200, crawldb.Parsed, `0 "Write type=\"password\"" 0 false`},
		{"a page on challenges", "all", `<p>window._cf_chl_opt`, 200, crawldb.Parsed, `0 "window._cf_chl_opt" 0 false`},
		{"a challenge", "all", `<script>window._cf_chl_opt={}</script>`, 200, crawldb.PassingError, ""},
		{"a redirect to nowhere", "all", "", 302, crawldb.LastingError, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			const url = "http://a.test/"
			c := crawltest.New(t, "store", tc.store)
			waiting := c.Segment(func(logs segment.Logs) []segment.Entry {
				response := &warc.Response{URL: url, Date: time.Now(), Status: tc.status, Body: []byte(tc.body)}
				response.Header = http.Header{"Content-Type": {"text/html"}}
				outcome := segment.OutcomeOf(response)
				ref, err := logs.Responses.Append(warc.NewEncoder().Response(nil, response))
				c.Must(err)
				outcome.Copy.Raw = ref
				return []segment.Entry{segment.ResultEntry(&crawldb.Record{Key: crawldb.KeyOf(url)}, &outcome)}
			})
			c.Run(Job(c.Dir, Params{waiting}))
			parsed := c.Manifest().Segments[0]
			outcome, got := c.Entries(parsed.Files)[0].Outcome, ""
			if outcome.Kind == crawldb.Parsed {
				reader := c.Reader(t.Context())
				defer reader.Close()
				page, err := reader.Page(url, outcome.Copy.Page)
				c.Must(err)
				got = fmt.Sprintf("%d %q %d %v", outcome.Copy.Form, page.Text, len(page.Links), outcome.Copy.LoginForm)
			}
			if !parsed.Parsed || outcome.Kind != tc.kind || got != tc.want {
				t.Errorf("got kind %d and %s; want %d and %s", outcome.Kind, got, tc.kind, tc.want)
			}
		})
	}
}
