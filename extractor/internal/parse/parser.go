// Package parse turns an HTTP response into a segment.Page: a redirect, a listing of URLs,
// or a document with its title, text and links.
//
// It reads a response as a browser with scripts turned off would. Time and memory grow no
// faster than the decoded body, whatever it holds, and a page that a limit cuts short says so.
package parse

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"nuthatch/conf"
	"nuthatch/extractor/internal/sitemap"
	"nuthatch/internal/charset"
	"nuthatch/internal/htmlscan"
	"nuthatch/segment"
	"nuthatch/urlfilter"
)

// Options says how to parse.
type Options struct {
	Agent      string // robots directives addressed to this name are obeyed
	MaxBody    int64  // bytes read of a decoded body; a listing may have twice as many
	Assets     bool   // what a page needs for display is among its links
	Selectors  conf.Parse
	Normalizer *urlfilter.Normalizer // may be nil
}

// Response is what a server answered.
type Response struct {
	URL       string
	Status    int
	Header    http.Header
	Body      []byte // de-chunked, and still content-encoded
	Truncated bool   // the body was cut while it was fetched
	Listing   bool   // the body may be read as a sitemap or a feed
	LinksOnly bool   // the page's text is not wanted, and may have gaps
}

// WholeText is the length up to which a text has no gaps, even where only links are wanted.
const WholeText = stubText

// Parser parses responses. It is for one goroutine, and reuses its buffers.
type Parser struct {
	options   Options
	selectors *selectors // nil if the user set none
	bodies    bodies
	links     linkSet
	text      htmlscan.Text
	outline   outline
	fragments Fragments
	linksOnly bool // for the response in hand
}

// New returns a parser, or an error that names the setting at fault.
func New(options Options) (*Parser, error) {
	if options.MaxBody <= 0 {
		return nil, errors.New("max_body must be above 0")
	}
	selectors, err := compileSelectors(options.Selectors)
	if err != nil {
		return nil, err
	}
	p := &Parser{options: options, selectors: selectors}
	p.dropBuffers()
	return p, nil
}

func (p *Parser) dropBuffers() {
	p.bodies, p.links, p.text, p.outline = bodies{}, newLinkSet(p.options.Normalizer), htmlscan.Text{}, outline{}
}

// Parse reads a response. The page's slices are valid until the next call.
// An error's text is a reason fit to show for the URL.
func (p *Parser) Parse(r Response) (page segment.Page, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			page, err = segment.Page{}, fmt.Errorf("the parser failed on this page: %v", cause)
			p.dropBuffers()
		}
	}()
	base, err := urlfilter.NewBase(r.URL)
	if err != nil {
		return segment.Page{}, err
	}
	p.links.begin(r.URL, base, r.Header)
	p.linksOnly, p.fragments = r.LinksOnly, Fragments{}
	if isRedirect(r) {
		return p.redirect(r)
	}
	if r.Status/100 != 2 {
		return segment.Page{}, fmt.Errorf("HTTP status %d brings no page", r.Status)
	}

	body, err := p.bodies.take(r, p.options.MaxBody)
	switch {
	case err != nil:
	case body.format != sitemap.None:
		page = p.listing(r, body)
	default:
		p.outline.reset()
		page, err = p.document(r, body.Bytes)
		p.outline.describe(&page)
	}
	page.Truncated = page.Truncated || r.Truncated || body.Limited || body.Broken || p.links.full
	if err != nil || max(len(r.Body), len(body.Bytes), 2*p.links.cached) > oversize {
		p.dropBuffers()
	}
	return page, err
}

func isRedirect(r Response) bool {
	switch r.Status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return r.Status == http.StatusMultipleChoices && r.Header.Get("Location") != ""
}

func (p *Parser) redirect(r Response) (segment.Page, error) {
	location := strings.TrimSpace(r.Header.Get("Location"))
	if location == "" {
		return segment.Page{}, fmt.Errorf("redirect (HTTP %d) with no Location", r.Status)
	}
	to := p.links.routed(p.links.resolve(headerURL(location)), r.URL) // a browser takes the route along
	if to == nil {
		return segment.Page{}, fmt.Errorf("redirect to %.200q, which is not a valid http or https URL", location)
	}
	return redirectTo(to.url), nil
}

func redirectTo(url string) segment.Page {
	return segment.Page{Form: segment.FormRedirect, Links: []segment.Link{{URL: url, Kind: segment.KindRedirect, Place: segment.PlaceMain}}}
}

func (p *Parser) listing(r Response, body body) segment.Page {
	text := charset.Convert(body.contentType(r), body.Bytes, body.format != sitemap.Text)
	for entry := range sitemap.Entries(body.format, text.UTF8) {
		kind := segment.KindEntry
		if entry.IsSitemap {
			kind = segment.KindSitemap
		}
		p.links.nestBases(entry.Bases)
		if i := p.links.add(p.links.resolve(entry.URL), kind, false); i >= 0 && entry.Modified.After(p.links.list[i].Modified) {
			p.links.list[i].Modified = entry.Modified
		}
		if p.links.full {
			break
		}
	}
	return segment.Page{
		Form: segment.FormListing, ContentType: body.format.MediaType(),
		Links: p.links.finish(false), Truncated: text.Truncated,
	}
}
