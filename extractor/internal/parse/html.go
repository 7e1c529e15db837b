package parse

import (
	"bytes"
	"cmp"
	"net/http"
	"unicode/utf8"

	"nuthatch/internal/charset"
	"nuthatch/internal/htmlscan"
)

const (
	maxTitle     = 1024
	maxDirective = 64 << 10 // of a meta element's content
)

// Most tags are in none of these sets, and so cost next to nothing.
const (
	// Either tag of these ends a line, or a word.
	lineElements htmlscan.Set = 1<<htmlscan.Block | 1<<htmlscan.Line | 1<<htmlscan.Term | 1<<htmlscan.Landmark | 1<<htmlscan.Heading |
		1<<htmlscan.Pre | 1<<htmlscan.Table | 1<<htmlscan.XMP | 1<<htmlscan.PlainText
	wordElements htmlscan.Set = 1<<htmlscan.Cell | 1<<htmlscan.Control | 1<<htmlscan.Input | 1<<htmlscan.TextArea | 1<<htmlscan.Foreign

	// plainElements have no attributes that are read, and change nothing in how their content is.
	plainElements htmlscan.Set = 1<<htmlscan.Other | 1<<htmlscan.Block | 1<<htmlscan.Line | 1<<htmlscan.Term |
		1<<htmlscan.Heading | 1<<htmlscan.Cell
)

// markup is an HTML or XHTML document in UTF-8.
type markup struct {
	charset.Result
	xhtml bool
}

// readHTML takes a document's text, links and directives in one pass over its tokens.
func (p *Parser) readHTML(header http.Header, html markup) document {
	var baseHref []byte
	for {
		p.links.restart()
		r := htmlReader{
			doc: p.readHeader(header), agent: p.options.Agent, links: &p.links, text: &p.text, outline: &p.outline,
			xhtml: html.xhtml, baseHref: baseHref, linksOnly: p.linksOnly,
		}
		p.links.rebase(html.Legacy, baseHref)
		r.read(html.UTF8)
		if !r.baseCameLate {
			r.doc.hasText, r.doc.truncated = true, html.Truncated
			return r.doc
		}
		baseHref = r.baseHref
	}
}

// htmlReader keeps the little of a tree builder's state that bears on text and links.
type htmlReader struct {
	scanner htmlscan.Scanner
	doc     document
	agent   string
	links   *linkSet // nil if only the text is wanted
	text    *htmlscan.Text
	outline *outline
	src     []byte
	xhtml   bool
	scratch []byte

	linksOnly bool

	templates, noScripts, pres int           // how many of each are open
	foreign                    int           // open svg and math elements
	outerForeign               int           // those around the open foreignObject
	hiddenBy                   htmlscan.Name // the open title, style or script of an svg
	anchor                     anchor
	formula                    formula
	endTagAt                   int // the offset just after the last end tag

	hasTitle, hasLang bool
	hasResolved       bool   // some URL has been resolved against the base
	baseHref          []byte // nil until a base element is met
	baseCameLate      bool   // so the reading must begin again
}

func (r *htmlReader) read(src []byte) {
	r.text.Reset()
	r.outline.reset()
	r.src, r.scanner = src, htmlscan.New(src)
	r.setForeign(0)
	s := &r.scanner
	for !r.baseCameLate {
		switch s.Next() {
		case htmlscan.Chars:
			if r.takesText() {
				r.text.AddChars(s.Data())
			}
		case htmlscan.CDATA:
			if r.takesText() {
				r.text.AddLiteral(s.Data())
			}
		case htmlscan.StartTag:
			if s.Name != htmlscan.Formatting {
				r.startTag(s.Name)
			}
		case htmlscan.EndTag:
			if s.Name != htmlscan.Formatting {
				r.endTag(s.Name)
			}
		case htmlscan.End:
			r.closeAnchor()
			r.closeDownTo(1)
			r.doc.lang = cmp.Or(r.outline.finish(r.text), r.doc.lang)
			return
		}
	}
}

// takesText reports whether text is shown here, and wanted.
// For links alone, that is anchors and enough to tell a page from a stub or a gate.
func (r *htmlReader) takesText() bool {
	return r.templates == 0 && r.hiddenBy == htmlscan.Other && (!r.linksOnly || r.anchor.open || r.text.Len() <= gateText+len("\n"))
}

