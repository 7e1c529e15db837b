package parse

import (
	"bytes"
	"net/http"

	"golang.org/x/text/encoding"

	"nuthatch/internal/percent"
	"nuthatch/segment"
	"nuthatch/urlfilter"
)

const (
	// cacheSize bounds what is remembered from page to page, each entry counted with entryCost.
	cacheSize = 256 << 10
	entryCost = 64
	// maxResolving bounds the bytes of base and reference handled for one page, since a long
	// base times many short references is far more than the page itself.
	maxResolving = 64 << 20
	// overlongHead is enough of a reference to hold its scheme and host.
	overlongHead = 512
)

// target is a normalised URL. There is one for each URL that a resolver remembers.
type target struct {
	url    string
	normal bool   // the normaliser leaves it as it is
	pass   uint64 // the last reading that linked to it
	link   int    // its index in that reading's links
}

// resolver turns references into targets. The pages of a site name the same URLs again and
// again, so it remembers what the normaliser made of each.
type resolver struct {
	normalizer *urlfilter.Normalizer
	targets    map[string]*target // by their URLs
	rewritten  map[string]*target // by the canonical URLs that the normaliser changes; nil where it leaves nothing
	cached     int
	buffer     []byte

	pageURL  string
	pageBase *urlfilter.Base
	rendered bool    // so that a route in a fragment names a page
	own      *target // what the page's URL normalises to

	base     *urlfilter.Base
	baseSize int
	rebased  bool // by a base element
	work     int
	full     bool // a limit has cut the page's links short

	// The last reference and its target. A table of contents names one page many times in a row.
	lastHref   []byte
	lastTarget *target
}

func (r *resolver) setPage(url string, base *urlfilter.Base, header http.Header) {
	if r.targets == nil {
		r.targets, r.rewritten, r.buffer = map[string]*target{}, map[string]*target{}, make([]byte, overlongHead)
	}
	if r.cached > cacheSize {
		clear(r.targets)
		clear(r.rewritten)
		r.cached = 0
	}
	r.pageURL, r.pageBase, r.rendered = url, base, header[segment.RenderedHeader] != nil
	r.resetBase()
	r.own = r.routed(r.resolveDocument(nil), url)
}

func (r *resolver) resetBase() {
	r.base, r.baseSize, r.lastTarget = r.pageBase, len(r.pageURL), nil
	r.rebased, r.work, r.full = false, 0, false
}

// rebase applies a page's encoding and its base element. Either may be nil.
func (r *resolver) rebase(enc encoding.Encoding, href []byte) {
	r.lastTarget = nil
	if enc != nil {
		r.base = r.base.WithEncoding(enc)
	}
	if href != nil {
		r.base, r.rebased = r.base.Rebase(href), true
		r.baseSize += min(len(href), urlfilter.MaxURLLength)
	}
}

// nestBases replaces any earlier bases with the page's own and these, each relative to the one before. Any may be nil.
func (r *resolver) nestBases(hrefs [][]byte) {
	r.base, r.baseSize = r.pageBase, len(r.pageURL)
	for _, href := range hrefs {
		r.rebase(nil, href)
	}
}

func (r *resolver) isOwn(t *target) bool { return t == r.own || t.url == r.pageURL }

// resolve returns the target of a reference, or nil if it has none that can be crawled.
func (r *resolver) resolve(href []byte) *target {
	switch {
	case r.rendered && (bytes.Contains(href, []byte("#/")) || bytes.Contains(href, []byte("#!"))):
		return r.routed(r.resolveDocument(href), string(href))
	case len(href) > 0 && href[0] == '#' && !r.rebased:
		return r.own
	default:
		return r.resolveDocument(href)
	}
}

// routed returns the page that a reference's route, if it has one, names within a document.
func (r *resolver) routed(document *target, href string) *target {
	route := urlfilter.RouteOf(href)
	if document == nil || route == "" || len(document.url)+len(route) > urlfilter.MaxURLLength {
		return document
	}
	return r.targetAt(document.url + route)
}

func (r *resolver) resolveDocument(href []byte) *target {
	if hash := bytes.IndexByte(href, '#'); hash > 0 {
		href = href[:hash+1] // the mark stays, so that spaces before it are not trimmed
	}
	if r.lastTarget != nil && bytes.Equal(href, r.lastHref) {
		return r.lastTarget
	}
	r.work += r.baseSize + len(href)
	if r.work > maxResolving || r.full {
		r.full = true
		return nil
	}
	if bytes.HasPrefix(href, []byte("http")) {
		if known := r.targets[string(href)]; known != nil && known.normal { // a canonical URL resolves to itself
			return known
		}
	}
	canonical, ok := r.base.ResolveInto(r.buffer, href)
	if !ok {
		canonical, ok = r.overlong(href)
	}
	if !ok {
		return nil
	}
	r.lastHref = append(r.lastHref[:0], href...)
	r.lastTarget = r.targetOf(canonical)
	return r.lastTarget
}

func (r *resolver) targetOf(canonical []byte) *target {
	if known := r.targets[string(canonical)]; known != nil && known.normal {
		return known
	}
	if known, ok := r.rewritten[string(canonical)]; ok {
		return known
	}
	url := string(canonical)
	t := r.intern(url)
	if t != nil && t.url == url {
		t.normal = true
	} else if r.cached <= cacheSize {
		r.rewritten[url] = t
		r.cached += len(url) + entryCost
	}
	return t
}

// overlong returns the start of a URL that is refused for its length alone, one byte more
// than is allowed, so that the link is recorded and then refused with that reason.
func (r *resolver) overlong(href []byte) (start []byte, ok bool) {
	if r.baseSize+3*len(href) <= urlfilter.MaxURLLength {
		return nil, false
	}
	href, _, _ = bytes.Cut(href, []byte("#"))
	head := cutAtRune(href, overlongHead)
	start, ok = r.base.ResolveInto(r.buffer, head)
	if !ok && schemeless(href) {
		head = nil // the base is too long even for that
		start, ok = r.base.ResolveInto(r.buffer, []byte("./"))
	}
	rest := href[len(head):]
	start = percent.AppendPrintable(start, rest[:min(len(rest), urlfilter.MaxURLLength+1)])
	if !ok || len(start) <= urlfilter.MaxURLLength {
		return nil, false
	}
	return start[:urlfilter.MaxURLLength+1], true
}

func schemeless(href []byte) bool {
	return bytes.IndexByte(href, ':') < 0 && !bytes.HasPrefix(href, []byte("//"))
}

func (r *resolver) intern(url string) *target {
	if r.normalizer != nil && len(url) <= urlfilter.MaxURLLength {
		var ok bool
		url, ok = r.normalizer.Apply(url)
		if !ok {
			return nil
		}
	}
	return r.targetAt(url)
}

func (r *resolver) targetAt(url string) *target {
	t := r.targets[url]
	if t == nil {
		t = &target{url: url}
		r.targets[url] = t
		r.cached += len(url) + entryCost
	}
	return t
}
