package htmlscan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"nuthatch/internal/proptest"
)

func TestMain(m *testing.M) { proptest.RunSeeded(m) }

// transcript lists a document's tags, the href of each a, and its text.
func transcript(src []byte) string {
	var out []byte
	s := New(src)
	for {
		switch s.Next() {
		case End:
			return string(out)
		case Chars:
			out = AppendUnescaped(out, s.Data(), inText)
		case EndTag:
			out = fmt.Appendf(out, "⟦/%s⟧", bytes.ToLower(s.Data()))
		case StartTag:
			var href []byte
			if s.Name == A {
				href, _ = s.Attr(Href)
			}
			out = fmt.Appendf(out, "⟦%s %s⟧", bytes.ToLower(s.Data()), AppendUnescaped(nil, href, InAttribute))
			if s.Name == Title || s.Name == TextArea {
				out = AppendUnescaped(out, s.RawText(), inText)
			} else if s.Name.IsRaw() {
				out = append(out, s.RawText()...)
			}
		}
	}
}

func oracleTranscript(src []byte) string {
	var out []byte
	z := html.NewTokenizer(bytes.NewReader(src))
	for z.Next() != html.ErrorToken {
		switch token := z.Token(); token.Type {
		case html.TextToken:
			out = append(out, token.Data...)
		case html.EndTagToken:
			out = fmt.Appendf(out, "⟦/%s⟧", strings.ToLower(token.Data))
		case html.StartTagToken, html.SelfClosingTagToken:
			href := ""
			if i := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == "href" }); i >= 0 && token.Data == "a" {
				href = token.Attr[i].Val
			}
			out = fmt.Appendf(out, "⟦%s %s⟧", strings.ToLower(token.Data), href)
			if token.Data == "noscript" {
				z.NextIsNotRawText()
			}
		}
	}
	return string(out)
}

var pieces = strings.Split(`<|>|</|/>|/| |=|"|'|-|--|!|<!--|-->|--!>|<!|<?|<a|<A | href| HREF=|x|a|<p>|</a>|<script>|</script>|`+
	`<script |</SCRIPT|<style>|</style |<title>|</title>|<textarea>|</textarea>|<![CDATA[|]]>|<!doctype|`+
	`&|&amp|&copy|&not|in;|;|&#|&#x|65|150|0|&fjlig;|&semi;|é|`+"\n", "|")

func TestScannerAgreesWithOracle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			src := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 5, 40).Draw(t, "pieces"), ""))
			if got, want := transcript(src), oracleTranscript(src); got != want && !proptest.OracleMayMisread(src) {
				t.Fatalf("%q\n got %q\nwant %q", src, got, want)
			}
		}
	})
}

// The oracle cannot judge these. The values are the standard's, and html5lib gives them too.
func TestStrayLessThanKeepsAScriptEscaped(t *testing.T) {
	for _, script := range []string{"<!--<<script></script>a", "<!-- if (a < b) write('<script></script>') -->"} {
		if got, want := transcript([]byte("<script>"+script+"</script>b")), "⟦script ⟧"+script+"⟦/script⟧b"; got != want {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(strings.Join(pieces, "")))
	f.Add([]byte(`<a href="?a&copy=1&amp;b" href=2>&notit;<script><!--<script></script>--></script><!--->x`))
	f.Fuzz(func(t *testing.T, src []byte) {
		got := transcript(src)
		// The oracle replaces these two itself; here that is left to Text.
		if !utf8.Valid(src) || bytes.ContainsAny(src, "\x00\r") || proptest.OracleMayMisread(src) {
			return
		}
		if want := oracleTranscript(src); got != want {
			t.Errorf("%q\n got %q\nwant %q", src, got, want)
		}
	})
}

func TestText(t *testing.T) {
	for _, tc := range []struct {
		in, want  string
		keepLines bool
	}{
		{in: " a \t\r\n b&nbsp;\u00a0c ", want: "a b c"},
		{in: "a\x1b[31m\x00\x7f\u009bb&#27;&#x9d; \x08 c©", want: "a[31mb c©"},
		{in: "&amp;lt; &#150; &bogus; &", want: "&lt; – &bogus; &"},
		{in: "\n a \r\n\r\n  b\n", want: "a\nb", keepLines: true},
	} {
		text := Text{KeepLines: tc.keepLines}
		if text.AddChars([]byte(tc.in)); string(text.Bytes()) != tc.want {
			t.Errorf("%q gives %q; want %q", tc.in, text.Bytes(), tc.want)
		}
	}
}

func TestTextKeepsTheWordsWhereverTheyFall(t *testing.T) {
	pieces := []string{"a", "word", "longer than eight", " ", "  ", "\n", "\t", "\x00", "\x7f", "\u009b", "\u00a0", "©", "é", "語", "&"}
	controls := strings.NewReplacer("\x00", "", "\x7f", "", "\u009b", "")
	rapid.Check(t, func(t *rapid.T) {
		var text Text
		var all string
		for _, run := range rapid.SliceOf(rapid.SliceOf(rapid.SampledFrom(pieces))).Draw(t, "runs") {
			added := strings.Join(run, "")
			text.AddLiteral([]byte(added + "<markup>")[:len(added)])
			all += added
		}
		if want := strings.Join(strings.Fields(controls.Replace(all)), " "); string(text.Bytes()) != want {
			t.Errorf("got %q; want %q", text.Bytes(), want)
		}
	})
}