func (r *htmlReader) setForeign(depth int) {
	r.foreign, r.hiddenBy = depth, htmlscan.Other
	r.scanner.AllowCDATA = r.xhtml || depth > 0
}

func (r *htmlReader) startTag(name htmlscan.Name) {
	isEmpty := r.scanner.SelfClosing && (r.xhtml || r.foreign > 0 || name == htmlscan.Foreign)
	if r.templates == 0 {
		r.separate(name)
		r.open(name, isEmpty)
		if r.links != nil && !name.In(plainElements) {
			r.element(name)
		}
	}
	switch {
	case name.In(plainElements):
	case isEmpty:
		if name == htmlscan.A {
			r.closeAnchor()
		}
	case name.IsRaw() && r.foreign > 0:
		r.hiddenBy = name
	case name.IsRaw():
		r.rawText(name, r.scanner.RawText())
	case name == htmlscan.Foreign:
		r.setForeign(r.foreign + 1)
	case name == htmlscan.ForeignObject && r.foreign > 0:
		r.outerForeign = r.foreign
		r.setForeign(0)
	case name == htmlscan.Template:
		// A declared shadow root is shown, unlike other templates.
		if _, shown := r.scanner.Attr(htmlscan.ShadowRootMode); !shown || r.templates > 0 {
			r.templates++
		}
	case r.templates > 0:
	case name == htmlscan.NoScript:
		r.noScripts++
	case name == htmlscan.Pre:
		r.pres++
		r.text.KeepLines = true
	}
}

func (r *htmlReader) endTag(name htmlscan.Name) {
	switch {
	case name.In(plainElements):
	case name == r.hiddenBy:
		r.hiddenBy = htmlscan.Other
	case name == htmlscan.Foreign:
		r.setForeign(max(r.foreign-1, 0))
	case name == htmlscan.ForeignObject && r.outerForeign > 0:
		r.setForeign(r.outerForeign)
		r.outerForeign = 0
	case name == htmlscan.Template:
		r.templates = max(r.templates-1, 0)
	case r.templates > 0:
		return
	case name == htmlscan.A:
		r.closeAnchor()
	case name == htmlscan.NoScript:
		r.noScripts = max(r.noScripts-1, 0)
	case name == htmlscan.Pre:
		r.pres = max(r.pres-1, 0)
		r.text.KeepLines = r.pres > 0
	}
	if r.templates == 0 {
		r.separate(name)
		r.close(name)
	}
}

// separate ends the line or the word at either tag of an element that stands apart.
func (r *htmlReader) separate(name htmlscan.Name) {
	if name.In(lineElements | wordElements) {
		r.endLineOrWord(name)
	}
}

func (r *htmlReader) endLineOrWord(name htmlscan.Name) {
	if name.In(lineElements) {
		r.text.Break()
		if r.foreign > 0 { // an svg that was left open ends here
			r.setForeign(0)
		}
		return
	}
	r.text.Gap()
	if name == htmlscan.Cell && !r.anchor.holdsTable {
		r.closeAnchor()
	}
}

func (r *htmlReader) rawText(name htmlscan.Name, content []byte) {
	switch {
	case r.templates > 0:
	case name == htmlscan.Title && !r.hasTitle:
		r.hasTitle = true
		if r.xhtml {
			content = bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("<![CDATA["), nil), []byte("]]>"), nil)
		}
		var title htmlscan.Text
		title.AddChars(cutAtRune(content, 16*maxTitle))
		r.doc.title = string(bytes.TrimRight(cutAtRune(title.Bytes(), maxTitle), " "))
	case name == htmlscan.Script && isTeXScript(&r.scanner):
		r.addTeX(content)
	case name == htmlscan.TextArea:
		r.text.AddChars(content)
	case name == htmlscan.XMP || name == htmlscan.PlainText:
		r.text.KeepLines = true
		r.text.AddLiteral(content)
		r.text.KeepLines = r.pres > 0
	}
}

// cutAtRune returns at most size bytes of text, and no part of a character.
func cutAtRune(text []byte, size int) []byte {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
