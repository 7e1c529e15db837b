package article

import (
	"slices"
	"strings"
	"unicode"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// css compiles one of this package's own selectors.
func css(selector string) cascadia.Selector { return cascadia.MustCompile(selector) }

const headingTags = "h1, h2, h3, h4, h5, h6"

var (
	headings     = cascadia.Selector(isHeading)
	preformatted = css("pre")
)

// The tests of one node that follow run on every element of a page, where a selector costs several times as much.

func isHeading(n *html.Node) bool {
	return slices.Contains([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, n.DataAtom)
}

func isInlineCode(n *html.Node) bool {
	return slices.Contains([]atom.Atom{atom.Code, atom.Tt, atom.Kbd, atom.Samp, atom.Var}, n.DataAtom)
}

func attr(n *html.Node, name string) string { return attrOr(n, name, "") }

func attrOr(n *html.Node, name, missing string) string {
	for i := range n.Attr {
		if n.Attr[i].Key == name {
			return n.Attr[i].Val
		}
	}
	return missing
}

func textNode(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }

func elementNode(tag atom.Atom) *html.Node {
	return &html.Node{Type: html.ElementNode, DataAtom: tag, Data: tag.String()}
}

func nextElement(n *html.Node) *html.Node { return firstNode(selectionOf(n).Next()) }

func previousElement(n *html.Node) *html.Node { return firstNode(selectionOf(n).Prev()) }

func firstNode(s *goquery.Selection) *html.Node {
	if s.Length() == 0 {
		return nil
	}
	return s.Get(0)
}

func selectionOf(n *html.Node) *goquery.Selection { return goquery.NewDocumentFromNode(n).Selection }

// holds reports whether anything inside an element matches.
func holds(element *html.Node, selector cascadia.Selector) bool {
	return cascadia.Query(element, selector) != nil
}

// tagOf returns an element's tag, or 0 for anything else.
func tagOf(element *goquery.Selection) atom.Atom { return element.Get(0).DataAtom }

// isBlock reports whether an element's text stands on lines of its own.
func isBlock(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Caption, atom.Center, atom.Dd,
		atom.Details, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hgroup, atom.Hr, atom.Html, atom.Li,
		atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.P, atom.Pre, atom.Section, atom.Summary, atom.Table, atom.Tbody,
		atom.Td, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul:
		return true
	}
	return false
}

// outermost returns the matches inside a node that lie in no other.
func outermost(parent *html.Node, match cascadia.Selector) (found []*html.Node) {
	for n := range parent.ChildNodes() {
		if n.Type == html.ElementNode && match(n) {
			found = append(found, n)
		} else {
			found = append(found, outermost(n, match)...)
		}
	}
	return found
}

func remove(n *html.Node) {
	if isBlock(n) && (isText(n.PrevSibling) || isText(n.NextSibling)) {
		n.Parent.InsertBefore(elementNode(atom.Div), n) // or the words on either side would join
	}
	n.Parent.RemoveChild(n)
}

func unwrap(n *html.Node) {
	for child := n.FirstChild; child != nil; child = n.FirstChild {
		n.RemoveChild(child)
		n.Parent.InsertBefore(child, n)
	}
	n.Parent.RemoveChild(n)
}

func isSpace(n *html.Node) bool { return n.Type == html.TextNode && isBlank(n) }

func isWords(n *html.Node) bool { return n != nil && n.Type == html.TextNode && !isBlank(n) }

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

func breaksLine(n *html.Node) bool { return isBlock(n) || n.DataAtom == atom.Br }

func isText(n *html.Node) bool {
	return n != nil && (n.Type == html.TextNode && strings.TrimSpace(n.Data) != "" || n.Type == html.ElementNode && !isBlock(n))
}

func rename(n *html.Node, tag atom.Atom) { n.DataAtom, n.Data = tag, tag.String() }

// runningText returns the text in a node with a space for each line break, or "" if there are more bytes and nodes than limit.
func runningText(n *html.Node, limit int) string {
	var text strings.Builder
	nodes := 0
	for inner := range n.Descendants() {
		nodes++
		switch {
		case text.Len()+nodes+len(inner.Data) > limit:
			return ""
		case inner.Type == html.TextNode:
			text.WriteString(inner.Data)
		case breaksLine(inner):
			text.WriteByte(' ')
		}
	}
	return text.String()
}

// shortText returns an element's text on one line, or "" if it is much longer than a title or a name.
func shortText(n *html.Node) string { return oneLine(runningText(n, 2000)) }

func oneLine(text string) string {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "  ") && !strings.ContainsFunc(text, func(r rune) bool { return r != ' ' && unicode.IsSpace(r) }) {
		return text
	}
	return strings.Join(strings.Fields(text), " ")
}

// letters returns the letters and digits of a text in lower case, for comparing.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// visibleLength counts what is not white space. An ideograph says as much as several letters.
func visibleLength(text string) (length int) {
	const firstIdeograph = 0x2E80
	for _, r := range text {
		switch {
		case r >= firstIdeograph && unicode.IsLetter(r):
			length += 3
		case !unicode.IsSpace(r):
			length++
		}
	}
	return length
}
