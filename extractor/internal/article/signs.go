package article

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"nuthatch/extractor/internal/notation"
)

// signs is a set of things that an element's markup says it is. They are evidence, and often mislead.
type signs uint32

const (
	landmark  signs = 1 << iota // navigation and the like, declared as such in HTML or ARIA
	furniture                   // of the site: a menu, an advertisement, a box of other stories
	aside
	comments
	consent
	note // about the content: a byline, a caption, a row of tags
	hidden
	footer
	header
	related
	reviews
	filters
	profile
	controls

	declaredMain
	declaredArticle
	bodyText
	details
	folding
	card
	product
	post
	reply // a comment in a thread
	heading
	paragraph
	listItem
	cell
	section
	quotation
	contents

	signCount = iota

	// against are the signs that speak against content, and foreign the surest of them.
	against = declaredMain - 1
	foreign = landmark | furniture | aside | comments | consent
)

// signOfWord has the words that web designers commonly use in classes and ids, tags as "<p", and ARIA roles as "=main".
var signOfWord = indexWords(map[signs]string{
	landmark: "<nav =navigation =banner =contentinfo =search =menu =menubar =dialog =alertdialog",
	furniture: `<footer nav navbar navigation navheader navfooter docnav menu breadcrumb breadcrumbs pagination pager footer masthead toolbar
		skip ad ads advert adverts advertisement advertising sponsor sponsored promo promotion banner cta share sharing social follow
		newsletter subscribe subscription signup login donate related recommended recommendations popular trending recirculation
		modal popup overlay tooltip nocontent noprint printfooter catlinks`,
	aside:    "<aside =complementary sidebar rail",
	comments: "comment comments commentlist disqus respond",
	consent:  "cookie cookies consent gdpr",
	note: `<figcaption byline author bio date dateline timestamp meta metadata tags categories caption credit credits copyright disclaimer
		gallery slideshow carousel`,
	hidden:   "<noscript",
	footer:   "<footer footer",
	header:   "<header header head top",
	related:  "related recommended recommendations similar popular more teaser widget",
	reviews:  "review reviews rating ratings testimonial testimonials stars",
	filters:  "filter filters facet facets sort refinement cart drawer dropdown search",
	profile:  "signature user profile avatar username stats reactions likes",
	controls: "<form <label <button button btn actions",

	declaredMain:    "<main =main",
	declaredArticle: "<article",
	bodyText:        "main content article entry post body text prose rich rte markdown wysiwyg story",
	details:         "description desc details detail spec specs specifications features feature overview summary excerpt intro",
	folding:         "<details <summary =tab =tabpanel faq faqs accordion question answer collapse collapsible tab tabs panel",
	card:            "card cards item tile grid result results listing",
	product:         "product products price pdp",
	post:            "message messages reply replies thread topic forum discussion",
	heading:         "<h1 <h2 <h3 <h4 <h5 <h6 hero heading title headline",
	paragraph:       "<p para paragraph",
	listItem:        "<li <dd <dt",
	cell:            "<td <table",
	section:         "<section",
	quotation:       "<blockquote quote embed",
	contents:        "toc contents",
})

func indexWords(lists map[signs]string) map[string]signs {
	index := map[string]signs{}
	for sign, list := range lists {
		for word := range strings.FieldsSeq(list) {
			index[word] |= sign
		}
	}
	return index
}

// signReader remembers the signs of class attributes, which a page repeats many times.
type signReader map[string]signs

func (r signReader) ofClass(class string) signs {
	found, ok := r[class]
	if !ok {
		for name := range strings.FieldsSeq(class) {
			found |= signsOfName(name)
		}
		r[class] = found
	}
	return found
}

func (r signReader) of(n *html.Node) signs {
	found := signOfWord["<"+n.Data]
	for _, a := range n.Attr {
		switch a.Key {
		case "class", "itemprop":
			found |= r.ofClass(a.Val)
		case "id":
			if s := signsOfName(a.Val); s != 0 && !namesTopic(n, a.Val) {
				found |= s
			}
		case "role":
			found |= signOfWord["="+strings.ToLower(a.Val)]
		}
	}
	switch {
	case !isHidden(n):
	case isFolded(n):
		found |= folding
	default:
		found |= hidden
	}
	if found&against != 0 && (found&declaredMain != 0 || n.DataAtom == atom.Pre || isFootnote(n)) {
		found &^= against
	}
	return found
}

func isFootnote(n *html.Node) bool {
	return hasToken(attr(n, "role"), "note", "doc-footnote", "doc-endnotes") ||
		hasToken(attr(n, "class"), "footnote", "footnotes", "footnote-list")
}

func signsOfName(name string) (found signs) {
	first := true
	for word := range notation.NameParts(name) {
		switch word {
		case "has", "with", "no", "is", "not", "without": // a state, as in has-sidebar
			return found
		case "embed": // something quoted, as in social-embed
			return quotation
		case "tag", "category", "format", "type": // a post's own subject, as in tag-cookies
			if first {
				return 0
			}
		case "comment": // at the end of a longer name it is any remark, as in doc-comment
			if !first && strings.HasSuffix(name, word[1:]) {
				return found
			}
		}
		found |= signOfWord[word]
		first = false
	}
	return found
}

var plainSections = css(`section:not([class]), section[class=""], [class~=section i]`)

// namesTopic reports whether an id is an anchor made from what the element is about, as in a manual's section "Cookies".
func namesTopic(n *html.Node, id string) bool {
	if isHeading(n) || slices.Contains([]atom.Atom{atom.Dt, atom.A, atom.Span}, n.DataAtom) ||
		strings.ContainsAny(id, ".(") || id == strings.ToUpper(id) {
		return true
	}
	title := selectionOf(n).ChildrenMatcher(headings)
	return title.Length() > 0 && (plainSections.Match(n) || signsOfName(id)&comments == 0 && letters(shortText(title.Get(0))) == letters(id))
}

// shownWhenWide matches the utility classes that undo "hidden" on a wide screen.
var shownWhenWide = regexp.MustCompile(`\b(sm|md|lg|xl):(block|flex|grid|inline|table)`)

// isHidden reports whether an element is not shown when the page opens.
func isHidden(n *html.Node) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
		switch a.Key {
		case "style":
			style := strings.ReplaceAll(strings.ToLower(a.Val), " ", "")
			return strings.Contains(style, "display:none") || strings.Contains(style, "visibility:hidden")
		case "class":
			return strings.Contains(a.Val, "hid") && hasToken(a.Val, "hidden", "hide") && !shownWhenWide.MatchString(a.Val)
		}
		return a.Key == "hidden" || a.Key == "aria-hidden" && a.Val == "true"
	})
}

// hasToken reports whether a list, such as a class attribute, holds one of the tokens.
func hasToken(list string, tokens ...string) bool {
	for field := range strings.FieldsSeq(list) {
		if slices.Contains(tokens, field) {
			return true
		}
	}
	return false
}

func hasNamePart(n *html.Node, words ...string) bool {
	return notation.HasNamePart(attr(n, "class"), words...)
}
