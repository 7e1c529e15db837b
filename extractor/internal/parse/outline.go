package parse

import (
	"unicode/utf8"

	"nuthatch/internal/htmlscan"
	"nuthatch/segment"
)

const maxID = 256

// outline gathers where a page's text has its headings, sections, menus and languages.
type outline struct {
	open     []openElement // the first stands for the document
	headings []int
	sections []segment.Section
	menus    []segment.Span // while one is open, its To is -1
	langs    []langSpan
	fixed    int // the last offset noted, before which the text must not change

	id           []byte // the last one met
	idAt         int    // where in the text
	sectionLevel byte   // of the last heading that began a section
	level        byte   // of the open heading, until it has found an id; else 0
}

type langSpan struct {
	lang []byte
	size int // of the element's text
}

func (o *outline) reset() {
	document := openElement{region: region{place: segment.PlaceMain}}
	*o = outline{open: append(o.open[:0], document), headings: o.headings[:0], sections: o.sections[:0], menus: o.menus[:0]}
}

func (o *outline) top() *openElement { return &o.open[len(o.open)-1] }

// turnMenu begins a menu at an offset, or ends the open one there.
func (o *outline) turnMenu(at int) {
	o.fixed = at
	switch last := len(o.menus) - 1; {
	case last < 0 || 0 <= o.menus[last].To && o.menus[last].To < at:
		o.menus = append(o.menus, segment.Span{From: at, To: -1})
	case o.menus[last].To == at:
		o.menus[last].To = -1
	case o.menus[last].From == at:
		o.menus = o.menus[:last]
	default:
		o.menus[last].To = at
	}
}

// noteSection takes what the current tag says of sections. A heading, or a term that is being defined,
// is named by its own id, by one just before it, or by one within it.
func (r *htmlReader) noteSection(name htmlscan.Name) {
	o, at := r.outline, r.text.Len()
	var id []byte
	if r.scanner.Has(htmlscan.ID) {
		id, _ = r.attr(htmlscan.ID)
	} else if name == htmlscan.A && r.scanner.Has(htmlscan.NameAttr) {
		id, _ = r.attr(htmlscan.NameAttr)
	}
	if 0 < len(id) && len(id) <= maxID && utf8.Valid(id) {
		o.id, o.idAt = append(o.id[:0], id...), at
	}
	named := len(o.id) > 0 && o.idAt == at
	if name == htmlscan.Heading {
		o.closeHeading(at)
		o.headings, o.fixed, o.level = append(o.headings, at), at, r.scanner.Data()[1]
	}
	switch {
	case named && o.level != 0:
		o.beginSection(o.headings[len(o.headings)-1], string(o.id), o.level)
	case named && name == htmlscan.Term:
		o.beginSection(at, string(o.id), '9')
	}
}

func (o *outline) beginSection(at int, id string, level byte) {
	if last := len(o.sections) - 1; last >= 0 && o.sections[last].At == at {
		o.sections = o.sections[:last]
	}
	o.sections = append(o.sections, segment.Section{At: at, ID: id})
	o.fixed, o.sectionLevel, o.level = max(o.fixed, at), level, 0
}

// closeHeading forgets a heading that has turned out to be empty. One that has no id ends the section before it, unless it is part of that.
func (o *outline) closeHeading(at int) {
	switch last := len(o.headings) - 1; {
	case last >= 0 && o.headings[last] == at:
		o.headings = o.headings[:last]
	case o.level != 0 && o.level <= o.sectionLevel:
		o.beginSection(o.headings[last], "", 0)
	}
	o.level = 0
}

// finish returns the language of the innermost element that holds most of the content, if one declares any.
func (o *outline) finish(text *htmlscan.Text) string {
	o.closeHeading(text.Len())
	content := text.Len()
	for _, menu := range o.menus {
		content -= menu.To - menu.From
	}
	for _, span := range o.langs {
		if 2*span.size > content {
			return language(string(span.lang))
		}
	}
	return ""
}

// describe puts the outline into a page. It is valid until the next reset.
func (o *outline) describe(page *segment.Page) {
	size := len(page.Text)
	if size == 0 {
		return
	}
	if len(o.headings) > 0 {
		page.HeadingsAt = o.headings
	}
	if len(o.sections) > 0 {
		page.Sections = o.sections
	}
	if last := len(o.menus) - 1; last >= 0 {
		o.menus[last].To = min(o.menus[last].To, size)
		page.Menus = o.menus
	}
}
