package article

import (
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// renderDocument renders the tree under a renderContext.
func renderDocument(ctx converter.Context, w converter.Writer, n *html.Node) converter.RenderStatus {
	if n.Type != html.DocumentNode {
		return converter.RenderTryNext
	}
	own := renderContext{ctx}
	own.RenderChildNodes(own, w, n)
	return converter.RenderSuccess
}

// renderContext stands between the converter and its renderers.
type renderContext struct{ converter.Context }

func (r renderContext) WithValue(key, value any) converter.Context {
	return renderContext{r.Context.WithValue(key, value)}
}

// AssembleAbsoluteURL leaves a destination as it is. The converter would escape each query afresh.
func (renderContext) AssembleAbsoluteURL(_ converter.Context, _, url string) string { return url }

// RenderChildNodes writes the commonest elements itself, since the converter sorts its renderers anew for each.
func (r renderContext) RenderChildNodes(ctx converter.Context, w converter.Writer, parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch n.DataAtom {
		case atom.P, atom.Div, atom.Section, atom.Dl, atom.Dt, atom.Dd:
			_, _ = w.WriteString("\n\n")
			r.RenderChildNodes(ctx, w, n)
			_, _ = w.WriteString("\n\n")
		default:
			if renderSpanMarks(ctx, w, n) == converter.RenderTryNext {
				r.RenderNodes(ctx, w, n)
			}
		}
	}
}

// EscapeContent asks the converter only about ASCII's signs, since it takes a lock for each byte.
func (r renderContext) EscapeContent(text []byte) []byte {
	out := make([]byte, 0, len(text)+len(text)/8)
	for i, c := range text {
		if c == ' ' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			out = append(out, c)
		} else {
			out = append(out, r.Context.EscapeContent(text[i:i+1])...)
		}
	}
	return out
}
