package parse

import "testing"

func TestMeaningSurvives(t *testing.T) {
	const half = `<mfrac><mn>1</mn><mn>2</mn></mfrac>`
	p := newParser(t, Options{})
	for _, c := range [][2]string{
		{`2<sup>31</sup>, 10<sup>&minus;3</sup> and H<sub>2</sub>O`, "2³¹, 10⁻³ and H₂O"},
		{`x<sup>n+1</sup> x<sub>i</sub> 2<sup>2<sup>n</sup></sup>`, "x^(n+1) x_i 2^(2^n)"},
		{`1<sup>st</sup> Java<sup>®</sup> said<sup><a href=n>[1]</a></sup>`, "1st Java® said[1]"},
		{`a <span class=katex><span class=katex-mathml><math><semantics>` + half + `<annotation encoding="application/x-tex">\frac{1}{2}` +
			`</annotation></semantics></math></span><span class=katex-html aria-hidden=true><span>2</span><span>1</span></span></span> b`,
			`a $\frac{1}{2}$ b`},
		{`<math alttext="{\displaystyle a&lt;b}"><mi>a</mi></math> <script type="math/tex; mode=display">c</script>`, "$a<b$ $c$"},
		{`<math>` + half + `<mo>+</mo><msqrt><msup><mi>x</mi><mn>2</mn></msup><mo>+</mo><mn>1</mn></msqrt></math>`, "1/2+√(x²+1)"},
		{"<math><mfrac>\n <mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow>\n <msub><mi>c</mi><mi>i</mi></msub></mfrac></math>", "(a+b) /(c_i)"},
		{`<ruby>図<rt>と</rt>書<rp>(<rt>しょ<rp>)</rp><rb>館<rt>かん</ruby>へ`, "図書館へ"},
		{"<table><tr><td class=linenos><pre>1\n2</pre></td><td><pre>a\n42</pre></table>", "a\n42"},
		{"<pre class=line-numbers><span class=linenos> 9</span>a\n<span class=ln>10</span><span class=mi>7</span></pre>", "a\n7"},
		{`<pre class=line-numbers>42</pre><div class=gutter>12</div>`, "42\n12"},
		{`<label>pip</label><label>conda</label><a role=tab>uv</a><a role=tab>npm</a><span class="is-tab">go</span>`, "pip conda uv npm go"},
		{`<span class=table>un</span><span class=stable>broken</span>`, "unbroken"},
		{`<button class=tablinks>Linux</button><span class=navTab>Mac</span><span class=tablinks>BSD</span>`, "Linux Mac BSD"},
	} {
		if got := string(mustParse(t, p, response("", c[0])).Text); got != c[1] {
			t.Errorf("%s\n got %q\nwant %q", c[0], got, c[1])
		}
	}
}
