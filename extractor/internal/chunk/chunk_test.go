package chunk_test

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/PuerkitoBio/goquery"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"nuthatch/extractor/internal/article"
	"nuthatch/extractor/internal/chunk"
	"nuthatch/extractor/internal/parse"
	"nuthatch/internal/proptest"
)

func TestMain(m *testing.M) { proptest.RunSeeded(m) }

func split(t rapid.TB, body string, size int) (markdown string, chunks []chunk.Chunk) {
	tree := parse.NewTree("http://a.test/", http.Header{}, []byte("<!doctype html><meta charset=utf-8><main>"+body), nil)
	found, err := article.Extract(tree, article.Selectors{})
	if err != nil {
		t.Fatal(err)
	}
	return found.Markdown, chunk.Split(found.Markdown, found.Headings, size)
}

func TestSections(t *testing.T) {
	_, chunks := split(t, `<p>Before.<h1 id=owls>Owls</h1><h2>Calls</h2><p>Hoots.<pre># not a heading</pre>
		<h3 id=night>At night</h3><p>Louder.<h2 id=none>Empty</h2><h2 id=food>Food</h2><p>Mice.`, 2000)
	want := []string{
		`#[]: Before.`,
		"#owls[Owls Calls]: # Owls\n\n## Calls\n\nHoots.\n\n```\n# not a heading\n```",
		"#night[Owls Calls At night]: ### At night\n\nLouder.",
		"#none[Owls Empty]: ## Empty",
		"#food[Owls Food]: ## Food\n\nMice.",
	}
	var got []string
	for _, c := range chunks {
		got = append(got, fmt.Sprintf("#%s%v: %s", c.Fragment, c.Headings, c.Markdown))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestLongBlocks(t *testing.T) {
	const row, line = "<tr><td>tawny owl<td>a wood", "hoot(at_night, twice)\n"
	const head, pipes = "| Bird | Home |\n| --- | --- |\n", "| tawny owl | a wood |"
	for _, tc := range []struct {
		name, html string
		size       int
		want       []string
	}{
		{"prose is cut after a sentence", "<p>The tawny owl hoots at night. The barn owl does not, but it shrieks.", 60,
			[]string{"The tawny owl hoots at night.", "The barn owl does not, but it shrieks."}},
		{"a link stays whole", "<p>Much is written of the owls of the north in <a href=/b>a good book</a>, and more in others", 70,
			[]string{"Much is written of the owls of the north in", "[a good book](http://a.test/b), and more in others"}},
		{"a part does not become a list", "<p>The owls were counted in the year 1990. They were few then.", 50,
			[]string{"The owls were counted in the year", `1990\. They were few then.`}},
		{"characters are counted, not bytes", "<p>" + strings.Repeat("梟", 50), 50, []string{strings.Repeat("梟", 50)}},
		{"code that fits alone stays whole", "<p>Call it so:<pre>" + line + line + "</pre>", 52,
			[]string{"Call it so:", "```\n" + line + line + "```"}},
		{"code is cut between lines", "<pre class=language-go>" + line + line + line + "</pre>", 70,
			[]string{"```go\n" + line + line + "```", "```go\n" + line + "```"}},
		{"each part of a table has its head", "<table><tr><th>Bird<th>Home" + row + row + row + "</table>", 90,
			[]string{head + pipes + "\n" + pipes, head + pipes}},
		{"a list keeps its numbers", "<ol><li>Find a wood that has old trees<li>Wait there until it is dark</ol>", 50,
			[]string{"1. Find a wood that has old trees", "2. Wait there until it is dark"}},
	} {
		_, chunks := split(t, tc.html, tc.size)
		var got []string
		for _, c := range chunks {
			got = append(got, c.Markdown)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q; want %q", tc.name, got, tc.want)
		}
	}
}

// randomBlocks makes markup in which each word occurs once: w for prose, c for code.
func randomBlocks(t *rapid.T, words *int, depth int) string {
	text := func(kind string) (out string) {
		for range rapid.IntRange(1, 25).Draw(t, "words") {
			*words++
			out += fmt.Sprintf("%s%dx%s", kind, *words, rapid.SampledFrom([]string{" ", " ", ". ", "\n", " - ", " | ", "\n\n"}).Draw(t, "gap"))
		}
		return out
	}
	inner := func() string { return randomBlocks(t, words, depth-1) }
	kinds := []func() string{
		func() string { return "<p>" + text("w") + "</p>" },
		func() string { return "<h2>" + text("w") + "</h2>" },
		func() string { return "<pre>" + text("c") + "```\n&lt;table>\n" + text("c") + "</pre>" },
		func() string {
			return "<table><tr><th>" + text("w") + "<th>b<tr><td>a<td>" + text("w") + "<tr><td>a<td>b</table>"
		},
		func() string { return "<ol><li>" + inner() + "<li>" + inner() + "</ol>" },
		func() string { return "<blockquote>" + inner() + "</blockquote>" },
		func() string {
			return "<table><tr><th colspan=2>" + text("w") + "<tr><td>a<td>" + inner() + "<tr><td>a<td>b</table>"
		},
	}
	if depth == 0 {
		kinds = kinds[:4]
	}
	var out string
	for range rapid.IntRange(1, 3).Draw(t, "blocks") {
		out += kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]()
	}
	return out
}

func readBack(t *rapid.T, markdown string) *goquery.Document {
	var out bytes.Buffer
	reader := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := reader.Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	page, _ := goquery.NewDocumentFromReader(&out)
	return page
}

func TestNothingIsLostOrMisread(t *testing.T) {
	word := regexp.MustCompile(`[wc]\d+x`)
	wordsOf := func(into map[string]bool, page *goquery.Document) {
		for _, w := range word.FindAllString(page.Find("pre").Remove().Text(), -1) {
			into[w+" in code"] = true
		}
		for _, w := range word.FindAllString(page.Text(), -1) {
			into[w] = true
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		size, words := rapid.IntRange(400, 900).Draw(t, "size"), 0
		markdown, chunks := split(t, randomBlocks(t, &words, 2), size)
		want, got := map[string]bool{}, map[string]bool{}
		wordsOf(want, readBack(t, markdown))
		for _, c := range chunks {
			if n := utf8.RuneCountInString(c.Markdown); n > size || strings.TrimSpace(c.Markdown) == "" {
				t.Fatalf("a chunk has %d characters: %q", n, c.Markdown)
			}
			wordsOf(got, readBack(t, c.Markdown))
		}
		for w := range want {
			if !got[w] || len(got) != len(want) {
				t.Fatalf("%s of %d words: %t of %d\n%s\n%q", w, len(want), got[w], len(got), markdown, chunks)
			}
		}
	})
}
