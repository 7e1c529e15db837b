package parse

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"nuthatch/conf"
	"nuthatch/internal/charset"
	"nuthatch/internal/proptest"
	"nuthatch/segment"
	"nuthatch/urlfilter"
)

func TestMain(m *testing.M) { proptest.RunSeeded(m) }

// agreeWithTree compares a page's targets, title and visible characters with those of its tree.
func agreeWithTree(t interface{ Fatalf(string, ...any) }, r Response, page segment.Page) {
	root, err := html.ParseWithOptions(bytes.NewReader(charset.Convert(r.Header.Get("Content-Type"), r.Body, true).UTF8), html.ParseOptionEnableScripting(false))
	if err != nil {
		t.Fatalf("%s: %v", r.URL, err)
	}
	tree := goquery.NewDocumentFromNode(root)
	tree.Find("template").Remove()
	base, _ := urlfilter.NewBase(r.URL)
	if href, ok := tree.Find("base[href]").Attr("href"); ok {
		base = base.Rebase([]byte(href))
	}
	var got, want []string
	for _, e := range tree.Find("a[href], area[href], iframe[src], link[href]").EachIter() {
		rel := strings.ToLower(e.AttrOr("rel", ""))
		if e.Is("link") && !slices.Contains([]string{"canonical", "alternate", "next", "prev"}, rel) {
			continue
		}
		if url, ok := base.Resolve([]byte(e.AttrOr("href", e.AttrOr("src", "")))); ok && url != r.URL {
			want = append(want, url)
		}
	}
	for _, link := range page.Links {
		got = append(got, link.URL)
	}
	slices.Sort(got)
	slices.Sort(want)
	if want = slices.Compact(want); !slices.Equal(got, want) {
		t.Fatalf("%s %.300q\n got %q\nwant %q", r.URL, r.Body, got, want)
	}
	visible := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), "")
	}
	title := tree.Find("title:not(svg title)").First().Text()
	tree.Find("script, style, title, iframe, noframes").Remove()
	if tree.Find("sup, sub, math, rt, [class*=lineno]").Length() > 0 { // their text is rewritten
		return
	}
	if visible(page.Title) != visible(title) || visible(string(page.Text)) != visible(tree.Text()) {
		t.Fatalf("%s %.300q\n got %q %.300q\nwant %q %.300q", r.URL, r.Body, page.Title, page.Text, title, tree.Text())
	}
}

func TestTokenPassAgreesWithTree(t *testing.T) {
	pieces := strings.Split(`<a href=x>|<A HREF="../y?a&copy=1#f">|<a href='/z'>|</a>|<area href=m>|<base href=/b/>|<base href=c/>|`+
		`<p>|</p>|<div>|</div>|<b>|</b>|<li>|<pre>|word | &amp;|&notit;|é|< |<!--|-->|<script>|</script>|<style>|</style>|<title>|</title>|`+
		`<textarea>|</textarea>|<template>|</template>|<iframe src=f>|</iframe>|<noscript>|</noscript>|<link rel=next href=n>|`+
		`<svg><title>s</title><g/></svg>|<![CDATA[c]]>`, "|")
	p := newParser(t, Options{})
	rapid.Check(t, func(rt *rapid.T) {
		for range 10 {
			r := response("", "<body>"+strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 3, 30).Draw(rt, "pieces"), ""))
			if !proptest.OracleMayMisread(r.Body) {
				agreeWithTree(rt, r, mustParse(t, p, r))
			}

			// Text that is left out changes no link and no anchor.
			r.Body = append([]byte(strings.Repeat("filler ", rapid.IntRange(0, 150).Draw(rt, "filler"))), r.Body...)
			want := slices.Clone(mustParse(t, p, r).Links)
			if r.LinksOnly = true; !slices.Equal(mustParse(t, p, r).Links, want) {
				rt.Fatalf("links alone are not %v", want)
			}
		}
	})
}

