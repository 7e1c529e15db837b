package article

import (
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"nuthatch/extractor/internal/parse"
)

const (
	// maxLinkBytes bounds a page's links, since a long base times many short references is far more than the page.
	maxLinkBytes = 32 << 20
	// noAddress stands in for an attribute that is missing. An empty one would lead to the page itself.
	noAddress = "about:blank"
)

// linkWriter writes a page's references as Markdown destinations that read as the URLs in the link graph.
type linkWriter struct {
	page    *parse.Tree
	written int
}

var (
	// backslashed covers all that a canonical URL may hold and a destination may not.
	backslashed = strings.NewReplacer("(", `\(`, ")", `\)`, `\`, `\\`)
	// percentEscaped is for what the graph does not hold: fragments and mail addresses.
	percentEscaped = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "[", "%5B", "]", "%5D",
		"<", "%3C", ">", "%3E", `\`, "%5C", "`", "%60", `"`, "%22", "|", "%7C")
)

// destination returns "" for anything but a web or mail address.
func (l *linkWriter) destination(href string) string {
	if l.written > maxLinkBytes {
		return ""
	}
	address, fragment, _ := strings.Cut(strings.TrimSpace(href), "#")
	if resolved, ok := l.page.Resolve(href); ok {
		address = backslashed.Replace(resolved)
		if strings.Contains(resolved, "#") { // a route
			fragment = ""
		}
	} else if isMailAddress(address) {
		address = percentEscaped.Replace(address)
	} else {
		return ""
	}
	if plain, err := url.PathUnescape(fragment); err == nil {
		fragment = plain
	}
	if fragment != "" {
		address += "#" + percentEscaped.Replace((&url.URL{Fragment: fragment}).EscapedFragment())
	}
	l.written += len(address)
	return markReferences(address, "&amp;$1")
}

// imageAttributes may hold an image's address, the likeliest first. A lazy image has a stand-in, or nothing, in src.
var imageAttributes = []string{"data-src", "data-lazy-src", "data-original", "data-srcset", "data-lazy-srcset", "src", "srcset"}

// imageAddress returns the address that an image has once it is loaded.
func imageAddress(img *html.Node) string {
	for _, name := range imageAttributes {
		address := strings.TrimSpace(attr(img, name))
		if candidates := strings.Fields(address); len(candidates) > 0 && strings.HasSuffix(name, "srcset") {
			address = strings.TrimSuffix(candidates[0], ",")
		}
		if address != "" && !strings.HasPrefix(address, "data:") {
			return address
		}
	}
	if source := previousElement(img); source != nil && source.DataAtom == atom.Source { // of a picture
		return imageAddress(source)
	}
	return noAddress
}

func isMailAddress(href string) bool {
	_, err := url.Parse(href)
	return err == nil && strings.HasPrefix(href, "mailto:")
}
