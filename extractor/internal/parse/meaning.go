package parse

import (
	"bytes"
	"strings"

	"nuthatch/extractor/internal/notation"
	"nuthatch/internal/htmlscan"
)

// maxFormula bounds the text that is written again, which may happen for each element around it.
const maxFormula = 4 << 10

// formula is the state of the latest math element.
type formula struct {
	tex []byte // from its annotation
	end int    // where the last formula ends in the text
}

// mayRewrite spares most elements the call of keepMeaning.
func (r *htmlReader) mayRewrite(e, parent *openElement) bool {
	const plain htmlscan.Set = 1<<htmlscan.Other | 1<<htmlscan.A | 1<<htmlscan.Block
	return !e.name.In(plain) || parent.name == htmlscan.MathLayout || r.formula.end > 0 || r.pres > 0
}

// keepMeaning rewrites the text of an element that has just ended, where running it into its neighbours would change what it says.
func (r *htmlReader) keepMeaning(e, parent *openElement) {
	text := r.text.Since(e.from)
	switch {
	case parent.name == htmlscan.MathLayout:
		r.layOut(e, parent)
	case len(text) == 0:
	case e.name == htmlscan.Foreign:
		r.endFormula(e)
	case e.name == htmlscan.Annotation:
		if tag := r.startTagOf(e); tag.Is(htmlscan.Encoding, "application/x-tex") {
			r.formula.tex = bytes.Clone(text)
		}
		r.text.Cut(e.from)
	case e.name == htmlscan.Reading:
		if len(text) <= maxFormula {
			r.text.Cut(e.from)
		}
	case e.name == htmlscan.Sup:
		r.rewrite(e, notation.Superscript)
	case e.name == htmlscan.Sub:
		r.rewrite(e, notation.Subscript)
	case e.name == htmlscan.MathLayout:
		r.endLayout(e)
	case r.formula.end > 0 && r.formula.end <= e.from && e.from <= r.formula.end+len(" "):
		// KaTeX follows a formula with a picture of it, made of its characters.
		if tag := r.startTagOf(e); tag.Is(htmlscan.AriaHidden, "true") {
			r.text.Cut(e.from)
		}
	case '0' <= text[0] && text[0] <= '9' && (r.pres > 0 || e.name == htmlscan.Cell) && e.name != htmlscan.Pre:
		if len(bytes.TrimLeft(text, "0123456789 \n")) == 0 && r.isGutter(e) {
			r.text.Cut(e.from)
		}
	}
}

func (r *htmlReader) isGutter(e *openElement) bool {
	tag := r.startTagOf(e)
	class, _ := tag.Attr(htmlscan.Class)
	return notation.IsGutter(string(class))
}

func (r *htmlReader) rewrite(e *openElement, as func(string) string) {
	if r.text.Len()-e.from > maxFormula {
		return
	}
	text := string(r.text.Since(e.from))
	word := strings.TrimSpace(text)
	if word == "" || strings.Contains(text, "\n") {
		return
	}
	r.text.Cut(e.from)
	r.text.AddLiteral([]byte(strings.Replace(text, word, as(word), 1)))
}

// layOut writes a part of a MathML formula by its place in its parent.
func (r *htmlReader) layOut(e, parent *openElement) {
	if e.name == htmlscan.MathLayout {
		r.endLayout(e)
	}
	tag := r.startTagOf(parent)
	parent.children++
	r.rewrite(e, func(part string) string { return notation.MathPart(string(tag.Data()), int(parent.children), part) })
}

func (r *htmlReader) endLayout(e *openElement) {
	if tag := r.startTagOf(e); string(tag.Data()) == "msqrt" {
		r.rewrite(e, notation.SquareRoot)
	}
}

// endFormula puts a formula's TeX, if the page has it, in place of its MathML.
func (r *htmlReader) endFormula(e *openElement) {
	tex := r.formula.tex
	if tex == nil {
		tag := r.startTagOf(e)
		alt, _ := tag.Attr(htmlscan.AltText)
		tex = htmlscan.AppendUnescaped(nil, alt, htmlscan.InAttribute)
	}
	if len(tex) > 0 {
		r.text.Cut(e.from)
		r.addTeX(tex)
	}
}

func (r *htmlReader) addTeX(tex []byte) {
	r.text.AddLiteral([]byte(notation.TeX(string(tex))))
	r.formula = formula{end: r.text.Len()}
}

// isTeXScript tells the scripts in which MathJax keeps its formulas.
func isTeXScript(tag *htmlscan.Scanner) bool {
	mediaType, _ := tag.Attr(htmlscan.Type)
	return bytes.HasPrefix(mediaType, []byte("math/tex"))
}
