package updatedb

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"nuthatch/conf"
	"nuthatch/crawldb"
	"nuthatch/crawldb/trap"
	"nuthatch/segment"
)

// spreader is the mapper: it sends an entry's outcome to its URL, and its depth and score along its links.
type spreader struct {
	reader *segment.Reader
	scope  conf.Scope
	score  func(page string, link segment.Link, share float32) float32 // may be nil
	memory *Memory
	emit   func(crawldb.Key, Update)
}

func (s *spreader) spread(entry segment.Entry) error {
	if entry.Visit != nil {
		s.emit(crawldb.Key(entry.Visit.Key), Update{Visit: entry.Visit})
		return nil
	}
	r, outcome := entry.Record, entry.Outcome
	var err error
	switch outcome.Kind {
	case crawldb.Parsed:
		err = s.follow(r, outcome.Copy.Page, outcome)
	case crawldb.Relinked:
		err = s.follow(r, r.Copy.Page, outcome)
	case crawldb.Reparsed:
		if outcome.From, outcome.Moved = crawldb.Unpassed(), r.Moved; r.HasLinks() {
			outcome.Moved = false
			err = s.follow(r, outcome.Copy.Page, outcome)
		}
	}
	update := Update{Outcome: outcome}
	if r.Root { // an imported page has no record yet, or is no root there
		update.Arrival = crawldb.Arrival{Route: r.Route, Root: true}
	}
	s.emit(r.Key, update)
	return err
}

func (s *spreader) follow(r *crawldb.Record, page crawldb.Ref, outcome *crawldb.Outcome) error {
	outcome.From = r.Route.Distance()
	trail := r.Route.Trail.Extend(trap.Shape(r.Key.Path()))
	var cash float32
	if outcome.Kind == crawldb.Parsed && r.FetchedAt == 0 {
		cash = r.Score
	}
	_, err := s.reader.Links(r.Key.URL(), page, func(link *segment.RawLink, count int) {
		hops := link.Kind == segment.KindRedirect || link.Kind == segment.KindSitemap
		if !hops && link.Kind != segment.KindEntry && link.Modified == 0 && s.memory.idle(link.URL, r.Route.Depth+1) {
			return
		}
		target := crawldb.KeyOf(string(link.URL))
		arrival := crawldb.Arrival{
			Route:    crawldb.Route{Depth: r.Route.Depth + 1, Via: r.Key, NoFollow: link.NoFollow, Trail: trail},
			Listed:   link.Kind == segment.KindEntry,
			Modified: link.Modified,
		}
		if !link.NoFollow {
			arrival.Score = cash / float32(count)
		}
		if s.score != nil && outcome.Kind == crawldb.Parsed {
			if arrival.Score = s.score(r.Key.URL(), link.Copy(), arrival.Score); !(arrival.Score > 0) {
				arrival.Score = 0 // the due index cannot order what is negative or not a number
			}
		}
		if hops {
			s.hop(r, target, link.Kind, outcome, &arrival)
		}
		s.emit(target, Update{Arrival: arrival})
	})
	return err
}

// hop turns an arrival into one that adds no depth: a redirect, or a step from an index to its sitemap.
func (s *spreader) hop(r *crawldb.Record, target crawldb.Key, kind segment.LinkKind, outcome *crawldb.Outcome, arrival *crawldb.Arrival) {
	route := &arrival.Route
	route.Depth = r.Route.Depth
	route.Chain = append(slices.Clip(r.Route.Chain), chainHash(r.Key))
	if kind == segment.KindSitemap {
		arrival.Sitemap = true
		return
	}
	route.Trail, route.CookieSet = r.Route.Trail, r.Route.CookieSet || outcome.CookieSet
	arrival.Sitemap, arrival.Listed = r.Sitemap, r.Listed
	arrival.Loop = slices.Contains(route.Chain, chainHash(target))
	arrival.Revisit = arrival.Loop && route.CookieSet && outcome.Kind != crawldb.Reparsed
	if r.Root && !arrival.Loop && len(route.Chain) <= crawldb.MaxHops && crawldb.RootFollows(r.Key, target, s.scope) {
		arrival.Root, outcome.Moved = true, true
	}
}

func chainHash(key crawldb.Key) uint32 { return uint32(xxhash.Sum64String(string(key))) }
