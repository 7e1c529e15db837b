package htmlscan

import "bytes"

// Name stands for a tag or attribute name that matters to a crawler, in any case.
type Name uint8

// Names that share a treatment, such as all plain blocks, share a value.
const (
	Other Name = iota

	// Attributes. Title is only a tag here.
	Alt
	AltText
	AriaHidden
	Charset
	Class
	Content
	Data
	Encoding
	Href
	HTTPEquiv
	ID
	Lang
	NameAttr
	Rel
	Role
	ShadowRootMode
	Src
	Type
	XLinkHref
	XMLLang

	// Tags that never have content, or whose content is not looked into.
	Area
	Base
	Embed
	Formatting // b, i and the like, which a tree builder reopens when left open
	Frame
	HTML
	Img
	Input
	Line // a block that has no end tag, or need not have: br, p, li and the like
	Link
	Meta
	Term // dt
	Void // the others that never have content

	// Tags of raw text.
	IFrame
	PlainText
	Script
	TextArea
	Title
	Unseen // style, noembed, noframes: not shown
	XMP

	// Other inline tags.
	A
	Annotation
	Control // button and the like: inline, but apart from the words around
	Foreign // svg, math
	ForeignObject
	MathLayout // mfrac and the like, whose meaning lies in where their children stand
	NoScript
	Object
	Reading  // rt, rp
	RubyBase // rb
	Sub
	Sup
	Template

	// Other blocks.
	Block
	Body
	Heading  // h1 to h6
	Landmark // an element that has a role without saying so
	Pre
	Cell // td, th
	Table
)

// Set holds names, each as the bit of its value.
type Set uint64

// In reports whether a name is one of a set.
func (n Name) In(set Set) bool { return set>>(n%64)&1 != 0 }

func (n Name) isAttribute() bool { return Other < n && n < Area }

// HoldsElements reports whether an element of this name has elements in it, and an end that can be relied on.
func (n Name) HoldsElements() bool { return n < Area || n > XMP }

// IsBlock reports whether an element that holds elements stands apart from the line around it.
func (n Name) IsBlock() bool { return n >= Block }

// IsRaw reports whether an HTML element of this name holds text in which tags do not count.
func (n Name) IsRaw() bool { return IFrame <= n && n <= XMP }

// nameTable is a hash table in which no two names share a slot. Its key is a name's last eight bytes in lower
// case, which the scanner gathers as it looks for the name's end.
type nameTable [1024]nameSlot

type nameSlot struct {
	key  uint64
	name Name
}

var names, spellings = func() (table nameTable, spelt [len(nameTable{})][]byte) {
	for name, list := range [...]string{
		Alt: "alt", AltText: "alttext", AriaHidden: "aria-hidden", Charset: "charset", Class: "class", Content: "content",
		Data: "data", Encoding: "encoding", Href: "href", HTTPEquiv: "http-equiv", ID: "id", Lang: "lang", NameAttr: "name",
		Rel: "rel", Role: "role", ShadowRootMode: "shadowrootmode", Src: "src", Type: "type", XLinkHref: "xlink:href",
		XMLLang: "xml:lang",

		Area: "area", Base: "base", Embed: "embed", Formatting: "b big code em font i nobr s small strike strong tt u",
		Frame: "frame", HTML: "html", Img: "img image audio video source", Input: "input", Line: "br caption dd hr li optgroup option p tr",
		Link: "link", Meta: "meta", Term: "dt", Void: "col param track wbr",

		IFrame: "iframe", PlainText: "plaintext", Script: "script", TextArea: "textarea", Title: "title",
		Unseen: "style noembed noframes", XMP: "xmp",

		A: "a", Annotation: "annotation annotation-xml", Control: "button label select", Foreign: "svg math",
		ForeignObject: "foreignobject", MathLayout: "mfrac msqrt msub msubsup msup", NoScript: "noscript", Object: "object",
		Reading: "rp rt", RubyBase: "rb", Sub: "sub", Sup: "sup", Template: "template",

		Block: "address blockquote center details dialog dir div dl fieldset figcaption figure form hgroup legend menu ol summary ul",
		Body:  "body", Heading: "h1 h2 h3 h4 h5 h6", Landmark: "article aside footer header main nav search section",
		Pre: "pre listing", Cell: "td th", Table: "table",
	} {
		for word := range bytes.FieldsSeq([]byte(list)) {
			var key uint64
			for _, c := range word {
				key = key<<8 | uint64(c)
			}
			i := slotOf(key)
			if table[i].name != Other {
				panic("htmlscan: slotOf needs another factor, to make room for " + string(word))
			}
			table[i], spelt[i] = nameSlot{key, Name(name)}, word
		}
	}
	return table, spelt
}()

func slotOf(key uint64) uint64 { return key * 0xE35CE4162BCF492F >> 54 }

// lookUp returns the name that has a key. Of a word of eight bytes or more, the key is only the end.
func lookUp(key uint64) Name {
	slot := names[slotOf(key)]
	if slot.key != key {
		slot.name = Other
	}
	return slot.name
}

func isSpelt(key uint64, word []byte) bool { return bytes.EqualFold(word, spellings[slotOf(key)]) }

// nameByte gives a byte in lower case, or 0 for one that ends a tag's name.
var nameByte = func() (table [256]byte) {
	for c := range table {
		table[c] = byte(c)
		if 'A' <= c && c <= 'Z' {
			table[c] |= 0x20
		}
	}
	table[0] = 0xFF
	for _, c := range Space + "/>" {
		table[c] = 0
	}
	return table
}()

// Space holds the characters that HTML counts as white space.
const Space = " \t\n\f\r"

func isSpace(c byte) bool {
	const spaces uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\f' | 1<<'\r'
	return c <= ' ' && spaces>>c&1 != 0
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }
