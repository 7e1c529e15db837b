// Package crawldb keeps a record of every URL that a crawl has seen, in bbolt shards.
//
// A registered domain lies in one shard, and a shard has one writer at a time.
// Every change to a record goes through Editor.Update, which judges it by the
// Policy and keeps the indexes and counts true in the same transaction.
package crawldb

import (
	"cmp"
	"time"

	"nuthatch/crawldb/trap"
)

// Status is what became of a URL.
type Status uint8

// The statuses.
const (
	Unfetched Status = iota
	Fetched
	Redirect
	Gone
	Failed
	RobotsDenied
	Filtered
	OutOfScope
	StatusCount = iota
)

func (s Status) String() string {
	return [...]string{"unfetched", "fetched", "redirect", "gone", "error", "robots_denied", "filtered", "out_of_scope"}[s]
}

// Bar is what keeps a URL from being fetched.
type Bar uint8

// The bars. The first three also hide a page that was fetched earlier.
const (
	NoBar Bar = iota
	BarScope
	BarFilter
	BarLength
	BarTrap
	BarRedirects
	BarNoFollow
	BarDepth
	BarCount = iota
)

// Hides reports whether the bar rejects the URL itself, however it is reached.
func (b Bar) Hides() bool { return b == BarScope || b == BarFilter || b == BarLength }

// Form says what sort of thing a response turned out to be.
type Form uint8

// The forms of a page.
const (
	FormDocument Form = iota // something to read; formats that cannot be parsed have no text
	FormRedirect             // an HTTP redirect, or a stub that only refreshes to another URL
	FormListing              // a sitemap or a feed
)

// Change is how a page differed from what was known when it was last fetched.
type Change uint8

// The changes.
const (
	NoChange Change = iota
	ChangeNew
	ChangeEdited
	ChangeGone
)

func (c Change) String() string { return [...]string{"", "new", "changed", "gone"}[c] }

// Time is milliseconds since 1970; zero means never, or for a due time, at once.
type Time int64

// TimeOf converts t.
func TimeOf(t time.Time) Time { return Time(t.UnixMilli()) }

// Time converts t.
func (t Time) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t)).UTC()
}

// Add returns t+d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// MaxHops is the longest chain of redirects that is followed.
const MaxHops = 20

// Distance is how far a URL lies from a seed.
type Distance struct {
	Depth int // a seed has 1
	Hops  int // redirects since the last link
}

// Nearer reports whether d is shorter than other.
func (d Distance) Nearer(other Distance) bool {
	return cmp.Or(cmp.Compare(d.Depth, other.Depth), cmp.Compare(d.Hops, other.Hops)) < 0
}

// Route is a way to reach a URL.
type Route struct {
	Depth     int
	Via       Key      // the page that links here; empty for a seed
	Chain     []uint32 // hashes of the URLs that redirect here in a row
	CookieSet bool     // one of those set a cookie
	NoFollow  bool
	Trail     trap.Trail
}

// Distance returns the route's length.
func (r *Route) Distance() Distance { return Distance{r.Depth, len(r.Chain)} }

// Better reports whether r should replace other: a followed route beats one that is not, then the shorter wins.
func (r *Route) Better(other *Route) bool {
	if r.NoFollow != other.NoFollow {
		return other.NoFollow
	}
	return r.Distance().Nearer(other.Distance())
}

// Ref points to a stored WARC record or parsed page.
type Ref struct {
	Volume uint64
	Offset int64
	Length int
}

// Valid reports whether the Ref points to anything.
func (r Ref) Valid() bool { return r.Length > 0 }

// Copy describes the stored version of a URL's response.
type Copy struct {
	Raw      Ref // the WARC record that holds the body
	StoredAt Time
	Digest   [20]byte // SHA-1 of the body
	Reading  uint32   // hash of the headers and settings that shape how the body is parsed

	ETag, LastModified string

	Page        Ref
	Form        Form
	TextHash    uint64
	NoIndex     bool
	Truncated   bool
	ScriptShell bool
}

// Record is all that is known of one URL.
type Record struct {
	Key   Key
	Route Route
	Score float32
	// Raised means that the due index has the URL twice: under Score, and under the lower FiledScore.
	Raised     bool
	FiledScore float32

	Seed    bool
	Guessed bool // a seed written without a scheme
	Root    bool // a seed, or where one moved within its site: scope is measured from these
	Moved   bool // a root that redirects to another
	Sitemap bool // named as a sitemap
	Listed  bool // named in a sitemap or a feed
	Meta    map[string]string

	Bar      Bar
	RuleLine int // for BarFilter; 0 means that no rule matched

	Result     Status // what fetching found, whatever the bar
	HTTPStatus int
	Reason     string
	Copy       Copy
	// Passed is the distance at which the copy's links were last handed on.
	Passed Distance

	TriedAt       Time
	FetchedAt     Time
	Modified      Time // a sitemap's lastmod
	DueAt         Time
	Interval      time.Duration
	FixedInterval bool
	Failures      int  // runs in a row that ended in an error
	NextRun       bool // due when the next run starts, whatever DueAt says

	// A pass is a run, together with those that resume it.
	TriedPass   int
	RevisitPass int
	ChangePass  int
	Change      Change
}

// Status returns the status that users see.
func (r *Record) Status() Status {
	switch r.Bar {
	case BarScope:
		return OutOfScope
	case BarFilter, BarLength, BarTrap:
		return Filtered
	case BarRedirects:
		return Failed
	default:
		return r.Result
	}
}

// IsPage reports whether the record stands for a document that exports and the index show.
func (r *Record) IsPage() bool { return !r.Bar.Hides() && r.holdsDocument() }

func (r *Record) holdsDocument() bool { return r.Result == Fetched && r.Copy.Form == FormDocument }

// HasLinks reports whether the record has stored links that count.
func (r *Record) HasLinks() bool { return !r.Bar.Hides() && r.Copy.Page.Valid() }

// needsRelink reports whether the page has come nearer since it handed its links on.
func (r *Record) needsRelink() bool { return r.HasLinks() && r.Route.Distance().Nearer(r.Passed) }

// RobotsPath is where a host keeps its rules.
const RobotsPath = "/robots.txt"

// ListsSitemaps reports whether the record stands for the Sitemap lines of its host's robots.txt.
func (r *Record) ListsSitemaps() bool { return r.Sitemap && r.Key.Path() == RobotsPath }

// Suspect reports whether the URL may belong to a trap, and gives its shape.
func (r *Record) Suspect() (shape string, suspect bool) {
	shape = trap.Shape(r.Key.Path())
	return shape, r.Route.Trail.Suspect(shape)
}
