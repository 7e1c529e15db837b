package article

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"nuthatch/extractor/internal/notation"
)

// labelLength is that of a label or a short title, in visible characters.
const labelLength = 30

var codeHolders = css("pre, code, [class*=code]")

// clean leaves inside an element only what a reader reads, with its words as the reader sees them.
func clean(parent *html.Node, inCode bool) {
	inCode = inCode || parent.DataAtom == atom.Pre || isInlineCode(parent)
	var next *html.Node
	for n := parent.FirstChild; n != nil; n = next {
		next = n.NextSibling
		if n.DataAtom == atom.Button {
			markNotice(n)
		}
		switch {
		case n.Type == html.TextNode:
		case n.Type != html.ElementNode, isUnread(n, inCode):
			remove(n)
		default:
			if n.DataAtom == atom.Table && !inCode && isListing(n) {
				rename(n, atom.Pre)
			}
			clean(n, inCode)
			spellScript(n)
			if !inCode && n.PrevSibling != nil && standApart(n.PrevSibling, n) {
				parent.InsertBefore(textNode(" "), n)
			}
		}
	}
}

// isUnread reports whether an element is no part of any text, wherever it stands.
func isUnread(n *html.Node, inCode bool) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Svg, atom.Canvas, atom.Iframe, atom.Object, atom.Embed,
		atom.Video, atom.Audio, atom.Select, atom.Textarea, atom.Input, atom.Dialog, atom.Noembed, atom.Noframes, atom.Datalist,
		atom.Link, atom.Meta, atom.Rp, atom.Rt, atom.Rtc:
		return true
	case atom.Button:
		return inCode || !isLabel(n)
	case atom.Div:
		if attr(n, "class") == "printfooter" { // which a wiki's style sheet hides
			return true
		}
	case atom.Img: // a lazy one, whose real self follows
		next := nextElement(n)
		return next != nil && next.DataAtom == atom.Noscript && next.FirstChild != nil && next.FirstChild.DataAtom == atom.Img
	case atom.A:
		if strings.Contains(attr(n, "href"), "#") && slices.Contains([]string{"¶", "#", "§", "🔗", "\u200b"}, shortText(n)) {
			return true // the mark that links to its own heading
		}
	}
	if isGutter(n, inCode) {
		return true
	}
	// What is hidden and long may only be folded away, and is judged with the rest.
	return !inCode && (isHidden(n) && !isFolded(n) || !isBlock(n) && isPrompt(n)) && isShort(n)
}

var (
	panels  = css("[role=tabpanel], [hidden=until-found], [aria-labelledby], pre, table, thead, tbody, tr, th, td")
	buttons = css("button, [aria-expanded], [aria-controls]")
)

// isFolded reports whether a hidden block is one that the reader can open.
func isFolded(n *html.Node) bool {
	if !isBlock(n) {
		return false
	}
	label := previousElement(n)
	return panels.MatchFirst(n) != nil || label != nil && shortText(label) != "" && buttons.MatchFirst(label) != nil
}

// isPrompt tells the words in a line that speak to a screen reader or an editor, such as "Skip to content" and "edit".
func isPrompt(n *html.Node) bool {
	var previous string
	for word := range notation.NameParts(attr(n, "class")) {
		if slices.Contains([]string{"sr", "visually", "visuallyhidden", "editsection"}, word) || previous == "screen" && word == "reader" {
			return true
		}
		previous = word
	}
	return notation.NamesSkipLink(attr(n, "class"))
}

func isShort(n *html.Node) bool {
	text := shortText(n)
	return text != "" && visibleLength(text) < labelLength
}

// isGutter tells the line numbers in or beside code.
func isGutter(n *html.Node, inCode bool) bool {
	if n.FirstChild == nil || attr(n, "class") == "" || !isAllDigits(n) || isInlineCode(n) || !notation.IsGutter(attr(n, "class")) {
		return false
	}
	isCode := func(n *html.Node) bool { return n != nil && codeHolders.MatchFirst(n) != nil }
	return inCode || isCode(nextElement(n)) || isCode(previousElement(n))
}

// isAllDigits reports whether an element has no text but numbers.
func isAllDigits(n *html.Node) bool {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if !isAllDigits(child) {
			return false
		}
	}
	isOther := func(r rune) bool { return r > ' ' && r != '\u00a0' && (r < '0' || r > '9') }
	return n.Type != html.TextNode || !strings.ContainsFunc(n.Data, isOther)
}

// isListing tells a table that is one block of code, with a gutter for its first column.
func isListing(table *html.Node) bool {
	first := cells.MatchFirst(table)
	return first != nil && isGutter(first, false) && preformatted.MatchFirst(table) == nil
}

// isLabel tells a button that names what it unfolds, or that a sentence mentions, from one that only acts.
func isLabel(button *html.Node) bool {
	text := shortText(button)
	return isToggle(button) || isTab(button) || isHeading(button.Parent) || isWords(button.PrevSibling) && isWords(button.NextSibling) ||
		strings.ContainsAny(text, "?？؟") || visibleLength(text) >= labelLength
}

func isToggle(n *html.Node) bool {
	return n.DataAtom == atom.Summary || attr(n, "aria-expanded") != "" || attr(n, "aria-controls") != "" ||
		n.DataAtom == atom.Button && (n.Parent.DataAtom == atom.Dt || hasNamePart(n, "accordion", "collapsible", "faq", "question"))
}

func isTab(n *html.Node) bool {
	return attr(n, "role") == "tab" || notation.NamesTab(attr(n, "class"))
}

// standApart reports whether two elements that touch are set as separate words.
func standApart(left, right *html.Node) bool {
	if left.Type != html.ElementNode || isBlock(left) || isBlock(right) {
		return false
	}
	isControl := func(n *html.Node) bool { return n.DataAtom == atom.Label || n.DataAtom == atom.Button }
	return isControl(left) || isControl(right) || isTab(right) || left.DataAtom == atom.A && right.DataAtom == atom.A
}

// spellScript rewrites a superscript or a subscript. A link that is all of it stays.
func spellScript(n *html.Node) {
	spell := notation.Superscript
	if n.DataAtom == atom.Sub {
		spell = notation.Subscript
	} else if n.DataAtom != atom.Sup {
		return
	}
	word := shortText(n)
	if word == "" || spell(word) == word {
		return
	}
	for n.FirstChild == n.LastChild && n.FirstChild.Type == html.ElementNode {
		n = n.FirstChild
	}
	script := selectionOf(n)
	before, after, _ := strings.Cut(script.Text(), word)
	if strings.TrimSpace(before) != "" { // it has line breaks
		before = ""
	}
	script.Empty()
	n.AppendChild(textNode(before + spell(word) + after))
}
