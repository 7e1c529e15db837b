package parse

import (
	"bytes"
	"slices"

	"nuthatch/extractor/internal/notation"
	"nuthatch/internal/htmlscan"
	"nuthatch/segment"
)

// maxOpen bounds the search for the element that an end tag closes. What lies deeper belongs to the element around it.
const maxOpen = 256

// openElement is an element whose end has not come yet.
type openElement struct {
	key      uint64
	at, from int // where its tag begins in the markup, and its text in the page's
	name     htmlscan.Name
	hasLang  bool
	children uint8
	region
}

// region is what an element hands down to those in it.
type region struct {
	place segment.Place
	menu  bool // its text is no content
	// A header or a footer within a section is that section's own, and an aside within the content is part of it.
	inSection, inContent bool
}

// open notes the element that the current tag begins.
func (r *htmlReader) open(name htmlscan.Name, isEmpty bool) {
	s, o := &r.scanner, r.outline
	if name.In(selfEnding) {
		r.closeSibling(name)
	}
	if s.Start() == r.endTagAt && r.pres == 0 && r.text.InWord() && isTab(s) {
		r.text.Gap()
	}
	if !r.linksOnly && (s.HasAny(1<<htmlscan.ID|1<<htmlscan.NameAttr) || name.In(1<<htmlscan.Heading|1<<htmlscan.Term) || o.level != 0) {
		r.noteSection(name)
	}
	if isEmpty || !name.HoldsElements() || len(o.open) == maxOpen {
		return
	}
	around := o.top().region
	o.open = append(o.open, openElement{})
	e := o.top()
	e.key, e.at, e.from, e.name, e.region = s.Key, s.Start(), r.text.Len(), name, around
	e.hasLang = s.HasAny(1<<htmlscan.Lang | 1<<htmlscan.XMLLang)
	switch {
	case name == htmlscan.Landmark || s.Has(htmlscan.Role):
		e.region = around.enter(s)
	case name == htmlscan.A && s.Has(htmlscan.Class) && isSkipLink(s):
		e.menu = true
	default:
		return
	}
	if e.menu != around.menu {
		o.turnMenu(r.text.Len())
	}
}

// selfEnding holds the elements that may end the one before them.
const selfEnding htmlscan.Set = 1<<htmlscan.A | 1<<htmlscan.Cell | 1<<htmlscan.Heading | 1<<htmlscan.Reading | 1<<htmlscan.RubyBase

func (r *htmlReader) closeSibling(name htmlscan.Name) {
	if name == htmlscan.RubyBase {
		name = htmlscan.Reading
	}
	if r.outline.top().name == name {
		r.closeDownTo(len(r.outline.open) - 1)
	}
}

// close ends the element that the current end tag names, with all that was left open in it. As in a tree builder,
// the end of an inline element does not reach out of a block, nor that of a block out of a table.
func (r *htmlReader) close(name htmlscan.Name) {
	r.endTagAt = r.scanner.Offset()
	if !name.HoldsElements() {
		return
	}
	open := r.outline.open
	for i := len(open) - 1; i > 0; i-- {
		switch e := &open[i]; {
		case e.key == r.scanner.Key, e.name == name && name == htmlscan.Heading:
			r.closeDownTo(i)
			return
		case e.name.IsBlock() && !name.IsBlock(), e.name == htmlscan.Table:
			return
		}
	}
}

func (r *htmlReader) closeDownTo(depth int) {
	o := r.outline
	for len(o.open) > depth {
		e := o.top()
		o.open = o.open[:len(o.open)-1]
		if r.mayRewrite(e, o.top()) && o.fixed <= e.from && (!r.anchor.open || r.anchor.from <= e.from) {
			r.keepMeaning(e, o.top())
		}
		if e.menu != o.top().menu {
			o.turnMenu(r.text.Len())
		}
		if e.name == htmlscan.Heading {
			o.closeHeading(r.text.Len())
		}
		if e.hasLang && !e.menu && !r.linksOnly {
			tag := r.startTagOf(e)
			o.langs = append(o.langs, langSpan{declaredLang(&tag), r.text.Len() - e.from})
		}
	}
}

// startTagOf reads an element's tag again, which is quicker than keeping the attributes of every one.
func (r *htmlReader) startTagOf(e *openElement) htmlscan.Scanner {
	s := htmlscan.New(r.src[e.at:])
	s.Next()
	return s
}

// enter returns the region inside a tag, by its ARIA role or else by the role that its name implies.
func (g region) enter(tag *htmlscan.Scanner) region {
	role, _ := tag.Attr(htmlscan.Role)
	role, _, _ = bytes.Cut(bytes.TrimSpace(role), []byte(" "))
	if len(role) == 0 {
		role = tag.Data()
	}
	switch name := string(bytes.ToLower(role)); {
	case name == "main":
		return region{place: segment.PlaceMain, inSection: true, inContent: true}
	case name == "article":
		g.inSection, g.inContent = true, true
	case name == "section" || name == "region":
		g.inSection = true
	case slices.Contains([]string{"nav", "navigation", "doc-toc", "menu", "menubar", "search"}, name):
		g.place, g.menu, g.inSection = segment.PlaceNav, true, true
	case name == "aside" || name == "complementary":
		g.place, g.menu, g.inSection = segment.PlaceAside, g.menu || !g.inContent, true
	case name == "banner" || name == "header" && !g.inSection:
		g.place, g.menu = segment.PlaceHeader, true
	case name == "contentinfo" || name == "footer" && !g.inSection:
		g.place, g.menu = segment.PlaceFooter, true
	}
	return g
}

// isSkipLink tells the link by which a keyboard's user gets past the menus, or to them.
func isSkipLink(tag *htmlscan.Scanner) bool {
	href, _ := tag.Attr(htmlscan.Href)
	class, _ := tag.Attr(htmlscan.Class)
	return len(href) > 0 && href[0] == '#' && notation.NamesSkipLink(string(class))
}

func isTab(tag *htmlscan.Scanner) bool {
	class, _ := tag.Attr(htmlscan.Class)
	return tag.Is(htmlscan.Role, "tab") || notation.NamesTab(string(class))
}
