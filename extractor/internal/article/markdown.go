package article

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxNesting bounds lists, quotations and tables inside each other, since each level copies or indents all that it holds.
const maxNesting = 12

// Marks stand in for what is escaped here and not by the converter: it would search the rest of
// the line for each "[", it lets an "&" begin a character reference, and it misses backticks in a row.
const bracketMark, ampersandMark, backtickMark = "\x02", "\x05", "\x06"

var (
	reference    = regexp.MustCompile(`&(#?\w+;)`)
	marksEscaped = strings.NewReplacer(bracketMark, `\[`, ampersandMark, `\&`, backtickMark, "\\`")
	marksPlain   = strings.NewReplacer(bracketMark, "[", ampersandMark, "&", backtickMark, "`")
	toMarks      = strings.NewReplacer("[", bracketMark, "`", backtickMark)
)

func markdownOf(content *goquery.Selection, links *linkWriter, ids map[*html.Node]string) (string, []Heading, error) {
	rename(content.Get(0), atom.Div)
	root := &html.Node{Type: html.DocumentNode}
	root.AppendChild(content.Remove().Get(0))
	var code codeBlocks
	simplify(root, links, &code, 0)
	marked := markHeadings(selectionOf(root), ids)
	thin(root)
	prepareText(root)

	c := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip)),
		strikethrough.NewStrikethroughPlugin(),
	))
	c.Register.RendererFor("table", converter.TagTypeBlock, renderTable, converter.PriorityEarly)
	c.Register.RendererFor("pre", converter.TagTypeBlock, renderCodeMark, converter.PriorityEarly)
	c.Register.RendererFor("math", converter.TagTypeInline, renderTeX, converter.PriorityEarly)
	c.Register.Renderer(renderDocument, converter.PriorityEarly-1)
	c.Register.Renderer(renderSpanMarks, converter.PriorityEarly)
	converted, err := c.ConvertNode(root)
	if err != nil {
		return "", nil, err
	}
	markdown, placed := placeHeadings(code.putBack(marksEscaped.Replace(fenceSpans(string(converted)))), marked)
	return markdown, placed, nil
}

var (
	exhibits   = css("pre, table")
	bodyBlocks = css("p, pre, table, " + headingTags)
	filledLink = css(`a[href]:not([href=""])`)
)

// simplify leaves only what Markdown can say safely.
func simplify(parent *html.Node, links *linkWriter, code *codeBlocks, nesting int) {
	for n := range parent.ChildNodes() {
		if n.Type == html.TextNode {
			n.Data = withoutControls(n.Data)
			continue
		}
		inner := nesting
		switch n.DataAtom {
		case atom.Pre:
			code.setAside(selectionOf(n))
			continue
		case atom.A:
			href := links.destination(attrOr(n, "href", noAddress))
			n.Attr = []html.Attribute{{Key: "href", Val: href}}
			if href == "" || holds(n, exhibits) {
				rename(n, atom.Span)
			}
		case atom.Img:
			src := links.destination(imageAddress(n))
			n.Attr = []html.Attribute{{Key: "src", Val: src}, {Key: "alt", Val: plainAlt(attr(n, "alt"))}}
			if src == "" {
				rename(n, atom.Span)
			}
		case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			if holds(n, bodyBlocks) {
				rename(n, atom.Div) // it was left open
			}
		case atom.Code, atom.Tt, atom.Kbd, atom.Samp, atom.Var:
			if holds(n, exhibits) {
				rename(n, atom.Span)
			} else if holds(n, filledLink) {
				moveCodeInsideLinks(n)
			}
		case atom.B, atom.Strong, atom.I, atom.Em, atom.S, atom.Del, atom.Strike:
			inner++
			if inner > 2*maxNesting || holds(n, exhibits) {
				rename(n, atom.Span)
			}
		case atom.Ul, atom.Ol, atom.Blockquote, atom.Table:
			inner++
			if inner > maxNesting {
				rename(n, atom.Div)
			}
		case atom.Noscript, atom.Summary, atom.Center, atom.Menu: // which the converter drops, or takes for inline
			rename(n, atom.Div)
		}
		simplify(n, links, code, inner)
	}
}

// thin removes the wrappers and the white space that leave no trace in Markdown, since the converter's cost goes by the number of nodes.
func thin(parent *html.Node) {
	isEdge := func(n *html.Node) bool { return n == nil && isBlock(parent) || n != nil && isBlock(n) }
	var next *html.Node
	for n := parent.FirstChild; n != nil; n = next {
		next = n.NextSibling
		if isSpace(n) && isEdge(n.PrevSibling) && isEdge(next) {
			parent.RemoveChild(n)
			continue
		}
		thin(n)
		isFrame := n.DataAtom == atom.Div && parent.DataAtom == atom.Div &&
			n.FirstChild != nil && isBlock(n.FirstChild) && isBlock(n.LastChild)
		if isFrame || n.DataAtom == atom.Span {
			unwrap(n)
		}
	}
}

// prepareText puts in the marks, and joins neighbouring texts, which takes the converter quadratic time.
func prepareText(parent *html.Node) {
	for n := parent.FirstChild; n != nil; n = n.NextSibling {
		if n.Type != html.TextNode {
			prepareText(n)
			continue
		}
		texts := []string{n.Data}
		for next := n.NextSibling; next != nil && next.Type == html.TextNode; next = n.NextSibling {
			texts = append(texts, next.Data)
			parent.RemoveChild(next)
		}
		n.Data = markReferences(toMarks.Replace(strings.Join(texts, "")), ampersandMark+"$1")
	}
}

// markReferences replaces what would be read as a character reference. $1 is all of it but its ampersand.
func markReferences(text, replacement string) string {
	if !strings.Contains(text, "&") {
		return text
	}
	return reference.ReplaceAllString(text, replacement)
}

// moveCodeInsideLinks makes code of each text in an element, since Markdown's code can hold no link.
func moveCodeInsideLinks(code *html.Node) {
	rename(code, atom.Span)
	for _, n := range slices.Collect(code.Descendants()) {
		if isInlineCode(n) {
			rename(n, atom.Span)
		} else if n.Type == html.TextNode && strings.TrimSpace(n.Data) != "" {
			n.AppendChild(&html.Node{Type: html.TextNode, Data: n.Data})
			n.Type = html.ElementNode
			rename(n, atom.Code)
		}
	}
}

func plainAlt(alt string) string {
	return oneLine(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || strings.ContainsRune("<>[]`\\", r) {
			return ' '
		}
		return r
	}, alt))
}

func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

// PlainMarkdown returns Markdown that shows a text as it is, a paragraph per line.
func PlainMarkdown(text string) string {
	var out strings.Builder
	for line := range strings.Lines(withoutControls(text)) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if out.Len() > 0 {
			out.WriteString("\n\n")
		}
		firstSign := len(line) - len(strings.TrimLeft(line, "0123456789"))
		for i, r := range line {
			beginsBlock := i == 0 && strings.ContainsRune("#>+-", r) || i > 0 && i == firstSign && (r == '.' || r == ')')
			if beginsBlock || strings.ContainsRune("\\`*_[]<&~|", r) {
				out.WriteByte('\\')
			}
			out.WriteRune(r)
		}
	}
	return out.String()
}