// What is remembered from other pages must never change where a reference leads.
func TestRememberedReferencesResolveAlike(t *testing.T) {
	pieces := []string{"../", "./", "..", "/", "//", `\`, "a", "b/", "?", "q", "#", " ", "\t", ":", "http:", "http://", "a.test", "%2e", "é"}
	pages := []string{"http://a.test/", "http://a.test/a?q/b", "http://a.test/b/a", "http://a.test/b/b/", "https://a.test/b/q", "http://a.test//b/../a"}
	links := newLinkSet(nil)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			href := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "pieces"), ""))
			for _, url := range pages {
				base, _ := urlfilter.NewBase(url)
				links.begin(url, base, nil)
				got := ""
				if to := links.resolve(href); to != nil {
					got = to.url
				}
				if want, _ := base.Resolve(href); got != want {
					t.Fatalf("%q on %s leads to %q; want %q", href, url, got, want)
				}
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("Refresh: 0;url=x\nLink: <c>;rel=canonical\nX-Robots-Tag: a: none", "<title>t</title><a href=x><img alt=a></a><base href=/b/><svg><style/></svg><pre>&#10;")
	f.Add(xhtml, "<html><script/><nav><![CDATA[x]]></nav><meta http-equiv='refresh' content='1;u'/>")
	f.Add("", "<nav><h2 id=a>a<sup>1<a href=x>2</sup></nav><math><mfrac><mi>a<annotation>b</math><ruby>c<rt>d<td class=ln>1<td lang=de>x")
	for _, listing := range listings {
		f.Add("", listing.body)
	}
	parsers := []*Parser{
		newParser(f, Options{MaxBody: 1 << 16}),
		newParser(f, Options{MaxBody: 1 << 16, Selectors: conf.Parse{Exclude: "nav", Fields: map[string]string{"f": "a"}}}),
	}
	f.Fuzz(func(t *testing.T, header, body string) {
		r := response(header, body)
		r.Listing = true
		for _, p := range parsers {
			page, err := p.Parse(r)
			if err != nil && r.Header["Content-Encoding"] == nil {
				t.Fatal(err)
			}
			for _, menu := range page.Menus {
				_ = page.Text[menu.From:menu.To:len(page.Text)]
			}
			texts, seen := strings.Split(string(page.Text), "\n"), map[string]bool{}
			for _, link := range page.Links {
				if texts = append(texts, link.URL, link.Anchor); seen[link.URL] {
					t.Errorf("%s is listed twice", link.URL)
				}
				seen[link.URL] = true
			}
			for _, text := range append(texts, page.Title, page.Lang, page.ContentType) {
				if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, "  ") || strings.Trim(text, " ") != text {
					t.Errorf("%q is not clean", text)
				}
			}
		}
	})
}

// realPages reads the HTML files under the folders that PARSE_PAGES lists.
func realPages(t testing.TB) (pages []Response, size int) {
	for _, root := range filepath.SplitList(os.Getenv("PARSE_PAGES")) {
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".html" {
				return err
			}
			r := response("", "")
			r.URL, _ = urlfilter.Canonical("http://a.test/" + path)
			r.Body, err = os.ReadFile(filepath.Join(root, path))
			pages, size = append(pages, r), size+len(r.Body)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if pages == nil {
		t.Skip("set PARSE_PAGES to folders of HTML files")
	}
	return pages, size
}

func TestRealPagesAgreeWithTree(t *testing.T) {
	pages, _ := realPages(t)
	p := newParser(t, Options{})
	for _, r := range pages {
		if page := mustParse(t, p, r); page.Form == segment.FormDocument && !bytes.Contains(r.Body, []byte(`http-equiv="Refresh"`)) {
			agreeWithTree(t, r, page)
		}
	}
	t.Logf("%d pages", len(pages))
}

func BenchmarkRealPages(b *testing.B) {
	pages, size := realPages(b)
	normalizer, _ := urlfilter.ParseNormalizer(conf.DefaultRules().Normalize)
	p := newParser(b, Options{Normalizer: normalizer})
	b.SetBytes(int64(size / len(pages)))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, err := p.Parse(pages[i%len(pages)]); err != nil {
			b.Fatal(err)
		}
	}
}
