package parse

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"nuthatch/conf"
	"nuthatch/internal/htmlscan"
	"nuthatch/segment"
)

// maxFieldSource bounds the markup read for a page's fields, since matches may nest.
const maxFieldSource = 32 << 20

// selectors are the user's rules. One that is not set is nil.
type selectors struct {
	linksFrom, exclude cascadia.Selector
	fields             []fieldRule
}

type fieldRule struct {
	name      string
	selector  cascadia.Selector
	attribute string // "" for the element's text
}

// withAttribute matches "selector@attribute". An @ may also stand escaped, or inside a selector's brackets or quotes.
var withAttribute = regexp.MustCompile(`(?s)^(|.*[^\\])@([^])"' @]+)$`)

func splitAttribute(field string) (css, attribute string) {
	field = strings.TrimSpace(field)
	if match := withAttribute.FindStringSubmatch(field); match != nil {
		return match[1], strings.ToLower(match[2])
	}
	return field, ""
}

func compileSelector(setting, css string) (cascadia.Selector, error) {
	selector, err := cascadia.Compile(css)
	if err != nil {
		return nil, fmt.Errorf("parse.%s: %q is not a CSS selector: %w", setting, css, err)
	}
	return selector, nil
}

// OptionalSelector compiles the value of a setting in the section parse. An empty one gives nil.
func OptionalSelector(setting, css string) (cascadia.Selector, error) {
	if css == "" {
		return nil, nil
	}
	return compileSelector(setting, css)
}

func compileSelectors(rules conf.Parse) (*selectors, error) {
	var s selectors
	_, err := CompileRecords(rules) // they are read on export, but a mistake is best told before a crawl
	compile := func(setting, css string) cascadia.Selector {
		selector, cause := compileSelector(setting, css)
		err = cmp.Or(err, cause)
		return selector
	}
	if rules.Content != "" {
		compile("content", rules.Content) // likewise
	}
	if rules.LinksFrom != "" {
		s.linksFrom = compile("links_from", rules.LinksFrom)
	}
	if rules.Exclude != "" {
		s.exclude = compile("exclude", rules.Exclude)
	}
	for _, name := range slices.Sorted(maps.Keys(rules.Fields)) {
		css, attribute := splitAttribute(rules.Fields[name])
		s.fields = append(s.fields, fieldRule{name, compile("fields."+name, css), attribute})
	}
	if err != nil || s.linksFrom == nil && s.exclude == nil && s.fields == nil {
		return nil, err
	}
	return &s, nil
}

// applySelectors takes the fields from a tree, prunes it, and reads what is left afresh.
// A page that cannot have a tree stays as it was read, and is marked as cut short.
func (p *Parser) applySelectors(header http.Header, page markup, whole document) document {
	tree := buildTree(page)
	if tree == nil {
		whole.truncated = true
		return whole
	}
	fields, complete := p.selectors.readFields(tree)
	doc := whole
	if p.selectors.linksFrom != nil || p.selectors.exclude != nil {
		p.selectors.prune(tree)
		page.UTF8, page.xhtml = render(tree.Selection), false
		doc = p.readHTML(header, page)
	}
	doc.fields, doc.truncated = fields, doc.truncated || !complete
	return doc
}

func (s *selectors) readFields(tree *goquery.Document) (fields []segment.Field, complete bool) {
	reader := fieldReader{budget: maxFieldSource}
	for _, rule := range s.fields {
		field := segment.Field{Name: rule.name}
		for _, match := range tree.FindMatcher(rule.selector).Nodes {
			if reader.budget < 0 {
				break
			}
			if value, ok := reader.value(match, rule.attribute); ok {
				field.Values = append(field.Values, value)
			}
		}
		if field.Values != nil {
			fields = append(fields, field)
		}
	}
	return fields, reader.budget >= 0
}

// fieldReader reads the values of one page's fields.
type fieldReader struct {
	text   htmlscan.Text
	budget int // bytes of markup that may still be read
}

// value returns an element's text, or the attribute if one is named and the element has it.
func (f *fieldReader) value(n *html.Node, attribute string) (value string, ok bool) {
	element := goquery.NewDocumentFromNode(n).Selection
	f.text.Reset()
	switch {
	case attribute != "":
		value, ok := element.Attr(attribute)
		if !ok {
			return "", false
		}
		f.text.AddLiteral([]byte(value))
		f.budget -= len(value)
	case hiddenText.Match(n):
		f.text.AddLiteral([]byte(element.Text())) // hidden in a page, but asked for by name
		f.budget -= f.text.Len()
	default:
		source := render(element)
		(&htmlReader{text: &f.text, outline: new(outline)}).read(source)
		f.budget -= len(source)
	}
	return string(f.text.Bytes()), true
}

var (
	hiddenText = cascadia.MustCompile("title, script, style")
	titles     = cascadia.MustCompile("title")
	noScripts  = cascadia.MustCompile("noscript")
	// linking matches the elements whose URLs are links. What a page says about itself is not among them.
	linking = cascadia.MustCompile("[href]:not(base, link[rel~=canonical i]), [src]")
)

// prune blanks the text and links that the rules leave out. The title, base, meta elements and canonical link stay.
func (s *selectors) prune(tree *goquery.Document) {
	// Both selectors must see the page unchanged.
	excluded, sources := covered(tree, s.exclude), covered(tree, s.linksFrom)
	for _, link := range tree.FindMatcher(linking).EachIter() {
		if excluded[link.Get(0)] || s.linksFrom != nil && !sources[link.Get(0)] {
			link.RemoveAttr("href").RemoveAttr("src")
		}
	}
	for n := range excluded {
		if n.Type == html.TextNode && !titles.Match(n.Parent) {
			n.Data = " "
		}
	}
}

// covered returns the elements that a selector matches, with all that they hold.
func covered(tree *goquery.Document, selector cascadia.Selector) map[*html.Node]bool {
	nodes := map[*html.Node]bool{}
	if selector == nil {
		return nodes
	}
	for _, match := range tree.FindMatcher(selector).Nodes {
		if nodes[match] {
			continue // it lies in an earlier match
		}
		nodes[match] = true
		for inner := range match.Descendants() {
			nodes[inner] = true
		}
	}
	return nodes
}

func render(element *goquery.Selection) []byte {
	// Render writes the text of a noscript unescaped, as if scripts were on.
	for _, n := range element.FindMatcher(noScripts).Nodes {
		n.Data = "x-noscript"
		defer func() { n.Data = "noscript" }()
	}
	var out bytes.Buffer
	_ = goquery.Render(&out, element) // fails only for a void element with children, and what came before is kept
	return out.Bytes()
}
