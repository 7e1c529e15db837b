package updatedb

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"nuthatch/conf"
	"nuthatch/crawldb"
	"nuthatch/crawldir"
	"nuthatch/mapreduce"
	"nuthatch/segment"
)

// spreader is the mapper: it sends an entry's outcome to its URL, and its depth and score along its links.
type spreader struct {
	task   *mapreduce.Task
	reader *segment.Reader
	crawl  conf.Crawl
	score  func(page string, link segment.Link, share float32) float32 // may be nil
	memory *Memory
	emit   func(crawldb.Key, update)
}

func (s *spreader) spread(entry segment.Entry) error { return s.pass(entry, false) }

// pass hands on an entry whose outcome is believed.
func (s *spreader) pass(entry segment.Entry, witness bool) error {
	if entry.Kind == segment.HostState {
		s.emit(crawldb.Key(entry.Visit.Key), update{Visit: entry.Visit})
		return nil
	}
	r, outcome := entry.Record, entry.Outcome
	var err error
	switch {
	case outcome.Kind == crawldb.Relinked:
		err = s.follow(r, r.Copy.Page, outcome)
	case outcome.Kind == crawldb.Parsed && r.Hidden():
		outcome.From = crawldb.Unpassed() // it was asked for only as the end of a redirect
	case outcome.Kind == crawldb.Parsed, outcome.Kind == crawldb.Reparsed && outcome.Copy.Page.Valid():
		err = errors.Join(s.cutLinks(r, outcome), s.follow(r, outcome.Copy.Page, outcome))
	}
	u := update{Outcome: outcome, Witness: witness}
	if r.Archived && outcome.Kind != crawldb.Reparsed { // an imported page has no record yet, or is hidden there
		u.Arrival = crawldb.Arrival{Route: r.Route, Imported: true}
	}
	s.emit(r.Key, u)
	return crawldir.LeaveDamaged(s.task, r.Key, err)
}

// cutLinks tells the targets of the links that a page no longer has because it is parsed by other rules.
func (s *spreader) cutLinks(r *crawldb.Record, outcome *crawldb.Outcome) error {
	if r.Copy.Rules == 0 || r.Copy.Rules == outcome.Copy.Rules || !r.Copy.Page.Valid() {
		return nil
	}
	type link struct{ noFollow, hop bool }
	url, now := r.Key.URL(), map[string]link{}
	_, err := s.reader.Links(url, outcome.Copy.Page, func(l *segment.RawLink, _ int) {
		now[string(l.URL)] = link{l.NoFollow, l.IsHop()}
	})
	if err != nil {
		return err
	}
	// If the old page is damaged, its links count as those do that the site has dropped.
	_, _ = s.reader.Links(url, r.Copy.Page, func(l *segment.RawLink, _ int) {
		if is, kept := now[string(l.URL)]; !kept || is != (link{l.NoFollow, l.IsHop()}) {
			s.emit(crawldb.KeyOf(string(l.URL)), update{Cut: []crawldb.Key{r.Key}})
		}
	})
	return nil
}

func (s *spreader) follow(r *crawldb.Record, page crawldb.Ref, outcome *crawldb.Outcome) error {
	outcome.From = r.Route.Distance()
	from := []uint32{chainHash(r.Key)}
	var cash float32
	if outcome.Kind == crawldb.Parsed && r.FetchedAt == 0 {
		cash = r.Score
	}
	url, keyOf := r.Key.URL(), crawldb.LinkKeys(r.Key)
	section := sectionOf(url)
	_, err := s.reader.Links(url, page, func(link *segment.RawLink, count int) {
		hops := link.IsHop()
		outcome.Heads = outcome.Heads || link.Kind == segment.KindLink && liesUnder(link.URL, section)
		if !hops && link.Kind != segment.KindEntry && link.Modified == 0 && s.memory.idle(link.URL, outcome.From.Depth+1) {
			return
		}
		target := keyOf(link.URL)
		arrival := crawldb.Arrival{
			Route:    crawldb.Route{Depth: r.Route.Depth + 1, Via: r.Key, Lost: r.Hidden()},
			Listed:   link.Kind == segment.KindEntry,
			Modified: link.Modified,
			Asset:    link.Asset, Linked: link.Kind != segment.KindAsset,
		}
		arrival.Route.Allowance = r.Route.Allowance
		arrival.Route.MarkNoFollow(link.NoFollow, s.crawl.FollowNoFollow)
		if !arrival.Route.NoFollow {
			arrival.Score = cash / float32(count)
		}
		if s.score != nil && outcome.Kind == crawldb.Parsed {
			if arrival.Score = s.score(url, link.Copy(), arrival.Score); !(arrival.Score > 0) {
				arrival.Score = 0 // the due index cannot order what is negative or not a number
			}
		}
		if hops {
			s.hop(r, target, link.Kind, outcome, &arrival)
		}
		u := update{Arrival: arrival}
		if !arrival.Route.NoFollow {
			u.From = from
		}
		s.emit(target, u)
	})
	return err
}

// sectionOf returns how the URLs under a page's path begin, less the scheme. A directory needs none.
func sectionOf(url string) []byte {
	_, url, _ = strings.Cut(url, ":")
	url, _, _ = strings.Cut(url, "?")
	if strings.HasSuffix(url, "/") {
		return nil
	}
	return []byte(url + "/")
}

func liesUnder(url, section []byte) bool {
	return section != nil && bytes.HasPrefix(url[bytes.IndexByte(url, ':')+1:], section)
}

// hop turns an arrival into one that adds no depth: a redirect, or a step from an index to its sitemap or from a page to its asset.
func (s *spreader) hop(r *crawldb.Record, target crawldb.Key, kind segment.LinkKind, outcome *crawldb.Outcome, arrival *crawldb.Arrival) {
	route := &arrival.Route
	route.Depth = r.Route.Depth
	route.Chain = append(slices.Clip(r.Route.Chain), chainHash(r.Key))
	if kind == segment.KindSitemap {
		arrival.Sitemap = true
	}
	if kind != segment.KindRedirect {
		return
	}
	arrival.Asset, arrival.Linked = r.Asset, !r.AssetOnly
	route.CookieSet = r.Route.CookieSet || outcome.CookieSet
	arrival.Sitemap, arrival.Listed = r.Sitemap, r.Listed
	arrival.Loop = slices.Contains(route.Chain, chainHash(target))
	arrival.Revisit = arrival.Loop && route.CookieSet && outcome.Kind != crawldb.Reparsed
	if r.Root && !r.Hidden() && !arrival.Loop && len(route.Chain) <= crawldb.MaxHops && crawldb.RootFollows(r.Key, target, s.crawl.Scope) {
		arrival.Root, outcome.Moved = true, true
	}
}

func chainHash(key crawldb.Key) uint32 { return uint32(xxhash.Sum64String(string(key))) }
