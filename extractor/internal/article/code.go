package article

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
)

// codeMark begins the number that stands in for a code block. No page's text has it, since controls are removed.
const codeMark = "\x01"

var languageClass = regexp.MustCompile(`(?:^|\s)(?:language|lang|highlight-source|highlight)-([\w+#]+)`)

// codeBlocks holds fenced code while the rest is converted. The converter would break a
// block that lies in a quotation or in a nested list.
type codeBlocks []string

func (c *codeBlocks) setAside(pre *goquery.Selection) {
	code, language := withoutControls(codeOf(pre.Get(0))), languageOf(pre)
	pre.Empty()
	if code == "" {
		return
	}
	fence := fenceFor(code, 3)
	pre.AppendNodes(&html.Node{Type: html.TextNode, Data: codeMark + strconv.Itoa(len(*c))})
	*c = append(*c, fence+language+"\n"+code+"\n"+fence)
}

func fenceFor(code string, length int) string {
	for _, rest, found := strings.Cut(code, "`"); found; _, rest, found = strings.Cut(code, "`") {
		code = strings.TrimLeft(rest, "`")
		length = max(length, len(rest)-len(code)+2)
	}
	return strings.Repeat("`", length)
}

// Inline code lies between these marks until its neighbours are known. Two spans that
// touched would share their backticks, and what they hold would be read as markup.
const spanStart, spanEnd = "\x03", "\x04"

func renderSpanMarks(_ converter.Context, w converter.Writer, n *html.Node) converter.RenderStatus {
	if !isInlineCode(n) {
		return converter.RenderTryNext
	}
	fmt.Fprint(w, spanStart+strings.ReplaceAll(runningText(n, math.MaxInt), "\n", " ")+spanEnd)
	return converter.RenderSuccess
}

func fenceSpans(markdown string) string {
	var out strings.Builder
	out.Grow(len(markdown))
	for rest := strings.ReplaceAll(markdown, spanEnd+spanStart, ""); ; {
		before, inside, _ := strings.Cut(rest, spanStart)
		span, after, ended := strings.Cut(inside, spanEnd)
		if !ended {
			out.WriteString(rest)
			return out.String()
		}
		out.WriteString(before)
		out.WriteString(fenced(span))
		rest = after
	}
}

func fenced(span string) string {
	code := oneLine(marksPlain.Replace(span))
	if code == "" {
		return strings.Repeat(" ", min(len(span), 1))
	}
	fence := fenceFor(code, 1)
	if len(fence) > 1 {
		code = " " + code + " "
	}
	code = fence + code + fence
	if span[0] == ' ' {
		code = " " + code
	}
	if span[len(span)-1] == ' ' {
		code += " "
	}
	return code
}

func renderCodeMark(_ converter.Context, w converter.Writer, pre *html.Node) converter.RenderStatus {
	if pre.FirstChild != nil {
		fmt.Fprint(w, "\n\n"+pre.FirstChild.Data+"\n\n")
	}
	return converter.RenderSuccess
}

// putBack indents each block as the line of its mark is.
func (c codeBlocks) putBack(markdown string) string {
	var out strings.Builder
	for line := range strings.Lines(markdown) {
		prefix, number, marked := strings.Cut(line, codeMark)
		i, err := strconv.Atoi(strings.TrimSpace(number))
		if !marked || err != nil || i >= len(c) {
			out.WriteString(strings.ReplaceAll(line, codeMark, ""))
			continue
		}
		indent := strings.Map(func(r rune) rune {
			if r == '>' {
				return r
			}
			return ' '
		}, prefix)
		out.WriteString(prefix + strings.ReplaceAll(c[i], "\n", "\n"+indent) + "\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// languageOf looks where highlighters name a block's language: on its code element, on itself, or on its wrappers.
func languageOf(pre *goquery.Selection) string {
	for _, element := range [...]*goquery.Selection{pre.Contents().First(), pre, pre.Parent(), pre.Parent().Parent()} {
		match := languageClass.FindStringSubmatch(element.AttrOr("class", ""))
		if match != nil && match[1] != "default" && match[1] != "none" {
			return match[1]
		}
	}
	return ""
}
