package parse

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"nuthatch/extractor/internal/office"
	"nuthatch/extractor/internal/pdf"
	"nuthatch/internal/charset"
	"nuthatch/segment"
)

const (
	// A page that refreshes this soon, with no more text than this and no other links, is a stub.
	stubSeconds = 10
	stubText    = 512
	// A page with scripts, and no more text and links than this, is a shell.
	shellText  = 200
	shellLinks = 2
)

// document is what a body and its header say. Its text and links are in the parser's buffers.
type document struct {
	title, lang string
	robots      robots
	canonical   *target
	refresh     refresh
	hasScripts  bool
	hasText     bool // it is of a type whose text is read
	truncated   bool
	trouble     string
	images      [][]byte
	fields      []segment.Field
}

// document reads a body by its type. Each type that is understood has a case here.
func (p *Parser) document(r Response, body []byte) (segment.Page, error) {
	contentType := r.Header.Get("Content-Type")
	mediaType := mediaType(r.URL, r.Header, body)
	p.text.Reset()
	var doc document
	var html markup
	switch {
	case IsHTML(mediaType):
		html = markup{charset.Convert(contentType, body, true), mediaType == typeXHTML}
		doc = p.readHTML(r.Header, html)
	case office.Reads(mediaType):
		doc = p.readOffice(r.Header, mediaType, body)
	case mediaType == typeText:
		doc = p.readText(r.Header, charset.Convert(contentType, body, false))
	case mediaType == typePDF:
		var err error
		if doc, err = p.readPDF(r.Header, body); err != nil {
			return segment.Page{}, err
		}
	default:
		doc = p.readHeader(r.Header)
	}

	// These two are judged on the whole page, before the user's selectors take from it.
	if p.isStub(doc, r.Header) {
		page := redirectTo(doc.refresh.to.url)
		page.ContentType = mediaType
		return page, nil
	}
	isShell := doc.hasScripts && p.text.Len() <= shellText && p.links.countVisible(nil) <= shellLinks
	gate := gateOf(html.UTF8, p.text.Bytes(), len(p.links.list))
	if p.selectors != nil && html.UTF8 != nil {
		doc = p.applySelectors(r.Header, html, doc)
	}

	if p.options.Assets && mediaType == typeCSS {
		p.readStyles(charset.Convert(contentType, body, false).UTF8)
	} else if p.options.Assets {
		p.readAssets(html.UTF8)
	}
	p.links.add(doc.refresh.to, segment.KindLink, false)
	page := segment.Page{
		ContentType: mediaType, Title: doc.title, Text: p.text.Bytes(), Lang: doc.lang, Fields: doc.fields,
		NoIndex: doc.robots.noIndex, Links: p.links.finish(doc.robots.noFollow),
		Truncated: doc.truncated, Trouble: doc.trouble, ScriptShell: isShell, Gate: gate, Images: doc.images,
	}
	if doc.canonical != nil && !p.links.isOwn(doc.canonical) {
		page.Canonical = doc.canonical.url
	}
	return page, nil
}

func (p *Parser) isStub(doc document, header http.Header) bool {
	to := doc.refresh.to
	if to == nil || !doc.hasText || doc.refresh.inNoScript || doc.refresh.seconds > stubSeconds {
		return false
	}
	// Unless it sets a cookie first, a page that refreshes to itself is only keeping up to date.
	if p.links.isOwn(to) && header.Get("Set-Cookie") == "" {
		return false
	}
	return p.text.Len() <= stubText && p.links.countVisible(to) == 0
}

// readHeader begins a document with what its header says.
func (p *Parser) readHeader(header http.Header) document {
	doc := document{lang: language(header.Get("Content-Language"))}
	for _, value := range header["X-Robots-Tag"] {
		doc.robots.read(value, p.options.Agent)
	}
	if seconds, url, ok := parseRefresh(header.Get("Refresh")); ok && url != "" {
		doc.refresh = refresh{to: p.links.resolve(headerURL(url)), seconds: seconds}
	}
	if url, ok := canonicalInHeader(header["Link"]); ok {
		doc.canonical = p.links.resolve(headerURL(url))
		p.links.add(doc.canonical, segment.KindCanonical, false)
	}
	return doc
}

func (p *Parser) readText(header http.Header, text charset.Result) document {
	doc := p.readHeader(header)
	doc.hasText, doc.truncated = true, text.Truncated
	p.setLines(text.UTF8)
	p.addWrittenLinks()
	return doc
}

// readPDF takes a file that cannot be read for one with no text, since it was fetched all the same.
func (p *Parser) readPDF(header http.Header, body []byte) (document, error) {
	doc := p.readHeader(header)
	file, err := pdf.Read(body, pdf.DefaultLimits(len(body)))
	if err != nil && !errors.Is(err, pdf.ErrUnreadable) {
		return doc, err
	}
	doc.hasText, doc.truncated = true, file.Truncated
	if err != nil {
		doc.trouble = err.Error()
	}
	doc.title, doc.lang = string(cutAtRune([]byte(file.Title), maxTitle)), cmp.Or(language(file.Lang), doc.lang)
	p.setLines(file.Text)
	for _, link := range file.Links {
		if i := p.links.add(p.links.resolve([]byte(link.URI)), segment.KindLink, false); p.links.lacksAnchor(i) {
			p.links.setAnchor(i, []byte(link.Anchor))
		}
	}
	if len(file.Links) == 0 { // print breaks long URLs, so annotations are the better source
		p.addWrittenLinks()
	}
	return doc, nil
}

func (p *Parser) setLines(text []byte) {
	p.text.Reset()
	p.text.KeepLines = true
	p.text.AddLiteral(text)
}

// addWrittenLinks takes as links the URLs that are spelt out in the text.
func (p *Parser) addWrittenLinks() {
	for url := range writtenURLs(p.text.Bytes()) {
		p.links.add(p.links.resolve(url), segment.KindLink, false)
		if p.links.full {
			return
		}
	}
}

// language returns the first language tag of a list, or "" if it is not shaped like one.
func language(list string) string {
	tag, _, _ := strings.Cut(list, ",")
	tag = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(tag)), "_", "-")
	if len(tag) > 35 || strings.Trim(tag, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return ""
	}
	return tag
}
